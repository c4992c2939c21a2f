//! The paper's processor (Algorithms 8 to 10), for rules that are each one mask.

use std::{array, hint::black_box};

use anyhow::{Result, ensure};
use ixward_packet::{Family, Header};
use ixward_rules::{Ranges, RuleSet};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sha1::{Digest, Sha1, block_api::compress};

use crate::{
    timed,
    traffic::{Flow, five_tuple},
};

/// The paper's `l`. So few that the hashes in use stay in the cache.
const BLINDS: usize = 64;
/// FIPS 180-4, 5.3.1.
const INITIAL: [u32; 5] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];

type Tuple = [u8; 16];
/// Of an action and of its projection.
type Shares = [u128; 2];

pub struct Paper {
    blinds: Vec<Tuple>,
    masks: Vec<Tuple>,
    /// By blind, and then by rule.
    hashes: Vec<[u32; 5]>,
    /// For each rule and then the miss, already summed along the path.
    shares: Vec<Shares>,
}

impl Paper {
    /// Algorithms 3 to 5.
    pub fn new(rules: &RuleSet) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(2);
        let (mut masks, mut values) = (Vec::new(), Vec::new());
        for rule in rules.rules() {
            let Ok(shape) = rule.shape(Family::V4) else { anyhow::bail!("a rule is not for IPv4") };
            let value = |set: &Ranges| set.bounds()[0].0;
            let mask = |set: &Ranges| if value(set) == set.bounds()[0].1 { u16::MAX } else { 0 };
            let tuple = |[source, destination]: [u128; 2], number: &dyn Fn(&Ranges) -> u16| {
                five_tuple(&Header {
                    source: source & u128::from(u32::MAX),
                    destination: destination & u128::from(u32::MAX),
                    source_port: number(&shape.source_port),
                    destination_port: number(&shape.destination_port),
                    protocol: number(&shape.protocol) as u8,
                    ..Header::default()
                })
            };
            masks.push(tuple([shape.source.mask(), shape.destination.mask()], &mask));
            values.push(tuple([shape.source.bits, shape.destination.bits], &value));
        }
        let blinds: Vec<Tuple> = (0..BLINDS).map(|_| rng.random()).collect();
        let mut hashes = Vec::new();
        for blind in &blinds {
            for (value, mask) in values.iter().zip(&masks) {
                let digest = Sha1::digest(and(&xor(value, blind), mask));
                hashes.push(array::from_fn(|word| u32::from_be_bytes(digest.0.as_chunks().0[word])));
            }
        }
        Ok(Self { blinds, hashes, shares: (0..=masks.len()).map(|_| rng.random()).collect(), masks })
    }

    /// Nanoseconds for each packet. Blinding is the entry's work, and is not counted.
    pub fn pass(&self, flows: &[Flow]) -> Result<f64> {
        let blind = |(flow, blind): (&Flow, _)| xor(&five_tuple(&flow.header), blind);
        let blinded: Vec<_> = flows.iter().zip(self.blinds.iter().cycle()).map(blind).collect();
        let mut sent = vec![[1; 2]; flows.len()];
        let time = timed(|| {
            for (serial, (tuple, sent)) in black_box(&blinded).iter().zip(&mut sent).enumerate() {
                *sent = self.traverse(serial % BLINDS, tuple);
            }
            Ok(())
        })?;
        let is_right = |(flow, sent): (&Flow, _)| sent == self.shares[flow.rule.unwrap_or(self.masks.len())];
        ensure!(flows.iter().zip(sent).all(is_right), "the paper's algorithm chose another rule than the scan");
        Ok(time / flows.len() as f64)
    }

    /// One bare compression for each rule, on a block that is padded once.
    fn traverse(&self, blind: usize, tuple: &Tuple) -> Shares {
        let mut block = [[0; 64]];
        (block[0][16], block[0][63]) = (0x80, 128);
        let rule = self.masks.iter().zip(&self.hashes[blind * self.masks.len()..]).position(|(mask, hash)| {
            block[0][..16].copy_from_slice(&and(tuple, mask));
            let mut state = INITIAL;
            compress(&mut state, &block);
            state == *hash
        });
        self.shares[rule.unwrap_or(self.masks.len())]
    }
}

fn and(a: &Tuple, b: &Tuple) -> Tuple {
    array::from_fn(|at| a[at] & b[at])
}

fn xor(a: &Tuple, b: &Tuple) -> Tuple {
    array::from_fn(|at| a[at] ^ b[at])
}
