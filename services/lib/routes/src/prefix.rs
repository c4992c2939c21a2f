//! A prefix as the protocol carries it: its length in one byte, then the whole address.

use std::net::IpAddr;

use ipnet::IpNet;
use smallvec::{SmallVec, smallvec};

pub(crate) fn encode(prefix: &IpNet) -> SmallVec<[u8; 17]> {
    let mut bytes = smallvec![prefix.prefix_len()];
    match prefix.addr() {
        IpAddr::V4(address) => bytes.extend(address.octets()),
        IpAddr::V6(address) => bytes.extend(address.octets()),
    }
    bytes
}

/// Refuses host bits, so that each prefix has one spelling.
pub(crate) fn decode(bytes: &[u8]) -> Option<IpNet> {
    let (&length, address) = bytes.split_first()?;
    let address = match address.len() {
        4 => IpAddr::from(<[u8; 4]>::try_from(address).ok()?),
        _ => IpAddr::from(<[u8; 16]>::try_from(address).ok()?),
    };
    IpNet::new(address, length).ok().filter(|prefix| *prefix == prefix.trunc())
}
