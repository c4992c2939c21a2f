//! Measures a surelink's paths in a way that they cannot cheat.
//!
//! Each end has a [`Meter`], which hears of every packet that is sent or accepted, and talks to the other end's inside
//! the tunnel. Times are durations since any fixed start of one monotonic clock.

mod class;
mod cover;
mod inbound;
mod ledger;
mod message;
mod meter;
mod outbound;
mod path;
mod sample;
mod sampler;

use std::time::Duration;

pub use class::{CLASSES, Class};
pub use cover::MAX_COVER;
pub use message::Malformed;
pub use meter::{Meter, Outgoing};
pub use sample::{Delay, Probe, Sample};

/// The most paths of one link.
pub const MAX_PATHS: usize = 8;
/// How often to call [`Meter::poll`].
pub const TICK: Duration = Duration::from_millis(10);

/// Names a path at this end.
pub type PathId = u32;

/// Packets of one SA and size class, with consecutive sequence numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The SA's.
    pub spi: u32,
    /// The first packet's sequence number, with its high bits.
    pub first: u64,
    /// How many packets there are.
    pub count: u32,
    /// Of each of them.
    pub class: Class,
}

impl Run {
    fn end(&self) -> u64 {
        self.first.saturating_add(self.count.into())
    }

    /// How many of its packets have a sequence number up to `mark`.
    fn count_up_to(&self, mark: u64) -> u32 {
        mark.saturating_add(1).saturating_sub(self.first).min(self.count.into()) as u32
    }
}
