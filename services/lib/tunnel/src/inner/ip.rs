//! The IP header of an inner packet. IPv6 extension headers are payload here: they cost ports and offloads, no more.

use std::net::IpAddr;

use ixward_esp::next_header;

use super::checksum::{fold, sum};
use super::{TCP, UDP, set_word, word};

pub const DONT_FRAGMENT: u16 = 0x4000;
pub const MORE_FRAGMENTS: u16 = 0x2000;
pub const OFFSET: u16 = 0x1fff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ip {
    pub source: IpAddr,
    pub destination: IpAddr,
    /// None for an IPv4 fragment. Every IPv6 fragment has 44.
    pub protocol: Option<u8>,
    /// Both ports of TCP or UDP, and otherwise 0.
    pub ports: u32,
    pub header: usize,
    pub length: usize,
    pub may_fragment: bool,
}

impl Ip {
    /// Bytes after the packet's end are ignored.
    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut ip = match bytes.first()? >> 4 {
            4 => {
                let fixed: &[u8; 20] = bytes.first_chunk()?;
                Self {
                    source: IpAddr::from(*fixed[12..].first_chunk::<4>()?),
                    destination: IpAddr::from(*fixed[16..].first_chunk::<4>()?),
                    protocol: (word(fixed, 6) & (MORE_FRAGMENTS | OFFSET) == 0).then_some(fixed[9]),
                    ports: 0,
                    header: usize::from(fixed[0] & 0xf) * 4,
                    length: word(fixed, 2).into(),
                    may_fragment: word(fixed, 6) & DONT_FRAGMENT == 0,
                }
            }
            6 => {
                let fixed: &[u8; 40] = bytes.first_chunk()?;
                Self {
                    source: IpAddr::from(*fixed[8..].first_chunk::<16>()?),
                    destination: IpAddr::from(*fixed[24..].first_chunk::<16>()?),
                    protocol: Some(fixed[6]),
                    ports: 0,
                    header: 40,
                    length: 40 + usize::from(word(fixed, 4)),
                    may_fragment: false,
                }
            }
            _ => return None,
        };
        let payload = bytes.get(ip.header..ip.length).filter(|_| ip.header >= 20)?;
        if let (Some(TCP | UDP), Some(&ports)) = (ip.protocol, payload.first_chunk()) {
            ip.ports = u32::from_be_bytes(ports);
        }
        Some(ip)
    }

    pub fn is_v4(&self) -> bool {
        self.source.is_ipv4()
    }

    pub fn next_header(&self) -> u8 {
        if self.is_v4() { next_header::IPV4 } else { next_header::IPV6 }
    }

    /// What decides its path. All fragments of a datagram have the same.
    #[inline]
    pub fn flow(&self) -> (IpAddr, IpAddr, Option<u8>, u32) {
        (self.source, self.destination, self.protocol, self.ports)
    }

    /// The sum of the pseudo-header without its length.
    #[inline]
    pub fn pseudo_header(&self, packet: &[u8], protocol: u8) -> u64 {
        sum(if self.is_v4() { &packet[12..20] } else { &packet[8..40] }) + u64::from(protocol)
    }

    /// Writes a new length into a copy of this header, and mends its checksum.
    #[inline]
    pub fn set_length(&self, packet: &mut [u8], length: usize) {
        if self.is_v4() {
            set_word(packet, 2, length as u16);
            set_word(packet, 10, 0);
            set_word(packet, 10, !fold(sum(&packet[..self.header])));
        } else {
            set_word(packet, 4, (length - self.header) as u16);
        }
    }
}
