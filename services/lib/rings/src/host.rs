//! The host's side.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{iter, slice};

use crate::{BURST, LENGTH_WORDS, MAX_FRAME, Ring, SLOTS, slot, words};

/// Submits bursts, and collects their verdicts in the same order.
pub struct HostSide<'a> {
    ring: &'a Ring,
    submitted: u64,
    collected: u64,
}

impl<'a> HostSide<'a> {
    /// For a ring that has not been used.
    pub fn new(ring: &'a Ring) -> Self {
        Self { ring, submitted: 0, collected: 0 }
    }

    /// Whether a burst must be collected before another is submitted.
    #[inline]
    pub fn is_full(&self) -> bool {
        // One slot stays free, so that its first line can come back from the other core before it is written.
        self.submitted - self.collected == SLOTS as u64 - 1
    }

    /// Copies a burst into the ring.
    ///
    /// # Panics
    /// If the ring is full, or there are more than [`BURST`] frames.
    #[inline]
    pub fn submit(&mut self, frames: &[impl AsRef<[u8]>]) {
        assert!(!self.is_full() && frames.len() <= BURST);
        self.submitted += 1;
        let slot = slot(self.ring, self.submitted);
        let (mut lengths, mut used) = ([[0; 2]; BURST], LENGTH_WORDS);
        for (frame, length) in frames.iter().map(AsRef::as_ref).zip(&mut lengths) {
            let frame = &frame[..frame.len().min(MAX_FRAME)];
            words::write(&slot.content[used..], frame);
            *length = (frame.len() as u16).to_le_bytes();
            used += frame.len().div_ceil(8);
        }
        words::write(slot.content, lengths.as_flattened());
        words::settle();
        slot.count.store(frames.len() as u64, Relaxed);
        slot.submitted.store(self.submitted, Release);
        words::claim(crate::slot(self.ring, self.submitted + 1).submitted);
    }

    /// Once the oldest burst is judged, the place in it of each frame that passes, and the MAC that it goes to.
    #[inline]
    pub fn collect(&mut self) -> Option<impl Iterator<Item = (usize, [u8; 6])> + use<'_, 'a>> {
        let [slot, next] = [1, 2].map(|ahead| slot(self.ring, self.collected + ahead));
        if self.collected == self.submitted || slot.judged.load(Acquire) != self.collected + 1 {
            return None;
        }
        self.collected += 1;
        words::prefetch(slice::from_ref(next.judged));
        let [mut left, usual, exceptions] = [slot.passes, slot.usual, slot.exceptions].map(|word| word.load(Relaxed));
        Some(iter::from_fn(move || {
            let place = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            let [mac @ .., _, _] =
                if exceptions >> place & 1 == 0 { usual } else { slot.macs[place].load(Relaxed) }.to_le_bytes();
            Some((place, mac))
        }))
    }
}
