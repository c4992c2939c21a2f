//! From a frame's bytes to its [`Header`]. Only the outermost IP packet is read, never one that it carries or quotes.

use std::ops::Range;

use crate::{Family, Fragment, Header, protocol};

/// The most VLAN tags in a frame.
pub const MAX_VLAN_TAGS: usize = 4;
/// The most IPv6 extension headers in a packet. RFC 8200, section 4.1, gives a sender use for six.
pub const MAX_EXTENSION_HEADERS: usize = 8;

pub(crate) const IPV4: u16 = 0x0800;
pub(crate) const IPV6: u16 = 0x86dd;
const VLAN_TAGS: [u16; 3] = [0x8100, 0x88a8, 0x9100];

const HOP_BY_HOP: u8 = 0;
const ROUTING: u8 = 43;
const FRAGMENT: u8 = 44;
const AUTHENTICATION: u8 = 51;
const DESTINATION_OPTIONS: u8 = 60;
const SHIM6: u8 = 140;

/// The least header of TCP and of UDP, and 0 for another protocol. To look it up costs no mispredicted branch.
pub(crate) static PORT_HEADERS: [u8; 256] = {
    let mut least = [0; 256];
    least[protocol::TCP as usize] = 20;
    least[protocol::UDP as usize] = 8;
    least
};

/// A frame that holds an IP packet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// What rules match.
    pub header: Header,
    /// The IP packet in the frame, without Ethernet padding.
    pub ip: Range<usize>,
}

/// Why a frame has no [`Header`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unparsed {
    /// It holds something else, such as ARP.
    #[error("not IP")]
    NotIp,
    /// It could slip past a rule, so it is dropped and counted.
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

/// What is wrong with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Malformed {
    /// The frame ends before its link header, IP header or IP packet does.
    #[error("shorter than its headers say")]
    Truncated,
    /// More than [`MAX_VLAN_TAGS`].
    #[error("more than {MAX_VLAN_TAGS} VLAN tags")]
    TooManyTags,
    /// A wrong version, or lengths that contradict each other.
    #[error("invalid IP header")]
    IpHeader,
    /// The packet ends within an extension header or the transport header (RFC 7112; RFC 1858, section 3).
    #[error("incomplete header chain")]
    IncompleteChain,
    /// More than [`MAX_EXTENSION_HEADERS`], or a fragment within a fragment.
    #[error("more than {MAX_EXTENSION_HEADERS} extension headers, or two fragment headers")]
    LongChain,
    /// Reassembly would overwrite the TCP flags that were judged (RFC 1858, section 4).
    #[error("TCP fragment at offset 1")]
    TcpOffsetOne,
}

/// Reads a whole Ethernet frame. Checksums are not checked.
#[inline]
pub fn parse(frame: &[u8]) -> Result<Packet, Unparsed> {
    ethernet(&Whole(frame))
}

/// A frame, of which a capture may have kept only the start.
pub(crate) trait Bytes {
    type Error: From<Unparsed>;
    /// Whether an IP length of 0 means the rest of the frame, as it does before segmentation offload.
    const OFFLOADED: bool;

    /// The length on the wire.
    fn length(&self) -> usize;

    fn at<const N: usize>(&self, offset: usize) -> Result<&[u8; N], Self::Error>;
}

struct Whole<'a>(&'a [u8]);

impl Bytes for Whole<'_> {
    type Error = Unparsed;
    const OFFLOADED: bool = false;

    #[inline]
    fn length(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn at<const N: usize>(&self, offset: usize) -> Result<&[u8; N], Unparsed> {
        self.0.get(offset..).and_then(<[u8]>::first_chunk).ok_or(Malformed::Truncated.into())
    }
}

#[inline]
fn require(holds: bool, otherwise: Malformed) -> Result<(), Unparsed> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

#[inline]
pub(crate) fn ethernet<B: Bytes>(frame: &B) -> Result<Packet, B::Error> {
    network(frame, u16::from_be_bytes(*frame.at(12)?), 14)
}

/// Reads what follows a link header.
#[inline]
pub(crate) fn network<B: Bytes>(frame: &B, mut ether_type: u16, mut start: usize) -> Result<Packet, B::Error> {
    for _ in 0..=MAX_VLAN_TAGS {
        match ether_type {
            IPV4 => return ipv4(frame, start),
            IPV6 => return ipv6(frame, start),
            _ if VLAN_TAGS.contains(&ether_type) => ether_type = u16::from_be_bytes(*frame.at(start + 2)?),
            _ => return Err(Unparsed::NotIp.into()),
        }
        start += 4;
    }
    Err(Unparsed::from(Malformed::TooManyTags).into())
}

#[inline]
fn ipv4<B: Bytes>(frame: &B, start: usize) -> Result<Packet, B::Error> {
    let ip: &[u8; 20] = frame.at(start)?;
    let word = |at: usize| u16::from_be_bytes([ip[at], ip[at + 1]]);
    let header_length = usize::from(ip[0] & 0xf) * 4;
    let length = if B::OFFLOADED && word(2) == 0 { frame.length() - start } else { word(2).into() };
    require(ip[0] >> 4 == 4 && header_length >= 20 && length >= header_length, Malformed::IpHeader)?;
    let mut header = Header {
        source: u32::from_be_bytes([ip[12], ip[13], ip[14], ip[15]]).into(),
        destination: u32::from_be_bytes([ip[16], ip[17], ip[18], ip[19]]).into(),
        protocol: ip[9],
        dscp: ip[1] >> 2,
        ..Header::default()
    };
    require(start + length <= frame.length(), Malformed::Truncated)?;
    place(&mut header, word(6) & 0x1fff, word(6) & 0x2000 != 0, word(4).into())?;
    transport(frame, header, start + header_length, start..start + length)
}

#[inline]
fn ipv6<B: Bytes>(frame: &B, start: usize) -> Result<Packet, B::Error> {
    let [first, second, _, _, length @ .., next, _] = *frame.at::<8>(start)?;
    require(first >> 4 == 6, Malformed::IpHeader)?;
    let mut header = Header {
        family: Family::V6,
        source: u128::from_be_bytes(*frame.at(start + 8)?),
        destination: u128::from_be_bytes(*frame.at(start + 24)?),
        protocol: next,
        dscp: (first << 2 | second >> 6) & 0x3f,
        ..Header::default()
    };
    let end = match u16::from_be_bytes(length) {
        0 if B::OFFLOADED && matches!(next, HOP_BY_HOP | protocol::TCP | protocol::UDP) => frame.length(),
        payload => start + 40 + usize::from(payload),
    };
    require(end <= frame.length(), Malformed::Truncated)?;
    let mut offset = start + 40;
    let mut headers = 0;
    while header.fragment != Fragment::Later && is_extension(header.protocol) {
        headers += 1;
        require(headers <= MAX_EXTENSION_HEADERS, Malformed::LongChain)?;
        require(offset + 8 <= end, Malformed::IncompleteChain)?;
        let [next, length, high, low, id @ ..] = *frame.at::<8>(offset)?;
        offset += match std::mem::replace(&mut header.protocol, next) {
            FRAGMENT => {
                require(header.fragment == Fragment::None, Malformed::LongChain)?;
                place(&mut header, u16::from_be_bytes([high, low]) >> 3, low & 1 != 0, u32::from_be_bytes(id))?;
                8
            }
            // RFC 4302, section 2.2.
            AUTHENTICATION => (usize::from(length) + 2) * 4,
            _ => (usize::from(length) + 1) * 8,
        };
        require(offset <= end, Malformed::IncompleteChain)?;
    }
    transport(frame, header, offset, start..end)
}

/// ESP, mobility and HIP are extension headers too, but nothing readable follows them.
#[inline]
fn is_extension(protocol: u8) -> bool {
    matches!(protocol, HOP_BY_HOP | ROUTING | FRAGMENT | AUTHENTICATION | DESTINATION_OPTIONS | SHIM6)
}

#[inline]
fn place(header: &mut Header, offset: u16, more: bool, id: u32) -> Result<(), Unparsed> {
    if offset != 0 || more {
        header.fragment = if offset == 0 { Fragment::First } else { Fragment::Later };
        header.fragment_id = id;
    }
    require(offset != 1 || header.protocol != protocol::TCP, Malformed::TcpOffsetOne)
}

#[inline]
fn transport<B: Bytes>(frame: &B, mut header: Header, offset: usize, ip: Range<usize>) -> Result<Packet, B::Error> {
    header.length = ip.len().try_into().unwrap_or(u16::MAX);
    let has = |length: usize| require(offset + length <= ip.end, Malformed::IncompleteChain);
    if header.fragment == Fragment::Later {
        return Ok(Packet { header, ip });
    }
    if let least @ 1.. = PORT_HEADERS[usize::from(header.protocol)] {
        let is_tcp = header.protocol == protocol::TCP;
        has(least.into())?;
        let ports = u32::from_be_bytes(*frame.at(offset)?);
        (header.source_port, header.destination_port) = ((ports >> 16) as u16, ports as u16);
        // UDP reads a byte too and discards it, so that a mix of the two costs no mispredicted branch.
        let [flags] = *frame.at(offset + 13 * usize::from(is_tcp))?;
        header.tcp_flags = flags * u8::from(is_tcp);
    } else if header.protocol == header.family.icmp() {
        has(4)?;
        let [kind, code] = *frame.at(offset)?;
        (header.source_port, header.destination_port) = (kind.into(), code.into());
    }
    Ok(Packet { header, ip })
}
