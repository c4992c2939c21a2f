//! Which path a flow takes: weighted rendezvous hashing.
//!
//! Each path draws a time for the flow from an exponential distribution whose rate is its weight, and the earliest wins.
//! A path's draw depends on no other path, so when its weight changes, flows move only to it or from it.

/// A path that has an SA.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// Secret, and constant for the path.
    pub salt: u64,
    pub weight: f64,
}

/// Picks by a flow's keyed hash. Paths that weigh nothing are used only if all do, and then equally.
#[inline]
pub fn choose<T>(flow: u64, candidates: impl Iterator<Item = (T, Candidate)>) -> Option<T> {
    let timed = candidates.map(|(path, Candidate { salt, weight })| {
        let time = -uniform(flow ^ salt).ln();
        (path, (time / weight, time))
    });
    timed.reduce(|best, next| if next.1 < best.1 { next } else { best }).map(|(path, _)| path)
}

/// Between 0 and 1, and neither, by SplitMix64's finaliser.
fn uniform(mut bits: u64) -> f64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (((bits ^ bits >> 31) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    const FLOWS: usize = 40_000;

    fn paths(weights: [f64; 4]) -> Vec<usize> {
        let mut rng = StdRng::seed_from_u64(1);
        let candidates = weights.map(|weight| Candidate { salt: rng.random(), weight });
        (0..FLOWS).filter_map(|_| choose(rng.random(), candidates.into_iter().enumerate())).collect()
    }

    #[test]
    fn shares_follow_the_weights() {
        for (weights, shares) in [([1.0, 2.0, 0.0, 5.0], [0.125, 0.25, 0.0, 0.625]), ([0.0; 4], [0.25; 4])] {
            let paths = paths(weights);
            for (path, share) in shares.into_iter().enumerate() {
                let found = paths.iter().filter(|&&chosen| chosen == path).count() as f64 / FLOWS as f64;
                assert!((found - share).abs() <= share * 0.05, "{found} for {share}");
            }
        }
    }

    #[test]
    fn a_lighter_path_gives_up_flows_and_no_other_does() {
        for weight in [0.0, 0.1, 0.9] {
            let mut pairs = paths([1.0, 1.0, 2.0, 1.0]).into_iter().zip(paths([1.0, weight, 2.0, 1.0]));
            assert!(pairs.all(|(before, after)| before == after || before == 1));
        }
    }
}
