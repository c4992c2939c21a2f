//! A host on one queue of a port. A [`Host`] makes every decision, and does no I/O and reads no clock. A [`Station`]
//! puts one on a queue.

mod announcements;
mod counts;
mod host;
mod neighbours;
mod outbox;
pub mod resolution;
mod station;
mod udp;

use std::net::IpAddr;

pub use announcements::Announcements;
pub use counts::PortCounts;
pub use host::{Host, Interface, Sorted};
pub use station::Station;
pub use udp::Flow;

/// An Ethernet address.
pub type Mac = [u8; 6];

/// The EtherType of IPv4.
pub const IPV4: [u8; 2] = [0x08, 0x00];
/// The EtherType of IPv6.
pub const IPV6: [u8; 2] = [0x86, 0xdd];
const VLAN: [u8; 2] = [0x81, 0x00];

/// A neighbour. One address on two VLANs is two neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// Its address.
    pub address: IpAddr,
    /// The tag of its frames.
    pub vlan: Option<u16>,
}

#[inline]
fn at<const N: usize>(frame: &[u8], offset: usize) -> Option<[u8; N]> {
    frame.get(offset..)?.first_chunk().copied()
}

/// With the pseudo-header of RFC 8200, section 8.1.
fn checksum(source: [u8; 16], destination: [u8; 16], protocol: u8, message: &[&[u8]]) -> [u8; 2] {
    let length = message.iter().map(|part| part.len() as u32).sum::<u32>().to_be_bytes();
    let mut sum = internet_checksum::Checksum::new();
    for part in [&source[..], &destination, &length, &[0, 0, 0, protocol]].iter().chain(message) {
        sum.add_bytes(part);
    }
    sum.checksum()
}
