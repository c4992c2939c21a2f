//! The entry's plane.

mod allowance;
mod worker;

use std::collections::{HashMap, HashSet};
use std::{hash::Hash, mem, net::IpAddr, sync::Arc, time::Instant};

use ipnet::IpNet;
use ixward_matching::{Entry, EntrySetup};
use ixward_packetio::Opened;
use ixward_station::Interface;
use parking_lot::Mutex;

use self::allowance::Allowance;
use self::worker::{EntryWorker, Links};
use crate::{Destination, Error, PortCounts, lan, prefixes::Prefixes, threads::Threads};

const TOKEN_BYTES: usize = 8;

/// What an entry has done since its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EntryTotals {
    /// Packets that were taken for a member.
    pub taken: u64,
    /// Packets that were dropped because no member has their destination.
    pub no_member: u64,
    /// Packets that were dropped because their member was above its rate.
    pub over_quota: u64,
    /// The port's frames.
    pub port: PortCounts,
}

/// An entry's threads, one for each queue of its port. `M` names a member.
pub struct EntryPlane<M> {
    threads: Threads<EntryWorker>,
    interface: Interface,
    megabits_per_second: u32,
    members: Mutex<HashMap<M, Seat>>,
}

struct Seat {
    /// The member's index in every thread.
    slot: usize,
    prefixes: HashSet<IpNet>,
    allowance: Arc<Allowance>,
}

impl<M: Eq + Hash> EntryPlane<M> {
    /// On a port with these addresses, and with no member. The rate bounds the packets and tokens sent for each member.
    pub fn start(port: Opened, addresses: &[IpAddr], megabits_per_second: u32) -> Result<Self, Error> {
        let (interface, stations) = lan::stations(port, addresses, None)?;
        let workers = stations.into_iter().enumerate().map(|(core, station)| EntryWorker::new(station, core));
        Ok(Self {
            threads: Threads::start("entry", workers)?,
            interface,
            megabits_per_second,
            members: Mutex::default(),
        })
    }

    /// Begins a member's epoch in place of its last, between two packets. A refusal leaves the last in force.
    pub fn install(
        &self,
        member: M,
        prefixes: &[IpNet],
        setup: EntrySetup,
        client: Destination,
        processors: &[Destination],
    ) -> Result<(), Error> {
        if setup.processors() != processors.len() {
            return Err(Error::Processors { expected: setup.processors(), given: processors.len() });
        }
        let processors = processors.iter().map(|it| it.flow(&self.interface)).collect::<Result<_, _>>()?;
        let (client, token_bytes) = (client.flow(&self.interface)?, TOKEN_BYTES * setup.masks() * setup.processors());
        let prefixes: HashSet<_> = prefixes.iter().map(IpNet::trunc).collect();

        let mut members = self.members.lock();
        let others = members.iter().filter(|(other, _)| **other != member);
        if let Some(&taken) = others.flat_map(|(_, seat)| seat.prefixes.intersection(&prefixes)).next() {
            return Err(Error::PrefixTaken(taken));
        }
        let (slot, allowance) = match members.get(&member) {
            Some(seat) => (seat.slot, seat.allowance.clone()),
            None => (free_slot(&members), Allowance::new(self.megabits_per_second, Instant::now()).into()),
        };
        let links = Links { client, processors, token_bytes, allowance: allowance.clone() };
        members.insert(member, Seat { slot, prefixes, allowance });
        let table = table(&members);
        let order = |entry| {
            let (links, table) = (links.clone(), table.clone());
            move |worker: &mut EntryWorker| (worker.install(slot, entry, links), mem::replace(&mut worker.table, table))
        };
        self.threads.each(Entry::for_cores(setup, self.threads.count()).into_iter().map(order)).map(drop)
    }

    /// Ends a member's service, if it has one. The packets that were taken are still sent.
    pub fn remove(&self, member: &M) -> Result<(), Error> {
        let mut members = self.members.lock();
        let Some(Seat { slot, .. }) = members.remove(member) else { return Ok(()) };
        let table = table(&members);
        self.threads.all(move |worker| (worker.remove(slot), mem::replace(&mut worker.table, table))).map(drop)
    }

    /// What it has done since its start.
    pub fn totals(&self) -> Result<EntryTotals, Error> {
        let add = |a: EntryTotals, b: EntryTotals| EntryTotals {
            taken: a.taken + b.taken,
            no_member: a.no_member + b.no_member,
            over_quota: a.over_quota + b.over_quota,
            port: a.port + b.port,
        };
        Ok(self.threads.all(|worker| worker.totals())?.into_iter().fold(EntryTotals::default(), add))
    }
}

fn free_slot<M>(members: &HashMap<M, Seat>) -> usize {
    let taken: HashSet<_> = members.values().map(|seat| seat.slot).collect();
    (0..taken.len()).find(|slot| !taken.contains(slot)).unwrap_or(taken.len())
}

fn table<M>(members: &HashMap<M, Seat>) -> Arc<Prefixes> {
    let prefixes = members.values().flat_map(|seat| seat.prefixes.iter().map(|&prefix| (prefix, seat.slot)));
    Arc::new(Prefixes::new(prefixes.collect()))
}
