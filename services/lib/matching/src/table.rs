//! What the member's rules compile to.

use ixward_packet::{Family, Header};
use serde::{Deserialize, Serialize};

use crate::Bits;

/// What one token is made from. The families share tokens, so processors cannot tell them apart by their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mask {
    /// The bits that count in an IPv4 packet.
    pub v4: Bits,
    /// The bits that count in an IPv6 packet.
    pub v6: Bits,
}

impl Mask {
    /// The bits that count in a packet of `family`.
    pub fn of(&self, family: Family) -> Bits {
        match family {
            Family::V4 => self.v4,
            Family::V6 => self.v6,
        }
    }
}

/// The packets of one family that have a value under a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its index in [`Table::masks`].
    pub mask: u16,
    /// The packets' family.
    pub family: Family,
    /// Bits outside the mask do not count.
    pub value: Bits,
    /// What the client is told if this is the first row to match.
    pub verdict: u32,
}

/// Only the member ever holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// At least one. A mask that no row uses is a decoy.
    pub masks: Vec<Mask>,
    /// The first that matches wins.
    pub rows: Vec<Row>,
    /// The verdict if none does.
    pub miss: u32,
}

impl Table {
    /// A packet's verdict, by a scan in clear. This is the definition that the protocol is tested against.
    pub fn verdict(&self, header: &Header) -> u32 {
        let bits = Bits::of(header);
        let matches = |row: &&Row| {
            let mask = self.masks[usize::from(row.mask)].of(row.family);
            row.family == header.family && bits & mask == row.value & mask
        };
        self.rows.iter().find(matches).map_or(self.miss, |row| row.verdict)
    }
}
