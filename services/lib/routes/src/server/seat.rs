//! One agent's place at a server.

use ixward_directory::{Position, Side};

use crate::limits::MAX_INSTANCES;

const INSTANCE_SHIFT: u32 = 16;

/// A port may run two agents. They share a position in every export vector, and have sessions and routes of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(u32);

impl Seat {
    /// The seats of one port, by instance.
    pub fn all_of(member: Position) -> impl Iterator<Item = Self> {
        (0..MAX_INSTANCES).map(move |instance| Self(instance << INSTANCE_SHIFT | member))
    }

    /// The port's position.
    pub fn position(self) -> Position {
        self.0 & ((1 << INSTANCE_SHIFT) - 1)
    }

    /// Which of the port's agents this is.
    pub fn instance(self) -> u32 {
        self.0 >> INSTANCE_SHIFT
    }

    /// The server that brings both halves of a small batch. It never changes, which keeps those in order.
    pub(super) fn carrier(self) -> Side {
        Side::BOTH[self.position() as usize % 2]
    }

    /// As the servers' notes name it.
    pub(super) fn number(self) -> u32 {
        self.0
    }

    pub(super) fn from_number(number: u32) -> Self {
        Self(number)
    }
}
