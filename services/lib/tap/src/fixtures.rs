//! Frames for tests, and what an enclave would count for them.

use ipnet::IpNet;
use ixward_audit::{AuditKey, Counters, Mac, Role, Tally};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::Port;

pub const MEMBER: Mac = [2, 0, 0, 0, 0, 1];
pub const FILTER: Mac = [2, 0, 0, 0, 0, 2];
pub const OTHER: Mac = [2, 0, 0, 0, 0, 3];

pub fn port(role: Role) -> Port {
    Port { role, mac: MEMBER, vlan: None, bits_per_second: 400_000_000_000 }
}

pub fn prefix() -> IpNet {
    "203.0.113.0/24".parse().expect("a prefix")
}

pub fn keys() -> [AuditKey; 1] {
    [AuditKey::random(&mut StdRng::seed_from_u64(1))]
}

/// UDP to 203.0.113.9.
pub fn packet(number: u32, payload: usize) -> Vec<u8> {
    let ([a, b], [c, d]) = ((28 + payload as u16).to_be_bytes(), (8 + payload as u16).to_be_bytes());
    let header =
        [[0x45, 0, a, b], [0; 4], [64, 17, 0, 0], number.to_be_bytes(), [203, 0, 113, 9], [9; 4], [c, d, 0, 0]];
    [header.as_flattened(), &vec![7; payload]].concat()
}

/// Padded as on a wire.
pub fn frame(from: Mac, to: Mac, vlans: &[u8], packet: &[u8]) -> Vec<u8> {
    let tags: Vec<_> = vlans.iter().flat_map(|vlan| [0x81, 0, 0, *vlan]).collect();
    let kind = if packet[0] >> 4 == 6 { [0x86, 0xdd] } else { [8, 0] };
    let mut frame = [&to[..], &from, &tags, &kind, packet].concat();
    frame.resize(frame.len().max(60), 0xee);
    frame
}

#[track_caller]
pub fn assert_counted(counters: &[Counters], role: Role, packets: &[Vec<u8>]) {
    let tally = Tally::new(role, 1).with_keys(&keys());
    tally.add(0, &packets.iter().map(Vec::as_slice).collect::<Vec<_>>());
    assert_eq!(counters[0].packets(), packets.len() as u64);
    assert!(counters[0].cells().eq(tally.snapshot()[0].cells()), "other packets were counted");
}
