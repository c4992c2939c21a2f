//! The replay window, as a ring of words that is never shifted (RFC 6479).

const WORDS: u64 = 256;

/// A packet is accepted while it is fewer than this many numbers behind the highest.
pub const WINDOW: u64 = (WORDS - 1) * 64;

pub struct Window {
    highest: u64,
    seen: Box<[u64; WORDS as usize]>,
}

impl Window {
    pub fn new() -> Self {
        let mut window = Self { highest: 0, seen: Box::new([0; _]) };
        // Numbers start at 1.
        window.mark(0);
        window
    }

    /// The number nearest to the highest that has these low bits. RFC 4303, appendix A2, takes anything behind the
    /// window for a packet of the future, which costs a decryption and reports an old replay as damage.
    #[inline]
    pub fn extend(&self, low: u32) -> u64 {
        let distance = low.wrapping_sub(self.highest as u32) as i32;
        self.highest.checked_add_signed(distance.into()).unwrap_or(low.into())
    }

    #[inline]
    pub fn is_fresh(&self, sequence: u64) -> bool {
        sequence > self.highest
            || self.highest - sequence < WINDOW && self.seen[word(sequence / 64)] & bit(sequence) == 0
    }

    /// Takes a fresh number.
    #[inline]
    pub fn mark(&mut self, sequence: u64) {
        for passed in (self.highest / 64 + 1..sequence / 64 + 1).take(WORDS as usize) {
            self.seen[word(passed)] = 0;
        }
        self.highest = self.highest.max(sequence);
        self.seen[word(sequence / 64)] |= bit(sequence);
    }
}

fn word(number: u64) -> usize {
    (number % WORDS) as usize
}

fn bit(sequence: u64) -> u64 {
    1 << (sequence % 64)
}
