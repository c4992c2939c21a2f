//! The headers of UDP datagrams (RFC 768).

use std::{net::IpAddr, ops::Range};

use ixward_packet::{Family, Fragment, Packet, protocol::UDP};

use crate::{Hop, at, checksum};

const HOP_LIMIT: u8 = 64;
const DONT_FRAGMENT: u8 = 0x40;

/// Where a host's datagrams go. [`Interface::flow`](crate::Interface::flow) makes one.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    pub(crate) hop: Hop,
    pub(crate) addresses: Addresses,
    pub(crate) destination_port: u16,
}

/// The source, and the destination.
#[derive(Clone, Copy, Debug)]
pub enum Addresses {
    V4([[u8; 4]; 2]),
    V6([[u8; 16]; 2]),
}

impl Addresses {
    pub fn new(source: IpAddr, destination: IpAddr) -> Option<Self> {
        match (source, destination) {
            (IpAddr::V4(source), IpAddr::V4(destination)) => Some(Self::V4([source.octets(), destination.octets()])),
            (IpAddr::V6(source), IpAddr::V6(destination)) => Some(Self::V6([source.octets(), destination.octets()])),
            _ => None,
        }
    }
}

impl Flow {
    /// Gives `send` the IP packet, in parts. IPv4 has no UDP checksum, since the payload authenticates itself.
    #[inline]
    pub(crate) fn wrap(&self, source_port: u16, payload: &[u8], send: impl FnOnce([&[u8]; 4])) {
        let length = (payload.len() + 8) as u16;
        let mut udp = [source_port, self.destination_port, length, 0].map(u16::to_be_bytes);
        match &self.addresses {
            Addresses::V4(addresses) => {
                let total = length.wrapping_add(20).to_be_bytes();
                let mut ip = [[0x45, 0], total, [0, 0], [DONT_FRAGMENT, 0], [HOP_LIMIT, UDP], [0, 0]];
                let mut sum = internet_checksum::Checksum::new();
                sum.add_bytes(ip.as_flattened());
                sum.add_bytes(addresses.as_flattened());
                ip[5] = sum.checksum();
                send([ip.as_flattened(), addresses.as_flattened(), udp.as_flattened(), payload]);
            }
            Addresses::V6(addresses) => {
                let sum = checksum(addresses[0], addresses[1], UDP, &[udp.as_flattened(), payload]);
                // Zero would mean that there is none, which IPv6 forbids (RFC 8200, section 8.1).
                udp[3] = if sum == [0, 0] { [0xff, 0xff] } else { sum };
                let ip = [[0x60, 0], [0, 0], length.to_be_bytes(), [UDP, HOP_LIMIT]];
                send([ip.as_flattened(), addresses.as_flattened(), udp.as_flattened(), payload]);
            }
        }
    }
}

/// Where a whole datagram's payload is in the frame, if its UDP header follows the IP header.
#[inline]
pub fn payload(frame: &[u8], Packet { header, ip }: &Packet) -> Option<Range<usize>> {
    let udp = match header.family {
        Family::V4 => ip.start + usize::from(frame[ip.start] & 0xf) * 4,
        Family::V6 => (frame[ip.start + 6] == UDP).then_some(ip.start + 40)?,
    };
    let end = udp + usize::from(u16::from_be_bytes(at(frame, udp + 4)?));
    (header.fragment == Fragment::None && (udp + 8..=ip.end).contains(&end)).then_some(udp + 8..end)
}
