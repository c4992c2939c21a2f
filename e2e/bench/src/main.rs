//! Benchmarks against the peers' figures.

fn main() {}
