//! Keeps the targets and their seeds working, with no fuzzer.

use std::panic::catch_unwind;

use rand::{RngExt, rngs::StdRng};

use crate::{TARGETS, samples};

const MUTATIONS: usize = 200;

fn mutated(seed: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let mut input = seed.to_vec();
    for _ in 0..rng.random_range(1..4_u8) {
        if input.is_empty() {
            break;
        }
        let at = rng.random_range(0..input.len());
        match rng.random_range(0..8_u8) {
            0 => input.truncate(at),
            1 => input.insert(at, rng.random()),
            2 => _ = input.remove(at),
            3 => input[at] = rng.random(),
            _ => input[at] ^= 1_u8 << rng.random_range(0..8_u8),
        }
    }
    input
}

#[test]
fn every_target_accepts_its_seeds_and_holds_for_their_mutations() {
    let mut failures = Vec::new();
    for target in TARGETS {
        let (name, check, seeds, mut rng) = (target.name, target.check, (target.seeds)(), samples::rng());
        for (index, seed) in seeds.iter().enumerate() {
            if !catch_unwind(|| check(seed)).unwrap_or(false) {
                failures.push(format!("{name} does not accept seed {index}"));
            }
        }
        let mutations = seeds.iter().cycle().take(MUTATIONS).map(|seed| mutated(seed, &mut rng));
        let failed = mutations.chain([Vec::new()]).find(|input| catch_unwind(|| check(input)).is_err());
        failures.extend(failed.map(|input| format!("{name} fails on b\"{}\"", input.escape_ascii())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
