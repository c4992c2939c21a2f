//! A captured frame, and the link headers that it may have.

use std::time::Duration;

use crate::{
    Malformed, Packet, Unparsed,
    parse::{Bytes, IPV4, IPV6, ethernet, network},
};

pub(super) const ETHERNET: u32 = 1;

/// One record of a capture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Since 1970.
    pub time: Duration,
    /// The link type, as in [`Format`](super::Format).
    pub link: u32,
    /// The length on the wire, of which a snap length may have kept only the start.
    pub length: u32,
    /// What was kept.
    pub bytes: Vec<u8>,
}

impl Default for Frame {
    fn default() -> Self {
        Self { time: Duration::ZERO, link: ETHERNET, length: 0, bytes: Vec::new() }
    }
}

/// Why a captured frame has no header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It had none on the wire either.
    #[error(transparent)]
    Unparsed(#[from] Unparsed),
    /// The capture lacks a field that rules match.
    #[error("the capture's snap length cut its headers off")]
    Snapped,
}

impl Frame {
    /// Reads the frame as [`parse`](crate::parse) would have on the wire, but that an IP length of 0 is put down to
    /// segmentation offload. [`Packet::ip`] reaches beyond `bytes` if the snap length cut the packet.
    pub fn parse(&self) -> Result<Packet, Unreadable> {
        match Link::numbered(self.link).ok_or(Unparsed::NotIp)? {
            Link::Ethernet => ethernet(self),
            Link::Cooked => network(self, u16::from_be_bytes(*self.at(14)?), 16),
            Link::Cooked2 => network(self, u16::from_be_bytes(*self.at(0)?), 20),
            Link::Raw => network(self, if self.at::<1>(0)?[0] >> 4 == 6 { IPV6 } else { IPV4 }, 0),
            // The address family is in the capturing host's byte order, and each system has its own for IPv6.
            Link::Loopback => match self.at(0)? {
                [2, 0, 0, 0] | [0, 0, 0, 2] => network(self, IPV4, 4),
                [24 | 28 | 30, 0, 0, 0] | [0, 0, 0, 24 | 28 | 30] => network(self, IPV6, 4),
                _ => Err(Unparsed::NotIp.into()),
            },
        }
    }
}

impl Bytes for Frame {
    type Error = Unreadable;
    const OFFLOADED: bool = true;

    fn length(&self) -> usize {
        self.bytes.len().max(self.length as usize)
    }

    fn at<const N: usize>(&self, offset: usize) -> Result<&[u8; N], Unreadable> {
        let missing =
            if offset + N <= self.length() { Unreadable::Snapped } else { Unparsed::from(Malformed::Truncated).into() };
        self.bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or(missing)
    }
}

pub(super) enum Link {
    Ethernet,
    Cooked,
    Cooked2,
    Raw,
    Loopback,
}

impl Link {
    pub(super) fn numbered(number: u32) -> Option<Self> {
        // The upper half says whether frames end in a check sequence, which reads as padding.
        match number & 0xffff {
            ETHERNET => Some(Self::Ethernet),
            113 => Some(Self::Cooked),
            276 => Some(Self::Cooked2),
            12 | 14 | 101 | 228 | 229 => Some(Self::Raw),
            0 | 108 => Some(Self::Loopback),
            _ => None,
        }
    }
}
