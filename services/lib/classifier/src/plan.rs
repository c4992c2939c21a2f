//! Choosing the tables: which bits each hashes, and which entries it takes.
//!
//! A mask with few bits suits many entries but puts them in the same slot, and one with many bits suits few. Tables are
//! chosen one at a time, each by climbing to the mask that takes most of the remaining entries in short chains.

use std::array;

use ixward_rules::Prefix;

use crate::{
    entry::Entry,
    key::{self, Key},
};

/// In each family. The last takes whatever is left.
const MAX_TABLES: usize = 32;
/// The entries with one key that a table takes, until too many are left for the tables that remain.
const FIRST_CHAIN_LIMIT: usize = 8;
/// The sizes that are tried for each field.
const SIZES_TRIED: usize = 12;
/// How many entries the search for a table looks at, at first. Later tables get less, to bound the whole.
const FIRST_SAMPLE: usize = 1 << 16;
const LEAST_SAMPLE: usize = 1 << 10;
const VISITS: usize = 40_000_000;

/// The free bits in the source, the destination, both ports, the length and the protocol.
type Sizes = [u8; 6];

/// What planning needs of an entry.
#[derive(Clone, Copy)]
pub struct Pattern<const A: usize> {
    pub key: Key<A>,
    sizes: Sizes,
    pub entry: u32,
}

/// One table.
pub struct Group<const A: usize> {
    pub mask: Key<A>,
    /// In the rules' order.
    pub members: Vec<Pattern<A>>,
}

/// Puts each entry in one group.
pub fn plan<const A: usize>(entries: &[Entry<A>]) -> Vec<Group<A>> {
    let mut left: Vec<_> = (0..).zip(entries).map(|(index, entry)| Pattern::new(index, entry)).collect();
    let mut search = Search { limit: FIRST_CHAIN_LIMIT, visits: VISITS, chains: Vec::new() };
    let mut groups = Vec::new();
    while !left.is_empty() {
        let tables_left = MAX_TABLES - groups.len();
        let members = if tables_left == 1 { std::mem::take(&mut left) } else { search.take(&mut left) };
        if members.len() * tables_left < left.len() {
            search.limit = (search.limit * 2).min(u16::MAX.into());
        }
        // Every bit that all members fix is worth hashing, whichever mask brought them together.
        let sizes = array::from_fn(|field| members.iter().map(|it| it.sizes[field]).max().unwrap_or(0));
        groups.push(Group { mask: mask(sizes), members });
    }
    groups
}

impl<const A: usize> Pattern<A> {
    fn new(index: u32, entry: &Entry<A>) -> Self {
        let free = |field: [u64; A]| (0..A).map(|at| (field[at] & !entry.address_mask[at]).count_ones() as u8).sum();
        let (source, destination) = (free(key::addresses(u128::MAX, 0)), free(key::addresses(0, u128::MAX)));
        let number = |field: usize| Prefix::spanning(entry.low[field], entry.low[field] + entry.span[field]).free;
        Self {
            key: Key::new(entry.addresses, array::from_fn(|field| entry.low[field])),
            sizes: [source, destination, number(0), number(1), number(2), number(3)],
            entry: index,
        }
    }

    fn suits(&self, sizes: Sizes) -> bool {
        self.sizes.iter().zip(sizes).fold(true, |suits, (&own, size)| suits & (own <= size))
    }
}

fn mask<const A: usize>(sizes: Sizes) -> Key<A> {
    let [source, destination, numbers @ ..] = sizes.map(|free| Prefix { bits: 0, free }.mask());
    Key::new(key::addresses(source, destination), numbers.map(|mask| mask as u16))
}

struct Search {
    limit: usize,
    visits: usize,
    /// How many entries each hash has so far.
    chains: Vec<u16>,
}

impl Search {
    /// Moves the entries of the best table that is found, of which there is at least one, out of `left`.
    fn take<const A: usize>(&mut self, left: &mut Vec<Pattern<A>>) -> Vec<Pattern<A>> {
        let step = left.len().div_ceil((FIRST_SAMPLE * self.visits / VISITS).max(LEAST_SAMPLE));
        let sizes = self.climb(&left.iter().step_by(step).copied().collect::<Vec<_>>());
        let mut place = self.placer(sizes, left.len());
        left.extract_if(.., |pattern| place(pattern) > 0).collect()
    }

    fn climb<const A: usize>(&mut self, sample: &[Pattern<A>]) -> Sizes {
        let choices: [_; 6] = array::from_fn(|field| choices(sample.iter().map(|pattern| pattern.sizes[field])));
        let mut sizes = choices.each_ref().map(|sizes| sizes[0]);
        let mut best = self.score(sample, sizes);
        // Each step changes the one field that helps most.
        for _ in 0..sizes.len() {
            let from = sizes;
            for (field, choices) in choices.iter().enumerate() {
                for &size in choices.iter().filter(|&&size| size != from[field]) {
                    let mut tried = from;
                    tried[field] = size;
                    let score = self.score(sample, tried);
                    if score > best {
                        (best, sizes) = (score, tried);
                    }
                }
            }
            if sizes == from {
                break;
            }
        }
        sizes
    }

    fn score<const A: usize>(&mut self, sample: &[Pattern<A>], sizes: Sizes) -> usize {
        self.visits = self.visits.saturating_sub(sample.len());
        sample.iter().map(self.placer(sizes, sample.len())).sum()
    }

    /// Fills an imagined table. Gives an entry's worth in it: the less the longer its chain, and 0 if it is not taken.
    fn placer<const A: usize>(&mut self, sizes: Sizes, count: usize) -> impl FnMut(&Pattern<A>) -> usize {
        self.chains.clear();
        self.chains.resize((count * 4).next_power_of_two(), 0);
        let (mask, limit, chains) = (mask(sizes), self.limit, &mut self.chains[..]);
        move |pattern| {
            let chain = &mut chains[(pattern.key & mask).hash() as usize & (chains.len() - 1)];
            let worth = usize::from(pattern.suits(sizes)) * (limit - usize::from(*chain));
            *chain += u16::from(worth > 0);
            worth
        }
    }
}

/// The sizes worth trying for a field, from the largest: the two largest, and the rest spread evenly over the entries.
fn choices(sizes: impl ExactSizeIterator<Item = u8>) -> Vec<u8> {
    let stride = sizes.len() / SIZES_TRIED;
    let mut counts = [0; 129];
    sizes.for_each(|size| counts[usize::from(size)] += 1);
    let (mut chosen, mut passed) = (Vec::new(), 0);
    for size in (0..=128).rev().filter(|&size| counts[usize::from(size)] > 0) {
        passed += counts[usize::from(size)];
        if chosen.len() < 2 || passed > stride {
            chosen.push(size);
            passed = 0;
        }
    }
    chosen
}
