//! A fingerprint for each path that has been sent. Each family has a map of its own, so an IPv4 entry is 16 bytes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Bound::{Excluded, Unbounded};

use ipnet::IpNet;

use crate::Family;

#[derive(Default)]
pub struct Sent {
    ipv4: Paths<4>,
    ipv6: Paths<16>,
}

impl Sent {
    pub fn len(&self) -> usize {
        self.ipv4.0.len() + self.ipv6.0.len()
    }

    /// The identifier and fingerprint of each of a prefix's paths, by identifier.
    pub fn paths(&self, prefix: IpNet) -> Vec<(u16, u64)> {
        match prefix {
            IpNet::V4(prefix) => self.ipv4.of(prefix.addr().octets(), prefix.prefix_len()),
            IpNet::V6(prefix) => self.ipv6.of(prefix.addr().octets(), prefix.prefix_len()),
        }
    }

    pub fn set(&mut self, prefix: IpNet, id: u16, print: Option<u64>) {
        match prefix {
            IpNet::V4(prefix) => self.ipv4.set((prefix.addr().octets(), prefix.prefix_len(), id), print),
            IpNet::V6(prefix) => self.ipv6.set((prefix.addr().octets(), prefix.prefix_len(), id), print),
        }
    }

    /// The prefix that follows `last`, or else the family's first.
    pub fn prefix_after(&self, family: Family, last: Option<IpNet>) -> Option<IpNet> {
        match (last, family) {
            (Some(IpNet::V4(last)), _) => self.ipv4.after(Some((last.addr().octets(), last.prefix_len()))),
            (Some(IpNet::V6(last)), _) => self.ipv6.after(Some((last.addr().octets(), last.prefix_len()))),
            (None, Family::Ipv4) => self.ipv4.after(None),
            (None, Family::Ipv6) => self.ipv6.after(None),
        }
    }
}

/// By address, prefix length and path identifier.
#[derive(Default)]
struct Paths<const BYTES: usize>(BTreeMap<([u8; BYTES], u8, u16), u64>);

impl<const BYTES: usize> Paths<BYTES>
where
    IpAddr: From<[u8; BYTES]>,
{
    fn of(&self, address: [u8; BYTES], length: u8) -> Vec<(u16, u64)> {
        self.0.range((address, length, 0)..=(address, length, u16::MAX)).map(|(key, print)| (key.2, *print)).collect()
    }

    fn set(&mut self, key: ([u8; BYTES], u8, u16), print: Option<u64>) {
        match print {
            Some(print) => self.0.insert(key, print),
            None => self.0.remove(&key),
        };
    }

    fn after(&self, last: Option<([u8; BYTES], u8)>) -> Option<IpNet> {
        let start = last.map_or(Unbounded, |(address, length)| Excluded((address, length, u16::MAX)));
        let (&(address, length, _), _) = self.0.range((start, Unbounded)).next()?;
        Some(IpNet::new_assert(address.into(), length))
    }
}
