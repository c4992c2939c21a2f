//! The host's side.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{BURST, JUDGED, MAX_FRAME, Ring, SLOTS, SUBMITTED, Verdict, slot};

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
        self.submitted - self.collected == SLOTS as u64
    }

    /// Copies a burst into the ring.
    ///
    /// # Panics
    /// If the ring is full, or there are more than [`BURST`] frames.
    #[inline]
    pub fn submit(&mut self, frames: &[impl AsRef<[u8]>]) {
        assert!(!self.is_full() && frames.len() <= BURST);
        let (slot, mut used) = (slot(self.ring, self.submitted), 0);
        for frame in frames {
            let frame = frame.as_ref();
            let frame = &frame[..frame.len().min(MAX_FRAME)];
            let (whole, rest) = frame.as_chunks();
            let words = &slot.frames[used..][..1 + frame.len().div_ceil(8)];
            words[0].store(frame.len() as u64, Relaxed);
            for (word, bytes) in words[1..].iter().zip(whole) {
                word.store(u64::from_le_bytes(*bytes), Relaxed);
            }
            if !rest.is_empty() {
                let last = match frame.last_chunk() {
                    Some(end) => u64::from_le_bytes(*end) >> (64 - 8 * rest.len()),
                    None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
                };
                words[1 + whole.len()].store(last, Relaxed);
            }
            used += words.len();
        }
        slot.used.store(used as u64, Relaxed);
        self.submitted += 1;
        self.ring[SUBMITTED].store(self.submitted, Release);
    }

    /// The verdicts on the oldest burst, once they are there. Those beyond the burst's length mean nothing.
    #[inline]
    pub fn collect(&mut self) -> Option<impl Iterator<Item = Verdict> + use<'_, 'a>> {
        if self.collected == self.submitted || self.collected == self.ring[JUDGED].load(Acquire) {
            return None;
        }
        let slot = slot(self.ring, self.collected);
        self.collected += 1;
        Some(slot.verdicts.iter().map(|word| {
            let [mac @ .., forward, _] = word.load(Relaxed).to_le_bytes();
            (forward != 0).then_some(mac)
        }))
    }
}
