//! The client's plane.

mod worker;

use std::{sync::Arc, time::Instant};

use ixward_functions::{Counts, Functions};
use ixward_matching::{Client, ClientSetup, Epoch};

use self::worker::{ClientWorker, Held};
use crate::{AFTERLIFE, Error, PortCounts, Rules, Side, UDP_PORT, router::Link, threads::Threads};

/// What a client has done since its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClientTotals {
    /// Packets that got their verdict from the processors.
    pub judged: u64,
    /// The entry's probes that came through every party.
    pub probes: u64,
    /// Packets and probes that were dropped because a share, or some of the packet, never came.
    pub incomplete: u64,
    /// Packets and probes that were dropped because a processor altered its share.
    pub unknown_label: u64,
    /// Datagrams that were not authentic, or were malformed.
    pub rejected: u64,
    /// Datagrams of an epoch that it does not hold.
    pub unknown_epoch: u64,
    /// Plain packets at `outside` that were judged in clear.
    pub direct_judged: u64,
    /// Plain packets at `outside` that were dropped unread.
    pub direct_dropped: u64,
    /// Packets in either direction that had no next hop.
    pub no_route: u64,
    /// Packets in either direction whose TTL ran out.
    pub expired: u64,
    /// Packets that exceeded the next port's MTU, and might not be fragmented.
    pub too_big: u64,
    /// What the functions did.
    pub functions: Counts,
    /// The frames of the port towards the exchange.
    pub outside: PortCounts,
    /// The frames of the port towards the protected hosts.
    pub inside: PortCounts,
}

/// A client's one thread.
pub struct ClientPlane {
    thread: Threads<ClientWorker>,
}

impl ClientPlane {
    /// It forwards outbound packets at once, and no inbound packet until it has an epoch. Only `inside` has VLANs.
    pub fn start(outside: Side, inside: Side, functions: Functions) -> Result<Self, Error> {
        if inside.mtu > outside.mtu {
            return Err(Error::Mtu);
        }
        let (outside, inside) = (Link::new(outside, false, Some(UDP_PORT))?, Link::new(inside, true, None)?);
        Ok(Self { thread: Threads::start("client", [ClientWorker::new(outside, inside, functions)])? })
    }

    /// Adds an epoch beside the others. `rules` are of the table that was set up.
    pub fn install(&self, setup: ClientSetup, rules: Arc<Rules>) -> Result<(), Error> {
        let held = Held { client: Client::new(setup), rules, last_probe: None, end: None };
        self.ask(|worker| worker.install(held))
    }

    /// Ends an epoch, after 2 seconds more for the datagrams that are on their way.
    pub fn retire(&self, epoch: Epoch) -> Result<(), Error> {
        let end = Instant::now() + AFTERLIFE;
        self.ask(move |worker| _ = worker.held(epoch).map(|held| held.end.get_or_insert(end)))
    }

    /// When a probe of an epoch last came through every party. The entry sends one every 100 ms.
    pub fn last_probe(&self, epoch: Epoch) -> Result<Option<Instant>, Error> {
        self.ask(move |worker| worker.held(epoch)?.last_probe)
    }

    /// Names the member's rules, whose connections and rate limits are then kept even while there is no epoch. Plain
    /// packets at `outside` are judged by them in clear if `admits_direct`, and dropped otherwise.
    pub fn adopt(&self, rules: Arc<Rules>, admits_direct: bool) -> Result<(), Error> {
        self.ask(move |worker| worker.adopt(rules, admits_direct)).map(drop)
    }

    /// What it has done since its start.
    pub fn counts(&self) -> Result<ClientTotals, Error> {
        self.ask(|worker| worker.totals())
    }

    fn ask<T: Send + 'static>(&self, order: impl FnOnce(&mut ClientWorker) -> T + Send + 'static) -> Result<T, Error> {
        let order = |worker: &mut ClientWorker| (order(worker), std::mem::take(&mut worker.ended));
        self.thread.each([order])?.pop().map(|(answer, _)| answer).ok_or(Error::Failed)
    }
}
