//! Decides what each frame counts for. It does no I/O.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;
use std::time::Duration;

use ipnet::IpNet;
use ixward_audit::{AuditKey, Faults, Mac, Role, Snapshot, Tally, Traffic};

use crate::prefixes::Prefixes;
use crate::{Error, Survey};

const IPV4: u16 = 0x0800;
const ARP: u16 = 0x0806;
const IPV6: u16 = 0x86dd;
const DOT1Q: u16 = 0x8100;
/// More than a directory can list.
const MAX_ADDRESSES: usize = 1 << 16;
/// Source MACs can be forged, so any beyond these are lumped under [`OTHER_PEERS`].
const MAX_BYPASS_PEERS: usize = 4096;
const OTHER_PEERS: Mac = [0xff; 6];
/// A port is full when it carries this share of its speed for one slot.
const FULL_PERCENT: u64 = 90;
const SLOTS_PER_SECOND: u64 = 100;
const SLOT: Duration = Duration::from_millis(1000 / SLOTS_PER_SECOND);
/// Preamble, checksum and the gap between frames.
const WIRE_OVERHEAD: usize = 24;
const SHORTEST_FRAME: usize = 60;
const LONGEST_FRAME: usize = 1518;

/// A member's port on the peering LAN.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// A victim counts what arrives, and a neighbour what leaves.
    pub role: Role,
    /// The member's router.
    pub mac: Mac,
    /// The peering LAN's 802.1Q tag, where the tap sees one.
    pub vlan: Option<u16>,
    /// Its speed.
    pub bits_per_second: u64,
}

pub(crate) struct Frame<'a> {
    pub bytes: &'a [u8],
    pub time: Duration,
    /// The TPID and TCI of the tag that the kernel took out of `bytes`.
    pub stripped_tag: Option<(u16, u16)>,
    /// Whether `bytes` differ from what was on the wire.
    pub offloaded: bool,
}

pub(crate) struct Observer {
    port: Port,
    watched: Prefixes<Watched>,
    pub survey: Survey,
    /// What each MAC last claimed in ARP.
    pub addresses: HashMap<Mac, Ipv4Addr>,
    port_packets: u64,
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
        let (watched, survey, addresses, faults) = Default::default();
        Self { port, watched, survey, addresses, port_packets: 0, faults, slot: 0, slot_bits: 0 }
    }

    pub fn watch(&mut self, prefix: IpNet, roster: &[Mac], keys: &[AuditKey]) {
        let tally = Tally::new(self.port.role, 1);
        let new = Watched { roster: Vec::new(), tally, bypass: BTreeMap::new(), offloaded: 0 };
        let watched = self.watched.get_or_insert(prefix, new);
        (watched.roster, watched.tally) = (roster.to_vec(), watched.tally.with_keys(keys));
    }

    pub fn forget(&mut self, prefix: IpNet) {
        self.watched.remove(prefix);
    }

    pub fn snapshot(&self, prefix: IpNet, taken: Range<Duration>) -> Result<Snapshot, Error> {
        let watched = self.watched.get(prefix).ok_or(Error::NotWatched(prefix))?;
        let faults = Faults { offloaded: watched.offloaded, ..self.faults };
        Ok(Snapshot {
            taken,
            counters: watched.tally.snapshot(),
            bypass: watched.bypass.clone(),
            faults,
            port_packets: Some(self.port_packets),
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
        let Some(Payload { kind, bytes: payload, is_exact }) = find_payload(frame, vlan) else { return };
        // Likewise for a frame with other tags than the port's, which one router takes and another discards.
        let is_ours = is_ours && (is_exact || role == Role::Neighbour);
        let destination = match kind {
            IPV4 => field::<4>(payload, 16).map(IpAddr::from),
            IPV6 => field::<16>(payload, 24).map(IpAddr::from),
            ARP => return self.learn(*from, payload),
            _ => None,
        };
        let Some(destination) = destination else { return };
        self.port_packets += u64::from(is_ours);
        self.survey.count(peer, destination);
        // Prefixes that nest are on different instances, and each instance counts all that it gets for its own.
        self.watched.visit(destination, |watched| {
            if !(is_ours && watched.roster.contains(peer)) {
                watched.bypassed(*peer, frame.bytes.len());
            } else if frame.offloaded {
                watched.offloaded += 1;
            } else {
                match (ixward_packet::parse(frame.bytes), role) {
                    (Ok(packet), _) => watched.tally.add(0, &[&frame.bytes[packet.ip]]),
                    // An enclave neither counts nor passes a malformed packet, so one from its MAC was injected.
                    (Err(_), Role::Victim) => watched.tally.add(0, &[payload]),
                    (Err(_), Role::Neighbour) => {}
                }
            }
        });
    }

    /// Takes the sender's protocol address from an ARP packet (RFC 826).
    fn learn(&mut self, from: Mac, arp: &[u8]) {
        let address = field::<4>(arp, 14).map(Ipv4Addr::from).filter(|address| !address.is_unspecified());
        let has_place = self.addresses.len() < MAX_ADDRESSES || self.addresses.contains_key(&from);
        self.addresses.extend(address.filter(|_| has_place).map(|address| (from, address)));
    }

    /// Counts frames that the tap did not get to read in the last `elapsed`.
    pub fn miss(&mut self, frames: u64, elapsed: Duration) {
        self.faults.missed += frames;
        // A slot that is full looks otherwise once its margin is missed, so the port may have been full for so many.
        let margin = self.port.bits_per_second / SLOTS_PER_SECOND * (100 - FULL_PERCENT) / 100;
        let slots = frames.saturating_mul(8 * (LONGEST_FRAME + WIRE_OVERHEAD) as u64) / margin.max(1);
        self.faults.port_full += SLOT.saturating_mul(slots.try_into().unwrap_or(u32::MAX)).min(elapsed.max(SLOT));
    }

    fn meter(&mut self, frame: &Frame) {
        let slot = frame.time.as_millis() / SLOT.as_millis();
        if slot != self.slot {
            (self.slot, self.slot_bits) = (slot, 0);
        }
        let full = self.port.bits_per_second / SLOTS_PER_SECOND * FULL_PERCENT / 100;
        let had_room = self.slot_bits <= full;
        self.slot_bits += 8 * (frame.bytes.len().max(SHORTEST_FRAME) + WIRE_OVERHEAD) as u64;
        self.faults.port_full += SLOT * u32::from(had_room && self.slot_bits > full);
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

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// An EtherType and what follows it, however malformed.
struct Payload<'a> {
    kind: u16,
    bytes: &'a [u8],
    /// Whether the frame has the port's 802.1Q tag, if there is one, and no other tag.
    is_exact: bool,
}

/// Of a frame that some router would take to be on this VLAN and no other.
fn find_payload<'a>(frame: &Frame<'a>, mut vlan: Option<u16>) -> Option<Payload<'a>> {
    let word = |offset| field(frame.bytes, offset).map(u16::from_be_bytes);
    let (mut tag, mut start, mut is_exact) = (frame.stripped_tag, 14, true);
    loop {
        if let Some((protocol, control)) = tag {
            // VLAN 0 only carries a priority (IEEE 802.1Q, table 9-2).
            let id = control & 0xfff;
            if id != 0 && vlan.take() != Some(id) {
                return None;
            }
            is_exact &= id != 0 && protocol == DOT1Q;
        }
        match word(start - 2)? {
            protocol @ (DOT1Q | 0x88a8 | 0x9100) => (tag, start) = (Some((protocol, word(start)?)), start + 4),
            kind => return vlan.is_none().then(|| Payload { kind, bytes: &frame.bytes[start..], is_exact }),
        }
    }
}
