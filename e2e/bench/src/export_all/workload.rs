//! Random routes and policies, and what the plaintext says of them.

use anyhow::ensure;
use ixward_directory::Side;
use ixward_mpc::{Block, export_all::Shares};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde::{Deserialize, Serialize};

pub const MEMBERS: usize = 750;
const ROW_BYTES: usize = MEMBERS.div_ceil(8);

/// Both servers' shares are random, so the keys and policies that they add up to are random too.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Workload {
    pub batches: usize,
    pub routes: usize,
    pub seed: u64,
}

impl Workload {
    pub fn shares(&self, batch: usize, side: Side) -> Shares {
        let mut rng = StdRng::seed_from_u64(self.seed ^ (2 * batch + side.index()) as u64);
        let mut shares = Shares { keys: vec![[0; 16]; self.routes], bits: vec![0; self.routes * ROW_BYTES] };
        rng.fill(shares.keys.as_flattened_mut());
        rng.fill(shares.bits.as_mut_slice());
        shares
    }

    /// The size of one server's output for one batch.
    pub fn output_bytes(&self) -> usize {
        self.routes * MEMBERS * size_of::<Block>()
    }

    /// Fails unless the two outputs give each member the keys of exactly the routes that are exported to it.
    pub fn check(&self, batch: usize, output_a: &[u8], output_b: &[u8]) -> anyhow::Result<()> {
        let [a, b] = Side::BOTH.map(|side| self.shares(batch, side));
        let join = |a: Block, b: Block| u128::from_le_bytes(a) ^ u128::from_le_bytes(b);
        let (output_a, output_b) = (output_a.as_chunks().0, output_b.as_chunks().0);
        for member in 0..MEMBERS {
            for route in 0..self.routes {
                let (byte, block) = (route * ROW_BYTES + member / 8, member * self.routes + route);
                let exported = (a.bits[byte] ^ b.bits[byte]) >> (member % 8) & 1 == 1;
                let opened = join(output_a[block], output_b[block]) == join(a.keys[route], b.keys[route]);
                ensure!(opened == exported, "member {member} has the wrong output for route {route} of batch {batch}");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_refuses_outputs_that_open_every_route_or_none() {
        let workload = Workload { batches: 1, routes: 2, seed: 1 };
        let [a, b] = Side::BOTH.map(|side| workload.shares(0, side).keys.as_flattened().repeat(MEMBERS));
        assert!(workload.check(0, &a, &b).is_err());
        assert!(workload.check(0, &a, &a).is_err());
    }
}
