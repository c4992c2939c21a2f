//! Seeded simulations. `--nocapture` prints the figures that the manual quotes.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod causes;
mod meters;
mod model;
mod plan;
mod statistics;
mod steadiness;
