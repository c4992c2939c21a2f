//! One router: its connections, of which at most one becomes the session (RFC 4271 6.8).

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture, select_all};
use ixward_bgp::{AsnWidth, Cease, Event, Negotiated, Settings};
use ixward_member::Member;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::info;

use crate::config::NeighbourConfig;
use crate::connection::Connection;
use crate::metrics::Metrics;
use crate::peering::Peering;
use crate::tcp;
use crate::throttle::{Throttle, warn_throttled};

/// Connections that may be opening at once, and as many again may be closing.
const MAX_CONNECTIONS: usize = 4;
const REDIAL_TIME: Duration = Duration::from_secs(5);

pub struct Neighbour {
    config: Arc<NeighbourConfig>,
    member: Member,
    metrics: Metrics,
    /// Oldest first. While there is a peering, its connection is the only one.
    connections: Vec<Connection>,
    peering: Option<Peering>,
    /// Under way only while there is no connection.
    dialling: Option<BoxFuture<'static, anyhow::Result<TcpStream>>>,
    closing: JoinSet<()>,
    throttle: Throttle,
}

impl Neighbour {
    pub fn new(config: NeighbourConfig, member: Member, metrics: Metrics) -> Self {
        let (config, closing, throttle) = (Arc::new(config), JoinSet::new(), Throttle::default());
        Self { config, member, metrics, connections: Vec::new(), peering: None, dialling: None, closing, throttle }
    }

    /// Serves the router until `accepted` closes, and then sends it a Cease.
    pub async fn run(mut self, mut accepted: mpsc::Receiver<TcpStream>) {
        self.dial(Duration::ZERO);
        loop {
            let has_room = self.connections.iter().all(Connection::has_room);
            let export = self.peering.as_mut().filter(|_| has_room).map(Peering::export);
            let steps = (!self.connections.is_empty())
                .then(|| select_all(self.connections.iter_mut().map(|connection| connection.step().boxed())));
            let step = steps.map(|steps| steps.map(|(outcome, index, _)| (index, outcome)));
            tokio::select! {
                stream = accepted.recv() => match stream {
                    Some(stream) => self.add(stream, false),
                    None => break,
                },
                Some(dialled) = OptionFuture::from(self.dialling.as_mut()) => match dialled {
                    Ok(stream) => self.add(stream, true),
                    Err(error) => {
                        warn_throttled!(self.throttle, "cannot dial the router: {error:#}");
                        self.dial(REDIAL_TIME);
                    }
                },
                Some((index, outcome)) = OptionFuture::from(step) => match outcome {
                    Ok(()) => self.read_events(index),
                    Err(error) => self.remove(index, format_args!("{error:#}")),
                },
                Some(messages) = OptionFuture::from(export) => self.connections[0].session.send(messages, Instant::now()),
            }
            // A long run of batches must not keep the runtime from noticing input and timers.
            tokio::task::yield_now().await;
        }
        self.closing.shutdown().await;
        while !self.connections.is_empty() {
            self.cease(0, Cease::Shutdown);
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
        let settings = Settings {
            local_asn: self.member.directory().route_server_asn(),
            peer_asn: self.member.record().asn,
            router_id: self.config.router_id,
            hold_time: self.config.hold_time,
            families: self.config.families,
            role: None,
            requires_role: false,
            requires_add_path: false,
            restart: None,
        };
        self.dialling = None;
        self.connections.push(Connection::new(stream, settings, is_dialled));
        if self.peering.is_some() {
            self.cease(1, Cease::Collision);
        } else if self.connections.len() > MAX_CONNECTIONS {
            self.cease(usize::from(self.connections[0].is_confirmed), Cease::Collision);
        }
    }

    fn read_events(&mut self, mut index: usize) {
        loop {
            match (self.connections[index].next_event(), &mut self.peering) {
                (Err(ended), _) => return self.remove(index, ended),
                (Ok(None), _) => return,
                (Ok(Some(Event::Opened(negotiated))), _) => match self.confirm(index, negotiated) {
                    Some(moved) => index = moved,
                    None => return,
                },
                (Ok(Some(Event::Established(negotiated))), _) => {
                    self.establish(index, negotiated);
                    index = 0;
                }
                (Ok(Some(Event::Update { update, message })), Some(peering)) => peering.import(update, &message),
                (Ok(Some(Event::Refresh(family))), Some(peering)) => peering.refresh(family),
                (Ok(Some(_)), None) => unreachable!("a session is established before it carries routes"),
            }
        }
    }

    /// Settles a collision, and gives the connection's new index if it is the one that stays.
    fn confirm(&mut self, mut index: usize, negotiated: Negotiated) -> Option<usize> {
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

    fn establish(&mut self, index: usize, Negotiated { peer_id, hold_time, inbound, outbound, .. }: Negotiated) {
        self.connections.swap(0, index);
        while self.connections.len() > 1 {
            self.cease(1, Cease::Collision);
        }
        info!(
            router_id = %peer_id,
            families = %outbound.families,
            hold_time = hold_time.as_secs(),
            four_byte_asns = outbound.asn_width == AsnWidth::Four,
            add_path_from_router = %inbound.add_path,
            add_path_to_router = %outbound.add_path,
            "BGP session established"
        );
        let router_is_local = self.config.address.is_loopback();
        self.peering = Some(Peering::new(self.member.clone(), self.metrics.clone(), outbound, router_is_local));
    }

    fn cease(&mut self, index: usize, reason: Cease) {
        let ended = self.connections[index].session.cease(reason);
        self.remove(index, ended);
    }

    fn remove(&mut self, index: usize, reason: impl Display) {
        let connection = self.connections.remove(index);
        if self.peering.take_if(|_| index == 0).is_some() {
            warn_throttled!(self.throttle, "BGP session ended, so the router's routes are withdrawn: {reason}");
        } else {
            warn_throttled!(self.throttle, "BGP connection closed before it became a session: {reason}");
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
