//! A rule, or a part of one, in a form that is compared without a branch.

use std::array;

use ixward_packet::Header;

use crate::key::{self, NUMBERS};

/// A prefix for each address and one range for each number. For IPv4 it is one cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Entry<const A: usize> {
    /// The last two lanes only fill a vector register.
    pub low: [u16; 8],
    pub span: [u16; 8],
    pub addresses: [u64; A],
    pub address_mask: [u64; A],
    pub rule: u32,
    /// The next entry in the same slot, or 0.
    pub next: u32,
    /// Where the [`Lists`] start that a packet must also be in, or 0.
    pub lists: u32,
    pub flags: u8,
    pub flag_mask: u8,
}

impl<const A: usize> Entry<A> {
    #[inline(always)]
    pub fn matches(&self, header: &Header, lists: &Lists) -> bool {
        let numbers = key::numbers(header);
        let excess: [u16; 8] = array::from_fn(|lane| {
            numbers.get(lane).unwrap_or(&0).wrapping_sub(self.low[lane]).saturating_sub(self.span[lane])
        });
        let addresses = key::addresses::<A>(header.source, header.destination);
        let flags = u64::from(header.tcp_flags & self.flag_mask ^ self.flags);
        let wrong =
            (0..A).fold(flags, |wrong, at| wrong | (addresses[at] & self.address_mask[at] ^ self.addresses[at]));
        let within = (wrong == 0) & (excess == [0; 8]);
        if self.lists == 0 { within } else { within && lists.hold(self.lists, header) }
    }
}

/// The sets that were too long to spell out as entries. Each is its field and its length, and then its ranges. A length
/// of 0 ends a rule's sets.
pub struct Lists(Vec<(u16, u16)>);

impl Lists {
    const END: (u16, u16) = (0, 0);

    pub fn new() -> Self {
        Self(vec![Self::END])
    }

    /// Keeps each field's ranges, and returns their place.
    pub fn add<'a>(&mut self, sets: impl Iterator<Item = (usize, &'a [(u16, u16)])>) -> u32 {
        let start = self.0.len();
        for (field, bounds) in sets {
            self.0.push((field as u16, bounds.len() as u16));
            self.0.extend(bounds);
        }
        if self.0.len() == start {
            return 0;
        }
        self.0.push(Self::END);
        start as u32
    }

    #[cold]
    fn hold(&self, start: u32, header: &Header) -> bool {
        let numbers: [u16; NUMBERS] = key::numbers(header);
        let mut rest = &self.0[start as usize..];
        while let [(field, count @ 1..), tail @ ..] = rest {
            let (number, bounds) = (numbers[usize::from(*field)], &tail[..usize::from(*count)]);
            if bounds.get(bounds.partition_point(|range| range.1 < number)).is_none_or(|range| range.0 > number) {
                return false;
            }
            rest = &tail[bounds.len()..];
        }
        true
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
