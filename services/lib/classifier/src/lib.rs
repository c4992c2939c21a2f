//! Finding a packet's first matching rule, and the filter's verdict on it.
//!
//! Rules are spread over a few hash tables. Each table hashes only bits that all of its rules fix, so a packet costs one
//! probe for each table and a comparison with the few rules found there. No rule is stored in two tables, which keeps
//! memory linear. The crate does no I/O, so it runs in an enclave.

mod classifier;
mod engine;
mod entry;
mod expand;
mod key;
mod places;
mod plan;
mod processor;
mod sampler;
mod table;

pub use classifier::{Classifier, Error, NO_MATCH};
pub use engine::{Engine, Verdict};
pub use places::Places;
pub use processor::accelerated;

/// The packets that go through each stage together. Longer slices are taken in bursts of this many.
pub const BURST: usize = 64;
