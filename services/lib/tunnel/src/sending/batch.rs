//! Datagrams for one path, laid end to end so that the kernel can take many in one call.

use std::ops::Range;

use ixward_esp::{HEADER, packet_length};
use ixward_probing::{Class, Run};

use crate::kernel::wire::{MAX_SEGMENTS, MAX_TRAIN};
use crate::tables::PathEntry;
use crate::{Traffic, Via};

/// One datagram.
#[derive(Clone)]
pub struct Slot {
    pub place: Range<usize>,
    pub length: usize,
    pub padded: usize,
    pub next_header: u8,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub slots: Vec<Slot>,
    /// Set when it is sealed.
    pub spi: u32,
    pub first_sequence: u64,
}

impl Batch {
    pub fn end(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.place.end)
    }

    /// The datagram that would come next, if there is room for it.
    #[inline]
    pub fn next_slot(&self, entry: &PathEntry, length: usize, padded: usize, next_header: u8) -> Option<Slot> {
        let place = self.end()..self.end() + Via::overhead(entry.path.via) + packet_length(padded);
        (place.end <= MAX_TRAIN && self.slots.len() < MAX_SEGMENTS).then_some(Slot {
            place,
            length,
            padded,
            next_header,
        })
    }

    /// Returns the room for its plaintext.
    #[inline]
    pub fn push(&mut self, entry: &PathEntry, slot: Slot) -> &mut [u8] {
        if self.bytes.len() < slot.place.end {
            self.bytes.resize(MAX_TRAIN, 0);
        }
        let datagram = &mut self.bytes[slot.place.clone()];
        if let Some(via) = entry.path.via {
            datagram[..Via::HEADER].copy_from_slice(&via.header());
        }
        let plaintext = &mut datagram[Via::overhead(entry.path.via) + HEADER..][..slot.length];
        self.slots.push(slot);
        plaintext
    }

    /// The slots from `first` on that UDP segmentation can send together: of one size, but for a shorter last.
    pub fn train(&self, first: usize) -> Range<usize> {
        let size = self.slots[first].place.len();
        let end = first + self.slots[first..].iter().take_while(|slot| slot.place.len() == size).count();
        first..end + usize::from(self.slots.get(end).is_some_and(|slot| slot.place.len() < size))
    }

    pub fn bytes_of(&self, slots: Range<usize>) -> &[u8] {
        &self.bytes[self.slots[slots.start].place.start..self.slots[slots.end - 1].place.end]
    }

    /// The inner packets among these slots.
    pub fn traffic(&self, slots: Range<usize>) -> Traffic {
        let mut traffic = Traffic::default();
        self.slots[slots].iter().filter(|slot| !slot.is_message()).for_each(|slot| traffic.count(slot.length));
        traffic
    }

    /// The first `count` sealed datagrams, for the meter.
    pub fn runs(&self, count: usize) -> impl Iterator<Item = Run> {
        self.slots[..count].chunk_by(|a, b| a.padded == b.padded).scan(self.first_sequence, |next, slots| {
            let run = Run { spi: self.spi, first: *next, count: slots.len() as u32, class: Class::of(slots[0].padded) };
            *next = next.wrapping_add(slots.len() as u64);
            Some(run)
        })
    }

    /// A copy of the sealed datagrams from `first` on.
    pub fn rest(&self, first: usize) -> Self {
        let (bytes, slots) = (self.bytes[..self.end()].to_vec(), self.slots[first..].to_vec());
        Self { bytes, slots, spi: self.spi, first_sequence: self.first_sequence + first as u64 }
    }
}

impl Slot {
    pub fn is_message(&self) -> bool {
        self.next_header == ixward_esp::next_header::NONE
    }
}
