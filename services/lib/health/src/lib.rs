//! Judges a surelink's paths from their samples, and says how much traffic each should carry.
//!
//! Give a [`Link`] an [`Observation`] of each path every 100 ms. Times are durations since any fixed start of one
//! monotonic clock, which need not be the samples' own.

mod alarm;
mod choice;
mod evidence;
mod health;
mod lag;
mod link;
mod onset;
mod path;
pub mod plan;
mod recent;
mod settings;
mod signs;
mod standing;
mod strain;
mod tally;
mod timing;
mod watch;

pub use alarm::{Alarm, Cause, Direction};
pub use evidence::Observation;
pub use health::{Estimate, Figures, Health, Point, Verdict};
pub use link::Link;
pub use path::Path;
pub use settings::{Invalid, Settings};
pub use tally::Sizes;
