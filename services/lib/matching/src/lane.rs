//! A processor's index for the batch in progress from one of the entry's cores.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

use crate::{
    ProcessorSetup,
    token::{Batch, Hash},
};

/// Rows whose first tokens are made together.
const CHUNK: usize = 256;

#[derive(Default)]
pub struct Lane {
    batch: Option<u64>,
    /// The best hit so far of the packet whose tokens are being read.
    best: u32,
    /// By row, as far as they are indexed.
    expected: Vec<Expected>,
    /// The rows, by their next tokens. It holds nothing else, so that more of it stays in the cache.
    index: HashTable<u32>,
    scatter: Scatter,
}

/// A row's next token.
struct Expected {
    token: u64,
    mask: u16,
    count: u16,
}

/// A secret odd factor. A member chooses its rows' keys, and could otherwise crowd their tokens into one bucket.
#[derive(Clone, Copy)]
struct Scatter(u64);

impl Default for Scatter {
    fn default() -> Self {
        Self(RandomState::new().hash_one(0) | 1)
    }
}

impl Scatter {
    #[inline(always)]
    fn hash(self, token: u64) -> u64 {
        token.wrapping_mul(self.0).rotate_left(32)
    }
}

impl Lane {
    /// The bytes that one takes. The index has a power of two of buckets, of which it fills seven in eight at most.
    pub fn memory(rows: usize) -> usize {
        rows * size_of::<Expected>() + (2 * rows * 8 / 7).next_power_of_two() * (size_of::<u32>() + 1)
    }

    /// Indexes up to `budget` more rows for a batch, and says how many.
    pub fn prepare(&mut self, batch: Batch, setup: &ProcessorSetup, hash: &mut Hash, budget: usize) -> usize {
        if self.batch != Some(batch.first) {
            (self.batch, self.best) = (Some(batch.first), setup.keys.len() as u32);
            self.expected.clear();
            self.expected.reserve_exact(setup.keys.len());
            self.index.clear();
            // Most tokens miss, and in a table this empty a miss ends at the first group.
            self.index.reserve(2 * setup.keys.len(), |_| unreachable!("the index is empty"));
        }
        let first = self.expected.len();
        let count = budget.min(setup.keys.len() - first);
        let mut inputs = [[0; 16]; CHUNK];
        for keys in setup.keys[first..][..count].chunks(CHUNK) {
            inputs.iter_mut().zip(keys).for_each(|(input, &(key, _))| *input = batch.tweak(key, 0));
            let tokens = hash.tokens(&inputs[..keys.len()]).zip(keys);
            self.expected.extend(tokens.map(|(token, &(_, mask))| Expected { token, mask, count: 0 }));
        }
        (first..first + count).for_each(|row| self.insert(row as u32));
        count
    }

    pub fn is_prepared(&self, setup: &ProcessorSetup) -> bool {
        self.expected.len() == setup.keys.len()
    }

    /// A row that is hit advances even if a better one is hit too, as the entry's counter does.
    #[inline]
    pub fn read(&mut self, token: u64, mask: u16, batch: Batch, setup: &ProcessorSetup, hash: &mut Hash) {
        let is_hit = |&row: &u32| {
            let expected = &self.expected[row as usize];
            expected.token == token && expected.mask == mask
        };
        let Ok(hit) = self.index.find_entry(self.scatter.hash(token), is_hit) else { return };
        let (row, _) = hit.remove();
        self.best = self.best.min(row);
        let expected = &mut self.expected[row as usize];
        expected.count = expected.count.wrapping_add(1);
        let input = [batch.tweak(setup.keys[row as usize].0, expected.count)];
        hash.tokens(&input).for_each(|token| expected.token = token);
        self.insert(row);
    }

    /// Ends a packet, and gives its best row, or the number of rows for a miss.
    #[inline]
    pub fn take_best(&mut self, setup: &ProcessorSetup) -> usize {
        std::mem::replace(&mut self.best, setup.keys.len() as u32) as usize
    }

    #[inline(always)]
    fn insert(&mut self, row: u32) {
        let hash_of = |&row: &u32| self.scatter.hash(self.expected[row as usize].token);
        self.index.insert_unique(hash_of(&row), row, hash_of);
    }
}
