//! SAs, and how much they may carry.

use ixward_esp::{Key, Opener, Sealer, last_sequence};

use crate::{Direction, Event, PathId, Traffic};

/// One direction's keys and limits.
pub struct Sa {
    /// In host order.
    pub spi: u32,
    /// For AES-GCM with a 16-byte ICV.
    pub key: Key,
    /// Whether sequence numbers have 64 bits.
    pub esn: bool,
    /// When to rekey.
    pub soft: Volume,
    /// When to stop.
    pub hard: Volume,
}

/// A limit, in which 0 means none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    /// Of payload, with its size padding.
    pub bytes: u64,
    /// Messages count too.
    pub packets: u64,
}

pub struct Inbound {
    pub opener: Opener,
    pub wear: Wear,
}

pub struct Outbound {
    pub sealer: Sealer,
    pub wear: Wear,
}

impl Inbound {
    pub fn new(path: PathId, sa: Sa) -> Self {
        Self { wear: Wear::new(path, Direction::Inbound, &sa), opener: Opener::new(sa.key, sa.esn) }
    }
}

impl Outbound {
    pub fn new(path: PathId, sa: Sa) -> Self {
        let wear = Wear::new(path, Direction::Outbound, &sa);
        Self { wear, sealer: Sealer::new(sa.spi, sa.key, sa.esn, rand::random()) }
    }
}

/// An SA's use against its limits.
pub struct Wear {
    path: PathId,
    direction: Direction,
    spi: u32,
    /// The soft limit and the hard one, each with its sequence number.
    limits: [(Volume, u64); 2],
    reached: usize,
    pub carried: Traffic,
}

impl Wear {
    pub fn new(path: PathId, direction: Direction, sa: &Sa) -> Self {
        let endless = |limit| if limit == 0 { u64::MAX } else { limit };
        let hard = Volume { bytes: endless(sa.hard.bytes), packets: endless(sa.hard.packets) };
        let soft = Volume { bytes: endless(sa.soft.bytes), packets: endless(sa.soft.packets) };
        let last = last_sequence(sa.esn);
        // A quarter of 2^32 packets leaves minutes for the rekey at any rate.
        let limits = [(soft, last / 4 * 3), (hard, last)];
        Self { path, direction, spi: sa.spi, limits, reached: 0, carried: Traffic::default() }
    }

    /// Counts a packet, and reports a limit that it is the first to reach.
    #[inline]
    pub fn count(&mut self, length: usize, sequence: u64) -> Option<Event> {
        self.carried.count(length);
        let Traffic { bytes, packets } = self.carried;
        let is_reached =
            |(volume, last): &(Volume, u64)| bytes >= volume.bytes || packets >= volume.packets || sequence >= *last;
        self.reached += 1 + self.limits[self.reached..].iter().rposition(is_reached)?;
        Some(Event::Worn { path: self.path, direction: self.direction, spi: self.spi, hard: self.is_spent() })
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.reached == self.limits.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_sa_without_extended_numbers_wears_out_before_they_wrap() {
        for (esn, expected) in [(false, [None, Some(false), None, Some(true)]), (true, [None; 4])] {
            let key = Key::new(&[0; 20]).expect("a key");
            let sa = Sa { spi: 256, key, esn, soft: Volume::default(), hard: Volume::default() };
            let mut wear = Wear::new(0, Direction::Outbound, &sa);
            let events = [1 << 31, 3 << 30, 7 << 29, u32::MAX].map(|number| wear.count(1, number.into()));
            assert_eq!(events.map(|event| Some(matches!(event?, Event::Worn { hard: true, .. }))), expected);
        }
    }
}
