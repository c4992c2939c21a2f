//! Routes over an established session: the router's go to the member, and the member's table goes to the router.

use std::future;

use bytes::{Bytes, BytesMut};
use ixward_bgp::{AdjRibOut, Encoding, Family, Nlri, Update, Written};
use ixward_member::{Changes, Member};
use tokio::sync::watch;
use tracing::info;

use crate::metrics::Metrics;
use crate::throttle::{Throttle, warn_throttled};

/// Prefixes that are taken at once. More of them pack better, and hold up reading for longer.
const BATCH: usize = 4096;
/// How many of an UPDATE's routes, and of its faults, a log line lists.
const LISTED: usize = 10;

/// Dropping it withdraws the router's routes.
pub struct Peering {
    member: Member,
    metrics: Metrics,
    encoding: Encoding,
    rib: AdjRibOut,
    changes: Changes,
    synchronised: watch::Receiver<bool>,
    owes_end_of_rib: bool,
    // One for each kind of line, so that a flood of one hides no other.
    fault_lines: Throttle,
    refusal_lines: Throttle,
    withheld_lines: Throttle,
    notice_lines: Throttle,
}

impl Peering {
    pub fn new(member: Member, metrics: Metrics, encoding: Encoding, router_is_local: bool) -> Self {
        metrics.established.set(1);
        metrics.sessions.inc();
        Self {
            rib: AdjRibOut::new(encoding, router_is_local),
            changes: member.subscribe(),
            synchronised: member.ready(),
            owes_end_of_rib: true,
            member,
            metrics,
            encoding,
            fault_lines: Throttle::default(),
            refusal_lines: Throttle::default(),
            withheld_lines: Throttle::default(),
            notice_lines: Throttle::default(),
        }
    }

    pub fn import(&mut self, update: Update, message: &Bytes) {
        self.metrics.updates.inc();
        if !update.faults.is_empty() {
            self.metrics.malformed_updates.inc();
            let routes: Vec<&Nlri> =
                update.announced.iter().flat_map(|group| &group.1).chain(&update.withdrawn).collect();
            warn_throttled!(
                self.fault_lines,
                routes = list(&routes, ", "),
                update = %format_args!("{message:x}"),
                "malformed UPDATE: {}",
                list(&update.faults, ". ")
            );
        }
        for nlri in update.withdrawn {
            self.member.withdraw(nlri);
        }
        for (attributes, routes) in update.announced {
            for nlri in routes {
                if let Err(refusal) = self.member.announce(nlri, &attributes) {
                    self.metrics.refused_routes.inc();
                    warn_throttled!(self.refusal_lines, route = %nlri, "refused a route from the router: {refusal}");
                }
            }
        }
        if let Some(family) = update.end_of_rib {
            self.notice(family, "the router has sent its first table");
        }
    }

    pub fn refresh(&mut self, family: Family) {
        self.notice(family, "the router asked for its routes again");
        self.rib.start_refresh(family);
    }

    fn notice(&mut self, family: Family, line: &str) {
        if self.notice_lines.admit(std::time::Instant::now()).is_some() {
            info!(%family, "{line}");
        }
    }

    /// Waits for the next messages for the router. Cancelling it loses nothing.
    pub async fn export(&mut self) -> BytesMut {
        let written = self.next_batch().await;
        self.metrics.advertised_routes.set(self.rib.routes() as i64);
        self.metrics.sent_announcements.inc_by(written.announced as u64);
        self.metrics.sent_withdrawals.inc_by(written.withdrawn as u64);
        self.metrics.withheld_routes.inc_by(written.withheld.len() as u64);
        for (prefix, reason) in written.withheld {
            warn_throttled!(self.withheld_lines, %prefix, "withheld a route from the router: {reason}");
        }
        written.messages
    }

    async fn next_batch(&mut self) -> Written {
        loop {
            let ranked = |prefix: &_| self.member.routes(prefix).into_iter().map(|route| route.attributes);
            let may_end = self.owes_end_of_rib && self.changes.is_empty();
            let synchronised = async { self.synchronised.wait_for(|&synchronised| synchronised).await.is_ok() };
            tokio::select! {
                prefixes = self.changes.next(BATCH) => {
                    return self.rib.update(prefixes, ranked);
                }
                () = future::ready(()), if self.rib.is_refreshing() => return self.rib.refresh(BATCH, ranked),
                // The last routes are published just before the member counts as synchronised, so look again.
                true = synchronised, if may_end => if self.changes.is_empty() {
                    self.owes_end_of_rib = false;
                    info!(routes = self.rib.routes(), "sent the router its first table");
                    return self.rib.end_of_rib();
                },
            }
        }
    }
}

impl Drop for Peering {
    fn drop(&mut self) {
        self.encoding.families.iter().for_each(|family| self.member.withdraw_family(family));
        self.metrics.established.set(0);
        self.metrics.advertised_routes.set(0);
    }
}

fn list(items: &[impl ToString], separator: &str) -> String {
    let listed = items.iter().take(LISTED).map(ToString::to_string).collect::<Vec<_>>().join(separator);
    match items.len().saturating_sub(LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
