//! One neighbour: its connections, of which at most one becomes the session (RFC 4271 6.8).

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture, select_all};
use ixward_bgp::{AsnWidth, Cease, Event, Families, Negotiated};
use ixward_member::Member;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tracing::info;

use crate::config::NeighbourConfig;
use crate::connection::{Connection, Loss};
use crate::duty::Duty;
use crate::flowspec::Feed;
use crate::intake::Intake;
use crate::lifecycle::{Progress, Stop};
use crate::metrics::Metrics;
use crate::outlet::Outlet;
use crate::tcp;
use crate::throttle::{Throttle, warn_throttled};

/// Connections that may be opening at once, and as many again may be closing.
const MAX_CONNECTIONS: usize = 4;
const REDIAL_TIME: Duration = Duration::from_secs(5);

/// An established session.
struct Peering {
    negotiated: Negotiated,
    outlet: Outlet,
}

pub struct Neighbour {
    config: Arc<NeighbourConfig>,
    member: Member,
    metrics: Metrics,
    progress: watch::Receiver<Progress>,
    intake: Intake,
    feed: Option<Feed>,
    /// Oldest first. While there is a peering, its connection is the first.
    connections: Vec<Connection>,
    peering: Option<Peering>,
    /// Under way only while there is no connection.
    dialling: Option<BoxFuture<'static, anyhow::Result<TcpStream>>>,
    closing: JoinSet<()>,
    throttle: Throttle,
}

impl Neighbour {
    pub fn new(
        config: NeighbourConfig,
        member: Member,
        metrics: Metrics,
        progress: watch::Receiver<Progress>,
        intake: Intake,
        feed: Option<Feed>,
    ) -> Self {
        let (connections, peering, dialling, closing, throttle) = Default::default();
        Self {
            config: Arc::new(config),
            member,
            metrics,
            progress,
            intake,
            feed,
            connections,
            peering,
            dialling,
            closing,
            throttle,
        }
    }

    /// Serves the neighbour until `accepted` closes. It is then ready for [`stop`](Self::stop).
    pub async fn run(mut self, mut accepted: mpsc::Receiver<TcpStream>) -> Self {
        self.dial(Duration::ZERO);
        loop {
            let may_send = self.config.duty != Duty::Detect && self.connections.iter().all(Connection::has_room);
            let export = self.peering.as_mut().filter(|_| may_send).map(|peering| peering.outlet.next());
            let timer = self.intake.deadline().map(|deadline| tokio::time::sleep_until(deadline.into()));
            let steps = (!self.connections.is_empty())
                .then(|| select_all(self.connections.iter_mut().map(|connection| connection.step().boxed())));
            let step = steps.map(|steps| steps.map(|(outcome, index, _)| (index, outcome)));
            tokio::select! {
                stream = accepted.recv() => match stream {
                    Some(stream) => match tcp::guard(&stream, &self.config) {
                        Ok(()) => self.add(stream, false),
                        Err(error) => warn_throttled!(self.throttle, "refused a BGP connection: {error:#}"),
                    },
                    None => break,
                },
                Some(dialled) = OptionFuture::from(self.dialling.as_mut()) => match dialled {
                    Ok(stream) => self.add(stream, true),
                    Err(error) => {
                        warn_throttled!(self.throttle, "cannot dial {}: {error:#}", self.config.duty.peer());
                        self.dial(REDIAL_TIME);
                    }
                },
                Some((index, outcome)) = OptionFuture::from(step) => match outcome {
                    Ok(()) => self.read_events(index),
                    Err(loss) => self.remove(index, loss),
                },
                Some(messages) = OptionFuture::from(export) => self.connections[0].session.send(messages, Instant::now()),
                Some(()) = OptionFuture::from(timer) => self.intake.tick(),
            }
            // A long run of batches must not keep the runtime from noticing input and timers.
            tokio::task::yield_now().await;
        }
        self
    }

    /// Closes every connection. For a graceful restart that takes no NOTIFICATION, which would make the neighbour drop
    /// its routes (RFC 4724 4), and nothing is withdrawn.
    pub async fn stop(mut self, stop: Stop) {
        let is_graceful = stop == Stop::Restart && self.config.graceful_restart;
        let is_understood = self.peering.is_none_or(|peering| peering.negotiated.restart.is_some());
        self.closing.shutdown().await;
        for mut connection in self.connections {
            if !(is_graceful && is_understood) {
                connection.session.cease(Cease::Shutdown);
            }
            self.closing.spawn(connection.close());
        }
        if !is_graceful {
            self.intake.end(None);
        }
        self.closing.join_all().await;
    }

    /// Dials after about `wait`, if the agent dials at all. The jitter is that of RFC 4271 10.
    fn dial(&mut self, wait: Duration) {
        let (config, wait) = (self.config.clone(), wait.mul_f64(rand::random_range(0.75..=1.0)));
        self.dialling = config.dial.map(|port| {
            let dialling = async move {
                tokio::time::sleep(wait).await;
                tcp::dial(&config, port).await
            };
            dialling.boxed()
        });
    }

    fn add(&mut self, stream: TcpStream, is_dialled: bool) {
        let is_restarting = *self.progress.borrow() != Progress::Whole || self.intake.awaits_first_table();
        let settings = self.config.session_settings(&self.member, is_restarting);
        self.dialling = None;
        self.connections.push(Connection::new(stream, settings, is_dialled));
        let may_restart =
            |negotiated: Negotiated| negotiated.restart.is_some_and(|offer| offer.families != Families::NONE);
        // A detector is treated as a router that may restart: its flows must not wait for a dead session's hold timer.
        if self.config.duty != Duty::Detect
            && self.peering.as_ref().is_some_and(|peering| !may_restart(peering.negotiated))
        {
            self.cease(1, Cease::Collision);
        } else if self.connections.len() > MAX_CONNECTIONS {
            self.cease(usize::from(self.connections[0].is_confirmed), Cease::Collision);
        }
    }

    fn read_events(&mut self, mut index: usize) {
        loop {
            match (self.connections[index].next_event(), &mut self.peering) {
                (Err(ended), _) => return self.remove(index, ended.into()),
                (Ok(None), _) => return,
                (Ok(Some(Event::Opened(negotiated))), _) => match self.confirm(index, negotiated) {
                    Some(moved) => index = moved,
                    None => return,
                },
                (Ok(Some(Event::Established(negotiated))), _) => {
                    self.establish(index, negotiated);
                    index = 0;
                }
                (Ok(Some(Event::Update { mut update, message })), _) => {
                    if let Some(feed) = &mut self.feed {
                        feed.update(std::mem::take(&mut update.flows));
                    }
                    self.intake.update(update, &message);
                }
                (Ok(Some(Event::Refresh(family))), Some(peering)) => peering.outlet.refresh(family),
                (Ok(Some(Event::Refresh(_))), None) => unreachable!("only an established session asks for routes"),
            }
        }
    }

    /// Settles a collision, and gives the connection's new index if it is the one that stays.
    fn confirm(&mut self, mut index: usize, negotiated: Negotiated) -> Option<usize> {
        // A neighbour that restarts gracefully may come back before its old connection is seen to fail (RFC 4724 4.2).
        if self.peering.is_some() {
            self.remove(0, Loss::Replaced);
            index -= 1;
        }
        if let Some(rival) = self.connections.iter().position(|connection| connection.is_confirmed) {
            let keeps_dialled = self.connections[index].settings.keeps_own_connection(negotiated.peer_id);
            let is_preferred = |index: usize| self.connections[index].is_dialled == keeps_dialled;
            // Of two that the router opened, it has given up the earlier.
            if is_preferred(rival) && !is_preferred(index) {
                self.cease(index, Cease::Collision);
                return None;
            }
            self.cease(rival, Cease::Collision);
            index -= usize::from(rival < index);
        }
        self.connections[index].is_confirmed = true;
        self.connections[index].session.confirm(Instant::now());
        Some(index)
    }

    fn establish(&mut self, index: usize, negotiated: Negotiated) {
        let Negotiated { peer_id, hold_time, inbound, outbound, restart } = negotiated;
        self.connections.swap(0, index);
        while self.connections.len() > 1 {
            self.cease(1, Cease::Collision);
        }
        info!(
            router_id = %peer_id,
            families = %outbound.families,
            flowspec = %inbound.flowspec,
            hold_time = hold_time.as_secs(),
            four_byte_asns = outbound.asn_width == AsnWidth::Four,
            add_path_from_router = %inbound.add_path,
            add_path_to_router = %outbound.add_path,
            extended_next_hop = outbound.extended_next_hop,
            graceful_restart = restart.is_some(),
            "BGP session established"
        );
        self.metrics.established.set(1);
        self.metrics.sessions.inc();
        self.intake.begin(negotiated);
        self.feed.iter_mut().for_each(|feed| feed.begin(inbound.flowspec));
        let (member, metrics, progress) = (self.member.clone(), self.metrics.clone(), self.progress.clone());
        self.peering =
            Some(Peering { negotiated, outlet: Outlet::new(&self.config, outbound, member, metrics, progress) });
    }

    fn cease(&mut self, index: usize, reason: Cease) {
        let ended = self.connections[index].session.cease(reason);
        self.remove(index, ended.into());
    }

    fn remove(&mut self, index: usize, loss: Loss) {
        let connection = self.connections.remove(index);
        if let Some(peering) = self.peering.take_if(|_| index == 0) {
            let kept = self.intake.end(peering.negotiated.restart.filter(|_| loss.may_be_restart()));
            self.metrics.established.set(0);
            self.metrics.advertised_routes.set(0);
            self.feed.iter().for_each(|feed| feed.end(&loss));
            let (peer, fate) =
                (self.config.duty.peer(), if kept == 0 { "withdrawn" } else { "kept while it restarts" });
            match self.config.duty {
                Duty::Detect => warn_throttled!(self.throttle, "BGP session with {peer} ended: {loss}"),
                _ => warn_throttled!(self.throttle, kept, "BGP session ended, so {peer}'s routes are {fate}: {loss}"),
            }
        } else {
            warn_throttled!(self.throttle, "BGP connection closed before it became a session: {loss}");
        }
        while self.closing.try_join_next().is_some() {}
        if self.closing.len() < MAX_CONNECTIONS {
            self.closing.spawn(connection.close());
        }
        if self.connections.is_empty() {
            self.dial(REDIAL_TIME);
        }
    }
}
