//! A packet's header as the bits that masks select from.

use std::ops::{BitAnd, BitOr, BitXor};

use ixward_packet::{Family, Header};
use serde::{Deserialize, Serialize};

/// Three AES blocks. A mask costs the first, and each other one in which it has a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bits(pub(crate) [u128; 3]);

/// A part of [`Bits`]. Each holds the [`Header`] field of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the fields are those of a header")]
pub enum Field {
    Source,
    Destination,
    Protocol,
    SourcePort,
    DestinationPort,
    Length,
    Dscp,
    TcpFlags,
    Fragment,
}

impl Field {
    /// Every field.
    pub const ALL: [Self; 9] = [
        Self::Source,
        Self::Destination,
        Self::Protocol,
        Self::SourcePort,
        Self::DestinationPort,
        Self::Length,
        Self::Dscp,
        Self::TcpFlags,
        Self::Fragment,
    ];

    /// As in a rule file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Destination => "destination",
            Self::Protocol => "protocol",
            Self::SourcePort => "source-port",
            Self::DestinationPort => "destination-port",
            Self::Length => "length",
            Self::Dscp => "dscp",
            Self::TcpFlags => "tcp-flags",
            Self::Fragment => "fragment",
        }
    }

    /// Its number of bits.
    pub fn width(self, family: Family) -> u32 {
        self.place(family).2
    }

    /// The word, the shift and the width. All of IPv4 but the length fits the first word.
    #[inline(always)]
    fn place(self, family: Family) -> (usize, u32, u32) {
        match (self, family) {
            (Self::SourcePort, _) => (0, 0, 16),
            (Self::DestinationPort, _) => (0, 16, 16),
            (Self::Protocol, _) => (0, 32, 8),
            (Self::TcpFlags, _) => (0, 40, 8),
            (Self::Dscp, _) => (0, 48, 6),
            (Self::Fragment, _) => (0, 54, 2),
            (Self::Source, Family::V4) => (0, 64, 32),
            (Self::Destination, Family::V4) => (0, 96, 32),
            (Self::Length, Family::V4) => (1, 0, 16),
            (Self::Length, Family::V6) => (0, 64, 16),
            (Self::Source, Family::V6) => (1, 0, 128),
            (Self::Destination, Family::V6) => (2, 0, 128),
        }
    }
}

impl Bits {
    /// All of a packet's fields.
    #[inline]
    pub fn of(header: &Header) -> Self {
        let fill = |family| {
            Self::default()
                .with(family, Field::Source, header.source)
                .with(family, Field::Destination, header.destination)
                .with(family, Field::Protocol, header.protocol.into())
                .with(family, Field::SourcePort, header.source_port.into())
                .with(family, Field::DestinationPort, header.destination_port.into())
                .with(family, Field::Length, header.length.into())
                .with(family, Field::Dscp, header.dscp.into())
                .with(family, Field::TcpFlags, header.tcp_flags.into())
                .with(family, Field::Fragment, header.fragment as u128)
        };
        match header.family {
            Family::V4 => fill(Family::V4),
            Family::V6 => fill(Family::V6),
        }
    }

    /// With a field replaced by as many of the low bits of `value` as it has.
    #[inline(always)]
    #[must_use]
    pub fn with(mut self, family: Family, field: Field, value: u128) -> Self {
        let (word, shift, width) = field.place(family);
        let ones = u128::MAX >> (128 - width);
        self.0[word] = self.0[word] & !(ones << shift) | (value & ones) << shift;
        self
    }

    /// How many bits are set.
    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Every choice of the bits that are set.
    pub fn subsets(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(Some(Self::default()), move |&(mut subset)| {
            // Counting, with the carry passed over the bits that are not set.
            let is_new = subset.0.iter_mut().zip(self.0).any(|(word, all)| {
                *word = word.wrapping_sub(all) & all;
                *word != 0
            });
            is_new.then_some(subset)
        })
    }

    /// A field's value.
    pub fn get(self, family: Family, field: Field) -> u128 {
        let (word, shift, width) = field.place(family);
        self.0[word] >> shift & u128::MAX >> (128 - width)
    }
}

impl BitAnd for Bits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self([0, 1, 2].map(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Bits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self([0, 1, 2].map(|word| self.0[word] | other.0[word]))
    }
}

impl BitXor for Bits {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self([0, 1, 2].map(|word| self.0[word] ^ other.0[word]))
    }
}
