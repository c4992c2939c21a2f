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
