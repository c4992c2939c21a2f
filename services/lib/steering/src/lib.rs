//! Rosters: which filter instances or SplitBox entry a prefix's traffic goes to. See docs/steering.md.
//!
//! A victim signs a [`Roster`], and the [`SignedRoster`] travels inside its sealed routes. Each neighbour checks it,
//! and picks an instance as the next hop. Nothing here does I/O or reads a clock.

mod check;
mod roster;
mod signed;

use std::time::Duration;

pub use check::{Ignored, host_at};
pub use roster::{Entry, Invalid, Roster};
pub use signed::SignedRoster;

/// The most instances in a roster. With them, it fits a sealed route beside the longest attributes.
pub const MAX_INSTANCES: usize = 32;
/// How far ahead of a neighbour's clock a roster may expire. It bounds how long a dead victim's traffic stays steered.
pub const MAX_LIFETIME: Duration = Duration::from_hours(24);
/// The most different rosters that a neighbour keeps from one announcer.
pub const MAX_ROSTERS: usize = 4096;
