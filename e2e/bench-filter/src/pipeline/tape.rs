//! A frame for each flow.

use ixward_enclave::Mac;
use ixward_packet::{Family, Header, protocol};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::exchange::member_mac;
use crate::acl::Offsets;

/// As a port receives it, without its check sequence.
pub const MAX_FRAME: usize = 1514;
/// The frame check sequence, which a frame's size counts.
pub const CHECK_SEQUENCE: usize = 4;
pub const ETHERNET_HEADER: usize = 14;
/// What a frame holds beyond its head. As the end of a TCP header, it says that there are no options.
pub static FILLER: [u8; MAX_FRAME] = [0x5a; MAX_FRAME];
const HEAD: usize = 62;

/// `struct bench_record` of port.c.
#[repr(C, align(64))]
pub struct Record {
    head: [u8; HEAD],
    pub length: u16,
}

impl Record {
    /// What the port receives.
    pub fn frame(&self) -> Vec<u8> {
        let mut frame = [&self.head[..], &FILLER[HEAD..HEAD.max(self.length.into())]].concat();
        frame.truncate(self.length.into());
        frame
    }
}

/// Where the five-tuple is in these frames.
pub fn offsets(family: Family) -> Offsets {
    if family == Family::V4 { Offsets { protocol: 23, source: 26 } } else { Offsets { protocol: 20, source: 22 } }
}

/// Each frame has one of `sizes` and comes from one of the first `neighbours`, at random.
pub fn record(flows: &[Header], sizes: &[usize], neighbours: usize, to: Mac) -> Vec<Record> {
    let rng = &mut StdRng::seed_from_u64(2);
    let record = |flow| {
        let length = sizes[rng.random_range(..sizes.len())] - CHECK_SEQUENCE;
        let from = member_mac(1 + rng.random_range(..neighbours));
        let headers = [&to[..], &from, &headers(flow, (length - ETHERNET_HEADER) as u16)].concat();
        let mut head: [u8; HEAD] = rng.random();
        head.iter_mut().zip(headers).for_each(|(byte, header)| *byte = header);
        Record { head, length: length as u16 }
    };
    flows.iter().map(record).collect()
}

/// From the EtherType on. Checksums are 0, since neither filter reads them.
fn headers(flow: &Header, length: u16) -> Vec<u8> {
    let [source, destination] = [flow.source, flow.destination].map(u128::to_be_bytes);
    let payload = (length - if flow.family == Family::V4 { 20 } else { 40 }).to_be_bytes();
    let ip: &[&[u8]] = match flow.family {
        Family::V4 => &[
            &[0x08, 0x00, 0x45, 0],
            &length.to_be_bytes(),
            &[0, 0, 0, 0, 64, flow.protocol, 0, 0],
            &source[12..],
            &destination[12..],
        ],
        Family::V6 => &[&[0x86, 0xdd, 0x60, 0, 0, 0], &payload, &[flow.protocol, 64], &source, &destination],
    };
    let ports = [flow.source_port, flow.destination_port].map(u16::to_be_bytes);
    let syn = [0, 0, 0, 1, 0, 0, 0, 0, 0x50, 0x02, 0xff, 0xff, 0, 0, 0, 0];
    let rest = if flow.protocol == protocol::TCP { &syn[..] } else { &[payload[0], payload[1], 0, 0] };
    [&ip.concat(), ports.as_flattened(), rest].concat()
}
