//! Where the parts of an IP packet lie. Unlike a frame on the wire, a packet that ICMP quotes may end anywhere.

use ixward_packet::{Family, Fragment, MAX_EXTENSION_HEADERS};

/// IPv6's extension headers that another header follows.
const ROUTING: u8 = 43;
const FRAGMENT: u8 = 44;
const AUTHENTICATION: u8 = 51;
const EXTENSIONS: [u8; 6] = [0, ROUTING, FRAGMENT, AUTHENTICATION, 60, 140];

/// IPv4's options (RFC 791, section 3.1).
const END_OF_OPTIONS: u8 = 0;
const NO_OPERATION: u8 = 1;
const SOURCE_ROUTES: [u8; 2] = [131, 137];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Inbound,
    Outbound,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Inbound => Self::Outbound,
            Self::Outbound => Self::Inbound,
        }
    }

    /// A source and a destination, as the remote end and the local one.
    pub fn ends<T>(self, source: T, destination: T) -> (T, T) {
        match self {
            Self::Inbound => (source, destination),
            Self::Outbound => (destination, source),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub direction: Direction,
    pub family: Family,
    pub remote: u128,
    pub local: u128,
    /// The protocol after any extension headers.
    pub protocol: u8,
    /// Where its header starts, which may be beyond the bytes at hand.
    pub transport: usize,
    /// As the IP header gives it.
    pub length: usize,
    pub fragment: Fragment,
    pub fragment_id: u32,
    /// The destination is a waypoint, so it is no part of the pseudo-header (RFC 8200, section 8.1).
    pub source_routed: bool,
}

pub fn at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

impl Layout {
    pub fn of(ip: &[u8], direction: Direction) -> Option<Self> {
        match ip.first()? >> 4 {
            4 => Self::ipv4(ip, direction),
            6 => Self::ipv6(ip, direction),
            _ => None,
        }
    }

    fn ipv4(ip: &[u8], direction: Direction) -> Option<Self> {
        let word = |offset| at(ip, offset).map(u16::from_be_bytes);
        let address = |offset| at(ip, offset).map(u32::from_be_bytes).map(u128::from);
        let (remote, local) = direction.ends(address(12)?, address(16)?);
        let transport = usize::from(ip[0] & 0xf) * 4;
        (transport >= 20).then_some(Self {
            direction,
            family: Family::V4,
            remote,
            local,
            protocol: ip[9],
            transport,
            length: word(2)?.into(),
            fragment: place(word(6)? & 0x1fff, word(6)? & 0x2000 != 0),
            fragment_id: word(4)?.into(),
            source_routed: ip.get(20..transport).is_some_and(has_waypoints),
        })
    }

    fn ipv6(ip: &[u8], direction: Direction) -> Option<Self> {
        let (remote, local) = direction.ends(u128::from_be_bytes(at(ip, 8)?), u128::from_be_bytes(at(ip, 24)?));
        let mut layout = Self {
            direction,
            family: Family::V6,
            remote,
            local,
            protocol: ip[6],
            transport: 40,
            length: 40 + usize::from(u16::from_be_bytes(at(ip, 4)?)),
            fragment: Fragment::None,
            fragment_id: 0,
            source_routed: false,
        };
        for _ in 0..=MAX_EXTENSION_HEADERS {
            if layout.fragment == Fragment::Later || !EXTENSIONS.contains(&layout.protocol) {
                return Some(layout);
            }
            let [next, length, high, low, id @ ..] = at::<8>(ip, layout.transport)?;
            layout.source_routed |= layout.protocol == ROUTING && low > 0;
            layout.transport += match layout.protocol {
                FRAGMENT => {
                    layout.fragment = place(u16::from_be_bytes([high, low]) >> 3, low & 1 != 0);
                    layout.fragment_id = u32::from_be_bytes(id);
                    8
                }
                AUTHENTICATION => (usize::from(length) + 2) * 4,
                _ => (usize::from(length) + 1) * 8,
            };
            layout.protocol = next;
        }
        None
    }

    pub fn is_icmp(&self) -> bool {
        self.protocol == self.family.icmp()
    }
}

fn place(offset: u16, more: bool) -> Fragment {
    match (offset, more) {
        (0, false) => Fragment::None,
        (0, true) => Fragment::First,
        _ => Fragment::Later,
    }
}

fn has_waypoints(mut options: &[u8]) -> bool {
    loop {
        let skipped = match *options {
            [NO_OPERATION, ..] => 1,
            [kind, length, pointer, ..] if SOURCE_ROUTES.contains(&kind) => return pointer <= length,
            [kind, length, ..] if kind != END_OF_OPTIONS && length >= 2 => length.into(),
            _ => return false,
        };
        options = options.get(skipped..).unwrap_or_default();
    }
}
