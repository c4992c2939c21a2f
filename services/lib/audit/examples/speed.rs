//! The time to hash and count a packet on one core: `cargo run --release -p ixward-audit --example speed`.

use std::hint::black_box;
use std::time::Instant;

use ixward_audit::{AuditKey, Role, Tally};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

const PACKETS: usize = 4096;
const BURST: usize = 64;
/// The Ethernet header and checksum.
const FRAMING: usize = 18;
const IMIX: [usize; 12] = [64, 64, 64, 64, 64, 64, 64, 594, 594, 594, 594, 1518];

/// Nanoseconds for each packet in the best of many passes, since others may share the core.
fn best(mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed().as_nanos() as f64 / PACKETS as f64
    };
    (0..500).map(timed).fold(f64::INFINITY, f64::min)
}

fn main() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut tally = |role| Tally::new(role, 1).with_keys(&[AuditKey::random(&mut rng)]);
    let victim = tally(Role::Victim);
    let neighbours: Vec<_> = (0..500).map(|_| tally(Role::Neighbour)).collect();
    for (name, frames) in [("64", &[64][..]), ("594", &[594]), ("1518", &[1518]), ("IMIX", &IMIX)] {
        let lengths: Vec<_> = (0..PACKETS).map(|_| frames[rng.random_range(0..frames.len())] - FRAMING).collect();
        let mut bytes = vec![0; lengths.iter().sum()];
        rng.fill_bytes(&mut bytes);
        let mut rest = &bytes[..];
        let packets: Vec<_> = lengths.iter().filter_map(|&length| rest.split_off(..length)).collect();
        let one = best(|| packets.chunks(BURST).for_each(|burst| victim.add(0, black_box(burst))));
        print!("{name:>4} frames: the victim {one:.1} ns");
        for count in [16, 500] {
            let mixed: Vec<_> = packets.iter().map(|it| (&neighbours[rng.random_range(0..count)], *it)).collect();
            let each =
                best(|| mixed.chunks(BURST).for_each(|burst| Tally::add_each(0, black_box(burst).iter().copied())));
            print!(", {count} neighbours {each:.1} ns");
        }
        println!();
    }
}
