//! Both parties in one process. These tests read the parties' secrets, which nothing outside the crate can.

mod export_all;
mod kernels;
mod ot;
mod privacy;
mod select_best;

use std::array;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    Block,
    base_ot::Offered,
    export_all::{Party, Shares},
    extension::{Bundle, CHUNK_BUNDLES, Extender, PendingChunk},
};

fn xor(left: Block, right: Block) -> Block {
    array::from_fn(|i| left[i] ^ right[i])
}

fn bit(bytes: &[u8], index: usize) -> bool {
    bytes[index / 8] >> (index % 8) & 1 == 1
}

fn random_bytes(rng: &mut StdRng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.random()).collect()
}

/// Two parties after their base OTs.
struct Link {
    rng: StdRng,
    extenders: [Extender; 2],
}

impl Link {
    fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let [(a, offer_a), (b, offer_b)] = array::from_fn(|_| Offered::new(&mut rng));
        let (a, answer_a) = a.answer(&offer_b, &mut rng).unwrap();
        let (b, answer_b) = b.answer(&offer_a, &mut rng).unwrap();
        Self { rng, extenders: [a.finish(&answer_b).unwrap(), b.finish(&answer_a).unwrap()] }
    }

    /// Each party's next chunk, with the other's matrix.
    fn begin(&mut self) -> [(PendingChunk, Vec<u8>); 2] {
        let [(a, matrix_a), (b, matrix_b)] = self.extenders.each_mut().map(|e| e.next_chunk().begin(&mut self.rng));
        [(a, matrix_b), (b, matrix_a)]
    }

    fn bundles(&mut self, count: usize) -> [Vec<Bundle>; 2] {
        let mut bundles = [Vec::new(), Vec::new()];
        for _ in 0..count.div_ceil(CHUNK_BUNDLES) {
            for (bundles, (chunk, matrix)) in bundles.iter_mut().zip(self.begin()) {
                bundles.extend(chunk.finish(&matrix).unwrap());
            }
        }
        bundles.iter_mut().for_each(|bundles| bundles.truncate(count));
        bundles
    }
}

/// Routes in clear.
struct Batch {
    keys: Vec<Block>,
    bits: Vec<u8>,
    recipients: usize,
}

impl Batch {
    fn random(rng: &mut StdRng, routes: usize, recipients: usize) -> Self {
        let keys = (0..routes).map(|_| rng.random()).collect();
        Self { keys, bits: random_bytes(rng, routes * recipients.div_ceil(8)), recipients }
    }

    fn parties(&self, rng: &mut StdRng) -> [Party; 2] {
        let mask = Self::random(rng, self.keys.len(), self.recipients);
        let masked = Shares {
            keys: self.keys.iter().zip(&mask.keys).map(|(key, mask)| xor(*key, *mask)).collect(),
            bits: self.bits.iter().zip(&mask.bits).map(|(bits, mask)| bits ^ mask).collect(),
        };
        [masked, Shares { keys: mask.keys, bits: mask.bits }].map(|shares| Party::new(shares, self.recipients).unwrap())
    }

    /// The plaintext reference: for each output, its route's key and whether the recipient is due it.
    fn due(&self) -> Vec<(Block, bool)> {
        let row = |route: usize| &self.bits[route * self.recipients.div_ceil(8)..];
        (0..self.recipients)
            .flat_map(|recipient| self.keys.iter().enumerate().map(move |(r, key)| (*key, bit(row(r), recipient))))
            .collect()
    }
}

/// Runs one slice, and joins the two outputs as the recipients do.
fn run_slice([a, b]: &mut [Party; 2], [bundles_a, bundles_b]: [Vec<Bundle>; 2]) -> Vec<Block> {
    let ((a, corrections_a), (b, corrections_b)) = (a.slice(bundles_a), b.slice(bundles_b));
    let [a, b] = [(a, corrections_b), (b, corrections_a)].map(|(slice, corrections)| {
        let mut output = vec![0xa5; slice.output_bytes()];
        slice.finish(&corrections, &mut output).unwrap();
        output
    });
    a.as_chunks().0.iter().zip(b.as_chunks().0).map(|(a, b)| xor(*a, *b)).collect()
}

/// Fails unless each of the 128 bit positions is set in half of the blocks, within six standard deviations.
fn assert_balanced(blocks: &[Block]) {
    let count = blocks.len() as f64;
    assert!(count >= 1000.0, "too few blocks to judge");
    for position in 0..128 {
        let ones = blocks.iter().filter(|block| bit(*block, position)).count() as f64;
        assert!((ones - count / 2.0).abs() < 3.0 * count.sqrt(), "bit {position} is set in {ones} of {count}");
    }
}
