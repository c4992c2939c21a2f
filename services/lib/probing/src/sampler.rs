//! Which packets are probes: those for which `AES_key(SPI, sequence)` is below the sampling rate.

use aes::{
    Aes128Enc,
    cipher::{Array, BlockCipherEncrypt, KeyInit},
};

use crate::Run;

/// Each AES block decides for four packets, by 32 bits each.
const BLOCKS_PER_WORD: usize = 16;

/// The secret that both ends of an SA share.
#[derive(Clone, Copy)]
pub struct ProbeKey {
    pub key: [u8; 16],
    /// The sampling rate, out of 2^32.
    pub threshold: u32,
}

pub struct Sampler {
    cipher: Aes128Enc,
    threshold: u32,
    /// The last 64 packets that were asked about, and a bit for each probe among them.
    word: Option<(u64, u64)>,
}

impl Sampler {
    pub fn new(ProbeKey { key, threshold }: ProbeKey) -> Self {
        Self { cipher: Aes128Enc::new(&key.into()), threshold, word: None }
    }

    /// Calls `found` with each probe's sequence number.
    pub fn probes(&mut self, run: Run, mut found: impl FnMut(u64)) {
        if self.threshold == 0 {
            return;
        }
        for index in run.first / 64..run.end().div_ceil(64) {
            let mut bits = self.word(run.spi, index);
            while bits != 0 {
                let sequence = index * 64 + u64::from(bits.trailing_zeros());
                bits &= bits - 1;
                if (run.first..run.end()).contains(&sequence) {
                    found(sequence);
                }
            }
        }
    }

    fn word(&mut self, spi: u32, index: u64) -> u64 {
        if let Some((_, bits)) = self.word.filter(|&(known, _)| known == index) {
            return bits;
        }
        let input = |block: usize| u128::from(spi) << 96 | (block as u128) << 64 | u128::from(index);
        let mut blocks: [[u8; 16]; BLOCKS_PER_WORD] = std::array::from_fn(|block| input(block).to_le_bytes());
        self.cipher.encrypt_blocks(Array::cast_slice_from_core_mut(&mut blocks));
        let draws = blocks.as_flattened().as_chunks().0.iter().map(|&draw| u32::from_le_bytes(draw));
        let bits = draws.enumerate().fold(0, |bits, (place, draw)| bits | u64::from(draw < self.threshold) << place);
        self.word = Some((index, bits));
        bits
    }
}
