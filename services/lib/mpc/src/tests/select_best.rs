//! SELECT-BEST against the plaintext reference, and what its messages show.

use std::{cmp::Reverse, collections::HashSet};

use super::{Link, RngExt, StdRng, assert_balanced, bit, random_bytes};
use crate::{
    Block, Error,
    extension::Bundle,
    select_best::{MAX_CANDIDATES, Party, Progress, Shape, Shares},
};

fn shape(queries: usize, candidates: usize, preference_bits: usize) -> Shape {
    Shape { queries, candidates, preference_bits }
}

fn filled(shape: Shape, byte: u8) -> Shares {
    Shares {
        preferences: vec![u16::from_le_bytes([byte; 2]); shape.queries * shape.candidates],
        bits: vec![byte; shape.queries * shape.candidates.div_ceil(8)],
    }
}

/// Queries in clear. Many have ties, and many have few exported candidates or none.
fn queries(rng: &mut StdRng, shape: Shape) -> Shares {
    let mut clear = filled(shape, 0);
    for row in clear.preferences.chunks_mut(shape.candidates) {
        let (base, varying): (u16, u16) =
            (rng.random(), [0, 1 << rng.random_range(0..16), 3, !0][rng.random_range(0..4)]);
        row.fill_with(|| base ^ rng.random::<u16>() & varying);
    }
    for row in clear.bits.chunks_mut(shape.candidates.div_ceil(8)) {
        let density = [0.0, 0.05, 0.5, 0.5, 1.0][rng.random_range(0..5)];
        row.fill_with(|| (0..8).fold(0, |byte, _| byte << 1 | u8::from(rng.random_bool(density))));
    }
    clear
}

fn reference(clear: &Shares, shape: Shape) -> Vec<(u16, bool)> {
    let rows = clear.preferences.chunks(shape.candidates).zip(clear.bits.chunks(shape.candidates.div_ceil(8)));
    rows.map(|(preferences, bits)| {
        let exported = (0..shape.candidates).filter(|&i| bit(bits, i));
        let best = exported.min_by_key(|&i| Reverse(u32::from(preferences[i]) % (1 << shape.preference_bits)));
        (best.unwrap_or(0) as u16, best.is_some())
    })
    .collect()
}

/// What a batch gave and cost.
#[derive(Default)]
struct Run {
    winners: Vec<(u16, bool)>,
    transcripts: [Vec<Vec<u8>>; 2],
    bundles: usize,
}

/// A link that keeps the bundles that a round leaves over.
struct Pool(Link, [Vec<Bundle>; 2]);

impl Pool {
    fn new(seed: u64) -> Self {
        Self(Link::new(seed), Default::default())
    }

    fn take(&mut self, count: usize) -> [Vec<Bundle>; 2] {
        while self.1[0].len() < count {
            self.1.iter_mut().zip(self.0.bundles(128)).for_each(|(stock, more)| stock.extend(more));
        }
        self.1.each_mut().map(|stock| stock.drain(..count).collect())
    }

    fn run(&mut self, shares: [Shares; 2], shape: Shape, round_bundles: usize) -> Run {
        let [mut a, mut b] = shares.map(|shares| Party::new(shares, shape).unwrap());
        let mut run = Run::default();
        loop {
            let [bundles_a, bundles_b] = self.take(a.bundles_wanted().min(round_bundles));
            run.bundles += bundles_a.len();
            let ((pending_a, from_a), (pending_b, from_b)) = (a.round(bundles_a), b.round(bundles_b));
            let progress = (pending_a.finish(&from_b).unwrap(), pending_b.finish(&from_a).unwrap());
            run.transcripts[0].push(from_a);
            run.transcripts[1].push(from_b);
            match progress {
                (Progress::Running(next_a), Progress::Running(next_b)) => (a, b) = (next_a, next_b),
                (Progress::Done(a), Progress::Done(b)) => {
                    run.winners = a.iter().zip(b).map(|(a, b)| (a.index ^ b.index, a.valid ^ b.valid)).collect();
                    return run;
                }
                _ => panic!("one party ended before the other"),
            }
        }
    }

    fn check(&mut self, mut clear: Shares, shape: Shape) {
        let (expected, rng) = (reference(&clear, shape), &mut self.0.rng);
        let preferences = clear.preferences.iter().map(|_| rng.random()).collect();
        let mask = Shares { preferences, bits: random_bytes(rng, clear.bits.len()) };
        clear.preferences.iter_mut().zip(&mask.preferences).for_each(|(clear, mask)| *clear ^= mask);
        clear.bits.iter_mut().zip(&mask.bits).for_each(|(clear, mask)| *clear ^= mask);
        let round_bundles = rng.random_range(1..100);
        assert_eq!(self.run([clear, mask], shape, round_bundles).winners, expected, "{shape:?}");
    }

    fn check_random(&mut self, shape: Shape) {
        let clear = queries(&mut self.0.rng, shape);
        self.check(clear, shape);
    }
}

#[test]
fn any_number_of_queries_gives_what_the_plaintext_gives() {
    let mut pool = Pool::new(1);
    for lanes in [0, 1, 7, 94, 128, 129, 750, 1024] {
        for (candidates, bits) in [(1, 8), (2, 1), (3, 16), (8, 4), (13, 9), (32, 8)] {
            pool.check_random(shape(lanes, candidates, bits));
        }
    }
}

#[test]
fn any_number_of_candidates_and_bits_gives_what_the_plaintext_gives() {
    let mut pool = Pool::new(2);
    for candidates in (1..=33).chain([257]) {
        pool.check_random(shape(128, candidates, 1 + candidates % 16));
    }
}

#[test]
fn the_last_of_the_most_candidates_wins_with_the_lowest_preference_if_it_alone_is_exported() {
    let shape = shape(2, MAX_CANDIDATES, 1);
    let mut clear = filled(shape, 0);
    clear.preferences[..MAX_CANDIDATES - 1].fill(1);
    clear.bits[MAX_CANDIDATES / 8 - 1] = 0x80;
    assert_eq!(reference(&clear, shape), [(8191, true), (0, false)]);
    Pool::new(3).check(clear, shape);
}

#[test]
fn messages_are_uniform_and_of_one_shape_whatever_the_shares_are() {
    let (mut pool, shape) = (Pool::new(4), shape(750, 32, 8));
    let (mut sizes, mut seen) = (HashSet::new(), HashSet::new());
    for bytes in [[0x00, 0x00], [0xff, 0x00], [0xff, 0xff], [0x5a, 0x0f]] {
        let run = pool.run(bytes.map(|byte| filled(shape, byte)), shape, usize::MAX);
        assert_eq!((run.transcripts[0].len(), run.bundles), (51, 6 * 342));
        for transcript in run.transcripts {
            sizes.insert(transcript.iter().map(Vec::len).collect::<Vec<_>>());
            let blocks: Vec<Block> = transcript.concat().as_chunks().0.to_vec();
            assert_balanced(&blocks);
            // These shares repeat, so a block would too if its mask were missing or used twice.
            assert!(blocks.into_iter().all(|block| seen.insert(block)));
        }
    }
    assert_eq!(sizes.len(), 1);
}

#[test]
fn shapes_past_the_limits_and_shares_of_another_shape_are_refused() {
    let right = shape(3, 9, 8);
    let short_bits = Shares { bits: vec![0; 5], ..filled(right, 0) };
    let error = Party::new(short_bits, right).err().unwrap();
    assert_eq!(error.to_string(), "the share of the export bits has 5 bytes instead of 6");
    for (wrong, cause) in [
        (shape(3, 10, 8), "the share of the preferences has 54 bytes instead of 60"),
        (shape(2, 9, 8), "the share of the preferences has 54 bytes instead of 36"),
        (shape(3, 0, 8), "the number of candidates is 0, but must be from 1 to 8192"),
        (shape(3, 8193, 8), "the number of candidates is 8193, but must be from 1 to 8192"),
        (shape(3, 9, 0), "the number of bits in a preference is 0, but must be from 1 to 16"),
        (shape(3, 9, 17), "the number of bits in a preference is 17, but must be from 1 to 16"),
        (shape(usize::MAX, 1, 8), "the batch is too large to address"),
    ] {
        assert_eq!(Party::new(filled(right, 0), wrong).err().unwrap().to_string(), cause);
    }
}

#[test]
fn a_message_of_the_wrong_length_is_refused() {
    let (mut pool, shape) = (Pool::new(5), shape(1, 2, 8));
    for actual in [0, 144, 287, 289, 576] {
        let [bundles, _] = pool.take(2);
        let (pending, _) = Party::new(filled(shape, 0), shape).unwrap().round(bundles);
        assert!(matches!(pending.finish(&vec![0; actual]), Err(Error::Length { expected: 288, .. })));
    }
}
