//! `export-all`: the CPU that two server processes take for each route.

use anyhow::ensure;
use bytes::Bytes;
use ixward_directory::Side;
use ixward_mpc::{Block, export_all::Shares};
use ixward_pair::Pair;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    figure::Figure,
    servers::{self, MEMBERS, Workload},
};

/// Each figure's name, batches, routes in a batch, and ABY's CPU milliseconds for each route.
const CASES: [(&str, usize, usize, f64); 2] = [("export-all", 24, 1000, 0.66), ("export-all-single", 10_000, 1, 2.3)];
const ROW_BYTES: usize = MEMBERS.div_ceil(8);

pub async fn run() -> anyhow::Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (name, batches, routes, baseline) in CASES {
        println!("{name}: {MEMBERS} members, {} routes in batches of {routes}", batches * routes);
        figures.push(servers::figure(name, Routes { routes }, batches, (routes, "route"), baseline).await?);
    }
    Ok(figures)
}

/// A batch of routes, each with a policy for every member.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Routes {
    routes: usize,
}

impl Workload for Routes {
    const BENCHMARK: &str = "export-all";
    type Shares = Shares;

    fn shares(&self, seed: u64, side: Side) -> Shares {
        let mut rng = servers::rng(seed, side);
        let mut shares = Shares { keys: vec![[0; 16]; self.routes], bits: vec![0; self.routes * ROW_BYTES] };
        rng.fill(shares.keys.as_flattened_mut());
        rng.fill(shares.bits.as_mut_slice());
        shares
    }

    async fn compute(&self, pair: &mut Pair, shares: Shares) -> anyhow::Result<Bytes> {
        Ok(pair.export_all([0; 32], shares, MEMBERS).await?)
    }

    fn output_bytes(&self) -> usize {
        self.routes * MEMBERS * size_of::<Block>()
    }

    /// Fails unless the two outputs give each member the keys of exactly the routes that are exported to it.
    fn check(&self, seed: u64, output_a: &[u8], output_b: &[u8]) -> anyhow::Result<()> {
        let [a, b] = Side::BOTH.map(|side| self.shares(seed, side));
        let join = |a: Block, b: Block| u128::from_le_bytes(a) ^ u128::from_le_bytes(b);
        let (output_a, output_b) = (output_a.as_chunks().0, output_b.as_chunks().0);
        for member in 0..MEMBERS {
            for route in 0..self.routes {
                let (byte, block) = (route * ROW_BYTES + member / 8, member * self.routes + route);
                let exported = (a.bits[byte] ^ b.bits[byte]) >> (member % 8) & 1 == 1;
                let opened = join(output_a[block], output_b[block]) == join(a.keys[route], b.keys[route]);
                ensure!(opened == exported, "member {member} has the wrong output for route {route}");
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
        let workload = Routes { routes: 2 };
        let [a, b] = Side::BOTH.map(|side| workload.shares(0, side).keys.as_flattened().repeat(MEMBERS));
        assert!(workload.check(0, &a, &b).is_err());
        assert!(workload.check(0, &a, &a).is_err());
    }
}
