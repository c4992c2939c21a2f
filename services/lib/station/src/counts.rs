//! A port's counters.

use std::ops::Add;

/// What became of a port's frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PortCounts {
    /// They came in.
    pub received: u64,
    /// They went out.
    pub sent: u64,
    /// They came in, and could not be read.
    pub malformed: u64,
    /// They came in, and were for another MAC or VLAN, or of no use.
    pub ignored: u64,
    /// Their next hop did not answer, or too many waited for it.
    pub unresolved: u64,
    /// They exceeded the MTU.
    pub too_long: u64,
    /// The port had no room to send them.
    pub unsent: u64,
    /// The device dropped them because a receive queue was full.
    pub missed: u64,
}

impl Add for PortCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            received: self.received + other.received,
            sent: self.sent + other.sent,
            malformed: self.malformed + other.malformed,
            ignored: self.ignored + other.ignored,
            unresolved: self.unresolved + other.unresolved,
            too_long: self.too_long + other.too_long,
            unsent: self.unsent + other.unsent,
            missed: self.missed + other.missed,
        }
    }
}
