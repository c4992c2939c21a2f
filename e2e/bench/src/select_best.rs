//! `select-best`: the CPU that two server processes take to answer one query from each member.

use std::cmp::Reverse;

use anyhow::ensure;
use bytes::Bytes;
use ixward_directory::Side;
use ixward_mpc::select_best::{Shape, Shares};
use ixward_pair::Pair;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    figure::Figure,
    servers::{self, MEMBERS, Workload},
};

/// Each figure's name, batches, candidates, and ABY's CPU milliseconds for each batch.
const CASES: [(&str, usize, usize, f64); 2] = [("select-best", 80, 32, 250.0), ("select-best-8", 320, 8, 70.0)];
const PREFERENCE_BITS: usize = u8::BITS as usize;
/// A share of a winner on its way to the checker: its index in two bytes, and its valid bit.
const WINNER_BYTES: usize = 3;

pub async fn run() -> anyhow::Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (name, batches, candidates, baseline) in CASES {
        println!("{name}: {MEMBERS} members, {candidates} candidates, {PREFERENCE_BITS} bits, {batches} batches");
        figures.push(servers::figure(name, Queries { candidates }, batches, (1, "batch"), baseline).await?);
    }
    Ok(figures)
}

/// A batch of one query from each member.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Queries {
    candidates: usize,
}

impl Workload for Queries {
    const BENCHMARK: &str = "select-best";
    type Shares = Shares;

    fn shares(&self, seed: u64, side: Side) -> Shares {
        let mut rng = servers::rng(seed, side);
        let preferences = (0..MEMBERS * self.candidates).map(|_| rng.random::<u8>().into()).collect();
        Shares { preferences, bits: (0..MEMBERS * self.candidates.div_ceil(8)).map(|_| rng.random()).collect() }
    }

    async fn compute(&self, pair: &mut Pair, shares: Shares) -> anyhow::Result<Bytes> {
        let shape = Shape { queries: MEMBERS, candidates: self.candidates, preference_bits: PREFERENCE_BITS };
        let winners = pair.select_best([0; 32], shares, shape).await?;
        Ok(winners.iter().flat_map(|winner| encode(winner.index, winner.valid)).collect())
    }

    fn output_bytes(&self) -> usize {
        MEMBERS * WINNER_BYTES
    }

    fn check(&self, seed: u64, output_a: &[u8], output_b: &[u8]) -> anyhow::Result<()> {
        let [a, b] = Side::BOTH.map(|side| self.shares(seed, side));
        let joined: Vec<u8> = output_a.iter().zip(output_b).map(|(a, b)| a ^ b).collect();
        for (member, winner) in joined.as_chunks().0.iter().enumerate() {
            let (row, first) = (member * self.candidates.div_ceil(8), member * self.candidates);
            let best = (0..self.candidates)
                .filter(|i| (a.bits[row + i / 8] ^ b.bits[row + i / 8]) >> (i % 8) & 1 == 1)
                .min_by_key(|i| Reverse(a.preferences[first + i] ^ b.preferences[first + i]));
            ensure!(
                *winner == encode(best.unwrap_or(0) as u16, best.is_some()),
                "member {member} has the wrong winner"
            );
        }
        Ok(())
    }
}

fn encode(index: u16, valid: bool) -> [u8; WINNER_BYTES] {
    let [low, high] = index.to_le_bytes();
    [low, high, valid.into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_refuses_outputs_that_always_name_the_first_candidate_or_none() {
        let [first, none] = [true, false].map(|valid| encode(0, valid).repeat(MEMBERS));
        assert!(Queries { candidates: 8 }.check(1, &first, &none).is_err());
        assert!(Queries { candidates: 8 }.check(1, &none, &none).is_err());
    }
}
