//! Some of a burst's packets.

use crate::BURST;

/// A bit for each place in a burst. Going through them costs no branch that depends on a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Places(pub u64);

impl Places {
    /// The whole of a burst of `count` packets.
    #[inline(always)]
    pub fn all(count: usize) -> Self {
        Self(u64::MAX.unbounded_shr(64 - count as u32))
    }

    /// The places of the answers that are true, of which there are at most [`BURST`].
    #[inline(always)]
    pub(crate) fn of(answers: impl Iterator<Item = bool>) -> Self {
        // The compiler fills bytes in vectors, and one product then gathers eight of them.
        let mut bytes = [0; BURST];
        bytes.iter_mut().zip(answers).for_each(|(byte, answer)| *byte = answer.into());
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        Self(bytes.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gather(eight)))
    }

    /// The lowest of them.
    #[inline(always)]
    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }

    /// Whether `place` is one of them.
    #[inline(always)]
    pub(crate) fn has(self, place: usize) -> bool {
        self.0 >> place & 1 != 0
    }
}

impl Iterator for Places {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let place = self.first()?;
        self.0 &= self.0 - 1;
        Some(place)
    }
}
