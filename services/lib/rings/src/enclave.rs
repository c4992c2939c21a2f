//! The enclave's side.

use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{AHEAD, BURST, FRAME_WORDS, LENGTH_WORDS, LINES, MAX_FRAME, Ring, Slot, Verdict, slot, words};

/// Takes bursts from a host that may write anything to the ring at any time.
pub struct EnclaveSide<'a> {
    ring: &'a Ring,
    /// The number of the next burst. What the enclave writes to the ring is never read back.
    next: u64,
    copy: Box<[[u8; 8]]>,
}

impl<'a> EnclaveSide<'a> {
    /// For a ring that has not been used.
    pub fn new(ring: &'a Ring) -> Self {
        Self { ring, next: 1, copy: vec![[0; 8]; LINES + FRAME_WORDS].into() }
    }

    /// If a burst waits, copies it in and has `judge` give each copy its verdict. Says whether one did.
    #[inline]
    pub fn serve(&mut self, judge: impl FnOnce(&[&[u8]], &mut [Verdict])) -> bool {
        let slot = slot(self.ring, self.next);
        if slot.submitted.load(Acquire) != self.next {
            return false;
        }
        let count = slot.count.load(Relaxed).min(BURST as u64) as usize;
        let lengths: [_; LENGTH_WORDS] = std::array::from_fn(|at| slot.content[at].load(Relaxed).to_le_bytes());
        let lengths = lengths.as_flattened().as_chunks().0[..count].iter();
        let lengths = lengths.map(|&length| usize::from(u16::from_le_bytes(length).min(MAX_FRAME as u16)));
        let used = lengths.clone().map(|length| length.div_ceil(8)).sum();
        // The copy is faster if it is aligned as the slot is.
        let start = self.copy.as_ptr().addr().wrapping_neg() / 8 % LINES;
        words::read(&slot.content[LENGTH_WORDS..][..used], &mut self.copy[start..][..used]);
        self.look_ahead(used);

        let (mut frames, mut rest) = ([&[][..]; BURST], self.copy[start..].as_flattened());
        for (frame, length) in frames.iter_mut().zip(lengths) {
            (*frame, rest) = (&rest[..length], &rest[length.next_multiple_of(8)..]);
        }
        let verdicts = &mut [None; BURST][..count];
        judge(&frames[..count], verdicts);
        answer(&slot, verdicts);
        slot.judged.store(self.next, Release);
        self.next += 1;
        true
    }

    /// The next burst is probably as long as this one, and can cross between the cores while this one is judged.
    #[inline]
    fn look_ahead(&self, used: usize) {
        let [next, after] = [1, 2].map(|ahead| slot(self.ring, self.next + ahead));
        if next.submitted.load(Relaxed) == self.next + 1 {
            words::prefetch(&next.content[..(LENGTH_WORDS + used).min(AHEAD)]);
            words::prefetch(slice::from_ref(after.submitted));
        }
    }
}

/// It has no branch on whether a frame passes, because that is hard to predict in a flood.
#[inline]
fn answer(slot: &Slot, verdicts: &[Verdict]) {
    let word = |[a, b, c, d, e, f]: [u8; 6]| u64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
    let passes: u64 = verdicts.iter().rfold(0, |bits, verdict| bits << 1 | u64::from(verdict.is_some()));
    let usual = verdicts.get(passes.trailing_zeros() as usize).copied().flatten();
    let (mut left, mut exceptions) = (passes, 0);
    while left != 0 {
        let place = left.trailing_zeros() as usize;
        if verdicts[place] != usual {
            slot.macs[place].store(verdicts[place].map_or(0, word), Relaxed);
            exceptions |= 1 << place;
        }
        left &= left - 1;
    }
    slot.passes.store(passes, Relaxed);
    slot.usual.store(usual.map_or(0, word), Relaxed);
    slot.exceptions.store(exceptions, Relaxed);
}
