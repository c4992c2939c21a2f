//! Choosing from a pool by rendezvous hashing: a flow moves only if its address leaves, or to one that joins.

use std::net::IpAddr;

use ixward_packet::{Family, Fragment};
use siphasher::sip::SipHasher13;

use crate::{flow::Flow, layout::Layout};

/// The address for a packet of no known connection. With no pool, it is the one that the packet has.
pub fn pick(pool: &[IpAddr], layout: &Layout, flow: Option<&Flow>, hasher: &SipHasher13) -> u128 {
    let mut addresses = pool.iter().map(|&address| Family::split(address).1);
    if pool.len() < 2 {
        return addresses.next().unwrap_or(layout.local);
    }
    // Fragments go by their addresses alone, so that one that overtakes its first goes the same way.
    let hash = match flow {
        Some(flow) if layout.fragment == Fragment::None => flow.hash(hasher),
        _ => hasher.hash([layout.remote.to_be_bytes(), layout.local.to_be_bytes()].as_flattened()),
    };
    addresses.max_by_key(|&address| mix(mix(hash ^ (address >> 64) as u64) ^ address as u64)).unwrap_or(layout.local)
}

pub fn contains(pool: &[IpAddr], address: u128) -> bool {
    pool.binary_search_by_key(&address, |&member| Family::split(member).1).is_ok()
}

/// The finaliser of SplitMix64.
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
