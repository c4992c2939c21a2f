//! The entry on one queue.

use std::{sync::Arc, time::Instant};

use ixward_matching::{Entry, Recipient};
use ixward_packetio::Frame;
use ixward_station::{Flow, Host, Sorted, Station};

use super::allowance::Allowance;
use crate::{EntryTotals, lan, prefixes::Prefixes, threads::Worker};

#[derive(Clone)]
pub struct Links {
    pub client: Flow,
    pub processors: Vec<Flow>,
    /// What each packet puts on the links to the processors.
    pub token_bytes: usize,
    pub allowance: Arc<Allowance>,
}

impl Links {
    fn sender(&self, host: &mut Host, source_port: u16) -> impl FnMut(Recipient, &[u8]) {
        move |recipient, datagram| match recipient {
            Recipient::Client => host.send_datagram(&self.client, source_port, datagram),
            Recipient::Processor(index) => host.send_datagram(&self.processors[index], source_port, datagram),
        }
    }
}

pub struct Member {
    entry: Entry,
    links: Links,
    is_unflushed: bool,
}

pub struct EntryWorker {
    station: Station,
    source_port: u16,
    /// From a destination to a slot.
    pub table: Arc<Prefixes>,
    /// By slot.
    members: Vec<Option<Member>>,
    unflushed: Vec<usize>,
    taken: u64,
    no_member: u64,
    over_quota: u64,
}

impl EntryWorker {
    pub fn new(station: Station, core: usize) -> Self {
        let (table, members, unflushed, taken, no_member, over_quota) = Default::default();
        Self { station, source_port: lan::source_port(core), table, members, unflushed, taken, no_member, over_quota }
    }

    /// Gives back the epoch that it replaces.
    pub fn install(&mut self, slot: usize, entry: Entry, links: Links) -> Option<Member> {
        self.members.resize_with(self.members.len().max(slot + 1), || None);
        let old = self.remove(slot);
        self.members[slot] = Some(Member { entry, links, is_unflushed: false });
        self.probe(slot, Instant::now());
        old
    }

    pub fn remove(&mut self, slot: usize) -> Option<Member> {
        self.flush();
        self.members[slot].take()
    }

    pub fn totals(&self) -> EntryTotals {
        EntryTotals {
            taken: self.taken,
            no_member: self.no_member,
            over_quota: self.over_quota,
            port: self.station.counts(),
        }
    }

    /// A member that is about to send, and so will need a flush.
    fn sending(&mut self, slot: usize) -> Option<(&mut Member, &mut Host, u16)> {
        let member = self.members[slot].as_mut()?;
        if !std::mem::replace(&mut member.is_unflushed, true) {
            self.unflushed.push(slot);
        }
        Some((member, &mut self.station.host, self.source_port))
    }

    fn probe(&mut self, slot: usize, now: Instant) {
        if let Some((member, host, port)) = self.sending(slot) {
            member.entry.probe(now, &mut member.links.sender(host, port));
        }
    }
}

impl Worker for EntryWorker {
    fn poll(&mut self, frames: &mut Vec<Frame>, now: Instant) -> bool {
        self.station.receive(frames, now);
        let mut packets = Vec::with_capacity(frames.len());
        for frame in frames.iter().map(Frame::as_ref) {
            let Sorted::Packet(packet, _) = self.station.sort(frame) else { continue };
            match self.table.find(packet.header.destination_address()) {
                Some(slot) => packets.push((slot, (packet.header, &frame[packet.ip]))),
                None => self.no_member += 1,
            }
        }
        // Tokens are cheapest in bulk. The sort keeps each member's packets in order.
        packets.sort_by_key(|&(slot, _)| slot);
        let mut own = Vec::with_capacity(packets.len());
        for group in packets.chunk_by(|a, b| a.0 == b.0) {
            let Some((member, host, port)) = self.sending(group[0].0) else { continue };
            let costs = group.iter().map(|(_, (_, bytes))| bytes.len() + member.links.token_bytes);
            let (admitted, excess) = group.split_at(member.links.allowance.admit(costs, now));
            own.clear();
            own.extend(admitted.iter().map(|&(_, packet)| packet));
            member.entry.push(&own, now, &mut member.links.sender(host, port));
            self.taken += admitted.len() as u64;
            self.over_quota += excess.len() as u64;
        }
        self.station.flush();
        !frames.is_empty()
    }

    fn flush(&mut self) {
        for slot in self.unflushed.drain(..) {
            let Some(member) = &mut self.members[slot] else { continue };
            member.is_unflushed = false;
            member.entry.flush(&mut member.links.sender(&mut self.station.host, self.source_port));
        }
        self.station.flush();
    }

    fn tick(&mut self, now: Instant) {
        (0..self.members.len()).for_each(|slot| self.probe(slot, now));
    }
}
