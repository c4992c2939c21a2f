//! The member's table on its way to a neighbour, over one session.

use std::future;
use std::net::IpAddr;
use std::time::Instant;

use bytes::BytesMut;
use futures::future::OptionFuture;
use ipnet::IpNet;
use ixward_bgp::{AdjRibOut, Attributes, Encoding, Family, Written};
use ixward_member::{Changes, Member};
use tokio::sync::watch;
use tracing::info;

use crate::config::NeighbourConfig;
use crate::duty::Duty;
use crate::gateway;
use crate::lifecycle::Progress;
use crate::metrics::Metrics;
use crate::throttle::{Throttle, warn_throttled};

/// Prefixes that are taken at once. More of them pack better, and hold up reading for longer.
const BATCH: usize = 4096;

/// The member's routes, as one neighbour is to see them.
struct View {
    member: Member,
    duty: Duty,
    route_server_asn: u32,
    marks_routes: bool,
    /// Another port of the AS may name one of these as its next hop, which this router must not get (RFC 4271 5.1.3).
    own_addresses: Vec<IpAddr>,
}

impl View {
    fn ranked(&self, prefix: &IpNet) -> impl Iterator<Item = Attributes> + use<> {
        let routes = if self.duty == Duty::Relay {
            gateway::for_classic(&self.member, prefix)
        } else {
            let routes = self.member.routes(prefix).into_iter().map(|route| route.attributes);
            routes.filter(|route| !self.own_addresses.contains(&route.next_hop())).collect()
        };
        let otc = self.marks_routes.then_some(self.route_server_asn);
        routes.into_iter().map(move |route| marked(route, otc))
    }
}

/// A route with this OTC, unless it has one, which may never be changed (RFC 9234 5).
pub fn marked(route: Attributes, otc: Option<u32>) -> Attributes {
    match otc.filter(|_| route.otc().is_none()) {
        Some(asn) => route.with_otc(asn),
        None => route,
    }
}

pub struct Outlet {
    view: View,
    metrics: Metrics,
    rib: AdjRibOut,
    /// Nothing in shadow mode, where End-of-RIB is all that is sent.
    changes: Option<Changes>,
    progress: watch::Receiver<Progress>,
    owes_end_of_rib: bool,
    // One for each kind of line, so that a flood of one hides no other.
    withheld_lines: Throttle,
    refresh_lines: Throttle,
}

impl Outlet {
    pub fn new(
        config: &NeighbourConfig,
        encoding: Encoding,
        member: Member,
        metrics: Metrics,
        progress: watch::Receiver<Progress>,
    ) -> Self {
        let (duty, route_server_asn) = (config.duty, member.directory().route_server_asn());
        Self {
            rib: AdjRibOut::new(encoding, config.address.is_loopback()),
            changes: matches!(duty, Duty::Serve | Duty::Relay).then(|| member.subscribe()),
            view: View {
                own_addresses: member.record().addresses,
                member,
                duty,
                route_server_asn,
                marks_routes: config.marks_routes(),
            },
            metrics,
            progress,
            owes_end_of_rib: true,
            withheld_lines: Throttle::default(),
            refresh_lines: Throttle::default(),
        }
    }

    pub fn refresh(&mut self, family: Family) {
        if self.refresh_lines.admit(Instant::now()).is_some() {
            info!(%family, "{} asked for its routes again", self.view.duty.peer());
        }
        self.rib.start_refresh(family);
    }

    /// Waits for the next messages for the neighbour. Cancelling it loses nothing.
    pub async fn next(&mut self) -> BytesMut {
        let written = self.next_batch().await;
        self.metrics.advertised_routes.set(self.rib.routes() as i64);
        self.metrics.sent_announcements.inc_by(written.announced as u64);
        self.metrics.sent_withdrawals.inc_by(written.withdrawn as u64);
        self.metrics.withheld_routes.inc_by(written.withheld.len() as u64);
        for (prefix, reason) in written.withheld {
            warn_throttled!(self.withheld_lines, %prefix, "withheld a route from {}: {reason}", self.view.duty.peer());
        }
        written.messages
    }

    async fn next_batch(&mut self) -> Written {
        let [start, end] = match self.changes {
            Some(_) => [Progress::Partial, Progress::Whole],
            None => [Progress::Deferring; 2],
        };
        reach(&mut self.progress, start).await;
        let is_sent = |changes: &Option<Changes>| changes.as_ref().is_none_or(Changes::is_empty);
        loop {
            let ranked = |prefix: &_| self.view.ranked(prefix);
            let may_end = self.owes_end_of_rib && is_sent(&self.changes);
            tokio::select! {
                Some(prefixes) = OptionFuture::from(self.changes.as_mut().map(|changes| changes.next(BATCH))) => {
                    return self.rib.update(prefixes, ranked);
                }
                () = future::ready(()), if self.rib.is_refreshing() => return self.rib.refresh(BATCH, ranked),
                // The last routes are published just before the member counts as synchronised, so look again.
                () = reach(&mut self.progress, end), if may_end => if is_sent(&self.changes) {
                    self.owes_end_of_rib = false;
                    info!(routes = self.rib.routes(), "sent {} its first table", self.view.duty.peer());
                    return self.rib.end_of_rib();
                },
                else => future::pending().await,
            }
        }
    }
}

async fn reach(progress: &mut watch::Receiver<Progress>, due: Progress) {
    // If the agent stops before it gets that far, it never will.
    if progress.wait_for(|&progress| progress >= due).await.is_err() {
        future::pending().await
    }
}
