//! Decides what each frame counts for. It does no I/O.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use ipnet::IpNet;
use ixward_audit::{AuditKey, Faults, Mac, Role, Snapshot, Tally, Traffic};

use crate::Error;

/// Source MACs can be forged, so any beyond these are lumped under [`OTHER_PEERS`].
const MAX_BYPASS_PEERS: usize = 4096;
const OTHER_PEERS: Mac = [0xff; 6];
/// A port is full when it carries this share of its speed for one slot.
const FULL_PERCENT: u64 = 90;
const SLOTS_PER_SECOND: u64 = 100;
/// Preamble, checksum and the gap between frames.
const WIRE_OVERHEAD: usize = 24;
const SHORTEST_FRAME: usize = 60;

/// A member's port on the peering LAN.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// A victim counts what arrives, and a neighbour what leaves.
    pub role: Role,
    /// The member's router.
    pub mac: Mac,
    /// The peering LAN's tag, where the tap sees one.
    pub vlan: Option<u16>,
    /// Its speed.
    pub bits_per_second: u64,
}

pub(crate) struct Frame<'a> {
    pub bytes: &'a [u8],
    pub time: Duration,
    /// The tag that the kernel took out of `bytes`, or 0.
    pub stripped_tag: u16,
    /// Whether `bytes` differ from what was on the wire.
    pub offloaded: bool,
}

pub(crate) struct Observer {
    port: Port,
    watched: HashMap<IpNet, Watched>,
    prefix_lengths: BTreeSet<u8>,
    /// Those that concern every prefix.
    pub faults: Faults,
    slot: u128,
    slot_bits: u64,
}

struct Watched {
    roster: Vec<Mac>,
    tally: Tally,
    bypass: BTreeMap<Mac, Traffic>,
    offloaded: u64,
}

impl Observer {
    pub fn new(port: Port) -> Self {
        let (watched, prefix_lengths, faults) = Default::default();
        Self { port, watched, prefix_lengths, faults, slot: 0, slot_bits: 0 }
    }

    pub fn watch(&mut self, prefix: IpNet, roster: &[Mac], keys: &[AuditKey]) {
        let tally = Tally::new(self.port.role, 1);
        let new = Watched { roster: Vec::new(), tally, bypass: BTreeMap::new(), offloaded: 0 };
        let watched = self.watched.entry(prefix.trunc()).or_insert(new);
        (watched.roster, watched.tally) = (roster.to_vec(), watched.tally.with_keys(keys));
        self.prefix_lengths.insert(prefix.prefix_len());
    }

    pub fn forget(&mut self, prefix: IpNet) {
        self.watched.remove(&prefix.trunc());
        self.prefix_lengths = self.watched.keys().map(IpNet::prefix_len).collect();
    }

    pub fn snapshot(&self, prefix: IpNet, taken: Range<Duration>) -> Result<Snapshot, Error> {
        let watched = self.watched.get(&prefix.trunc()).ok_or(Error::NotWatched(prefix))?;
        let faults = Faults { offloaded: watched.offloaded, ..self.faults };
        Ok(Snapshot {
            taken,
            counters: watched.tally.snapshot(),
            bypass: watched.bypass.clone(),
            faults,
            inexact: false,
        })
    }

    pub fn observe(&mut self, frame: &Frame) {
        let ([to, from, ..], _) = frame.bytes.as_chunks::<6>() else { return };
        let Port { role, mac, vlan, .. } = self.port;
        let (peer, is_ours) = match role {
            Role::Victim => (from, *to == mac),
            Role::Neighbour => (to, *from == mac),
        };
        // A router may take a frame for a group address, so that can bypass the filter, but never counts as passed.
        if !(is_ours || role == Role::Victim && to[0] & 1 == 1) {
            return;
        }
        self.meter(frame);
        let Some((start, destination)) = find_packet(frame, vlan) else { return };
        let mut prefixes = self.prefix_lengths.iter().rev().filter_map(|length| IpNet::new(destination, *length).ok());
        let longest = prefixes.find(|prefix| self.watched.contains_key(&prefix.trunc()));
        let Some(watched) = longest.and_then(|prefix| self.watched.get_mut(&prefix.trunc())) else { return };
        if !(is_ours && watched.roster.contains(peer)) {
            watched.bypassed(*peer, frame.bytes.len());
        } else if frame.offloaded {
            watched.offloaded += 1;
        } else {
            match (ixward_packet::parse(frame.bytes), role) {
                (Ok(packet), _) => watched.tally.add(0, &[&frame.bytes[packet.ip]]),
                // An enclave neither counts nor passes a malformed packet, so one from its MAC was injected.
                (Err(_), Role::Victim) => watched.tally.add(0, &[&frame.bytes[start..]]),
                (Err(_), Role::Neighbour) => {}
            }
        }
    }

    fn meter(&mut self, frame: &Frame) {
        let slot = frame.time.as_millis() / u128::from(1000 / SLOTS_PER_SECOND);
        if slot != self.slot {
            (self.slot, self.slot_bits) = (slot, 0);
        }
        let full = self.port.bits_per_second / SLOTS_PER_SECOND * FULL_PERCENT / 100;
        let had_room = self.slot_bits <= full;
        self.slot_bits += 8 * (frame.bytes.len().max(SHORTEST_FRAME) + WIRE_OVERHEAD) as u64;
        self.faults.port_full += u64::from(had_room && self.slot_bits > full);
    }
}

impl Watched {
    fn bypassed(&mut self, peer: Mac, bytes: usize) {
        let has_place = self.bypass.len() < MAX_BYPASS_PEERS || self.bypass.contains_key(&peer);
        let traffic = self.bypass.entry(if has_place { peer } else { OTHER_PEERS }).or_default();
        traffic.packets += 1;
        traffic.bytes += bytes as u64;
    }
}

/// The start and destination of the IP packet, however malformed, in a frame on this VLAN and no other.
fn find_packet(frame: &Frame, mut vlan: Option<u16>) -> Option<(usize, IpAddr)> {
    let from = |offset: usize| frame.bytes.get(offset..);
    let word = |offset| from(offset)?.first_chunk().copied().map(u16::from_be_bytes);
    let (mut tag, mut start) = (frame.stripped_tag, 14);
    loop {
        // VLAN 0 only carries a priority (IEEE 802.1Q, table 9-2).
        let id = tag & 0xfff;
        if id != 0 && vlan.take() != Some(id) {
            return None;
        }
        let destination = match word(start - 2)? {
            0x0800 => IpAddr::from(*from(start + 16)?.first_chunk::<4>()?),
            0x86dd => IpAddr::from(*from(start + 24)?.first_chunk::<16>()?),
            0x8100 | 0x88a8 | 0x9100 => {
                (tag, start) = (word(start)?, start + 4);
                continue;
            }
            _ => return None,
        };
        return vlan.is_none().then_some((start, destination));
    }
}
