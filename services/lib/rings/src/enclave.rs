//! The enclave's side.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{BURST, FRAME_WORDS, JUDGED, Ring, SUBMITTED, Verdict, slot};

/// Takes bursts from a host that may write anything to the ring at any time.
pub struct EnclaveSide<'a> {
    ring: &'a Ring,
    /// The ring's own count is for the host, and is never read back.
    judged: u64,
    copy: Box<[[u8; 8]]>,
}

impl<'a> EnclaveSide<'a> {
    /// For a ring that has not been used.
    pub fn new(ring: &'a Ring) -> Self {
        Self { ring, judged: 0, copy: vec![[0; 8]; FRAME_WORDS].into() }
    }

    /// If a burst waits, copies it in and has `judge` give each copy its verdict. Says whether one did.
    #[inline]
    pub fn serve(&mut self, judge: impl FnOnce(&[&[u8]], &mut [Verdict])) -> bool {
        if self.ring[SUBMITTED].load(Acquire) == self.judged {
            return false;
        }
        let slot = slot(self.ring, self.judged);
        let copy = &mut self.copy[..slot.used.load(Relaxed).min(FRAME_WORDS as u64) as usize];
        for (bytes, word) in copy.iter_mut().zip(slot.frames) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }

        let (mut rest, mut frames, mut count) = (&*copy, [&[][..]; BURST], 0);
        while count < BURST
            && let Some((length, after)) = rest.split_first()
        {
            let length = u64::from_le_bytes(*length).min(size_of_val(after) as u64) as usize;
            (frames[count], rest) = (&after.as_flattened()[..length], &after[length.div_ceil(8)..]);
            count += 1;
        }
        let verdicts = &mut [None; BURST][..count];
        judge(&frames[..count], verdicts);

        for (word, verdict) in slot.verdicts.iter().zip(verdicts) {
            let bytes = verdict.map_or([0; 8], |[a, b, c, d, e, f]| [a, b, c, d, e, f, 1, 0]);
            word.store(u64::from_le_bytes(bytes), Relaxed);
        }
        self.judged = self.judged.wrapping_add(1);
        self.ring[JUDGED].store(self.judged, Release);
        true
    }
}
