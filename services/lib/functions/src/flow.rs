//! What names a packet's connection, and what the packet says of its state.

use ixward_packet::{
    Family, Fragment,
    protocol::{TCP, UDP},
};
use siphasher::sip::SipHasher13;

use crate::layout::{Direction, Layout, at};

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const ACK: u8 = 0x10;

/// The length of an ICMP error before its quote.
pub const ICMP_HEADER: usize = 8;

/// A connection as one side of the client sees it. Packets of both directions have the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flow {
    pub remote: [u8; 16],
    pub local: [u8; 16],
    /// Or an echo's identifier.
    pub remote_port: u16,
    /// For an echo, 1 if the request is outbound, so that a ping opens no way for a ping in return.
    pub local_port: u16,
    pub protocol: u8,
    pub family: Family,
}

impl Flow {
    /// A later fragment has none, nor has ICMP other than an echo. Other protocols have one without ports.
    pub fn of(layout: &Layout, ip: &[u8]) -> Option<Self> {
        let word = |offset| at(ip, layout.transport + offset).map(u16::from_be_bytes);
        let (remote_port, local_port) = match layout.protocol {
            _ if layout.fragment == Fragment::Later => return None,
            TCP | UDP => layout.direction.ends(word(0)?, word(2)?),
            _ if layout.is_icmp() => {
                let is_outbound = layout.direction == Direction::Outbound;
                (word(4)?, u16::from(is_echo_request(layout, ip)? == is_outbound))
            }
            _ => (0, 0),
        };
        let (remote, local) = (layout.remote.to_be_bytes(), layout.local.to_be_bytes());
        Some(Self { remote, local, remote_port, local_port, protocol: layout.protocol, family: layout.family })
    }

    pub fn local(&self) -> u128 {
        u128::from_be_bytes(self.local)
    }

    pub fn has_ports(&self) -> bool {
        matches!(self.protocol, TCP | UDP)
    }

    pub fn is_echo(&self) -> bool {
        self.protocol == self.family.icmp()
    }

    pub fn hash(&self, hasher: &SipHasher13) -> u64 {
        let mut bytes = [0; 37];
        bytes[..16].copy_from_slice(&self.remote);
        bytes[16..32].copy_from_slice(&self.local);
        bytes[32..34].copy_from_slice(&self.remote_port.to_be_bytes());
        bytes[34..36].copy_from_slice(&self.local_port.to_be_bytes());
        bytes[36] = self.protocol;
        hasher.hash(&bytes)
    }
}

/// Nothing if it is no echo at all.
fn is_echo_request(layout: &Layout, ip: &[u8]) -> Option<bool> {
    match (layout.family, ip.get(layout.transport)?) {
        (Family::V4, 8) | (Family::V6, 128) => Some(true),
        (Family::V4, 0) | (Family::V6, 129) => Some(false),
        _ => None,
    }
}

/// The packet that an ICMP error quotes, which went the other way. A redirect is no such error.
pub fn quote<'a>(layout: &Layout, ip: &'a [u8]) -> Option<(Layout, &'a [u8])> {
    let has_icmp_header = layout.is_icmp() && layout.fragment != Fragment::Later;
    let kind = ip.get(layout.transport).filter(|_| has_icmp_header)?;
    let is_error = matches!((layout.family, kind), (Family::V4, 3 | 11 | 12) | (Family::V6, 1..=4));
    let quote = ip.get(layout.transport + ICMP_HEADER..).filter(|_| is_error)?;
    Some((Layout::of(quote, layout.direction.reversed())?, quote))
}

/// The same, with its flow.
pub fn quoted(layout: &Layout, ip: &[u8]) -> Option<(Layout, Flow)> {
    let (inner, quote) = quote(layout, ip)?;
    // An error goes to the sender of what it quotes.
    let is_to_sender = match layout.direction {
        Direction::Inbound => inner.local == layout.local,
        Direction::Outbound => inner.remote == layout.remote,
    };
    Flow::of(&inner, quote).filter(|_| is_to_sender && inner.family == layout.family).map(|flow| (inner, flow))
}

/// What a packet of a [`Flow`] says of its connection.
#[derive(Clone, Copy)]
pub enum Signal {
    Segment {
        flags: u8,
        sequence: u32,
        /// What an acknowledgement of this segment would hold.
        end: u32,
        acknowledged: u32,
    },
    Datagram,
    EchoReply,
}

impl Signal {
    pub fn of(layout: &Layout, ip: &[u8]) -> Self {
        let segment = || {
            let number = |offset| at(ip, layout.transport + offset).map(u32::from_be_bytes);
            let (sequence, acknowledged, [words, flags]) = (number(4)?, number(8)?, at(ip, layout.transport + 12)?);
            let data = layout.length.saturating_sub(layout.transport + usize::from(words >> 4) * 4);
            let end = sequence.wrapping_add(data as u32 + (flags & (SYN | FIN)).count_ones());
            Some(Self::Segment { flags, sequence, end, acknowledged })
        };
        match layout.protocol {
            TCP => segment().unwrap_or(Self::Datagram),
            _ if layout.is_icmp() && is_echo_request(layout, ip) == Some(false) => Self::EchoReply,
            _ => Self::Datagram,
        }
    }

    /// Whether it asks for a new TCP connection.
    pub fn is_syn(self) -> bool {
        matches!(self, Self::Segment { flags, .. } if flags & (SYN | ACK | RST) == SYN)
    }

    /// Whether a connection may be learnt from it. TCP is picked up in mid-stream, so that it survives a restart, but
    /// never from an answer, which a flood could draw.
    pub fn opens(self) -> bool {
        match self {
            Self::Segment { flags, .. } => self.is_syn() || flags & (SYN | ACK | RST) == ACK,
            Self::Datagram => true,
            Self::EchoReply => false,
        }
    }
}
