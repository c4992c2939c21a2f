//! The rule language of the filter and SplitBox.
//!
//! Without the feature `file` this crate holds the model and its wire form, and runs in an enclave.

mod action;
mod chain;
#[cfg(feature = "file")]
mod file;
mod ranges;
mod rule;
mod set;
mod shape;
#[cfg(feature = "file")]
mod unreachable;
mod wire;

pub use action::{Action, Share};
pub use chain::{Chain, Effect, Function, Limit, MAX_FUNCTIONS, MAX_POOL, Step, Unit};
#[cfg(feature = "file")]
pub use file::{FileError, MAX_FILE_BYTES};
pub use ranges::Ranges;
pub use rule::{Fragments, Rule, TcpFlags};
pub use set::{Invalid, Label, MAX_NAME_BYTES, MAX_RANGES, MAX_RANGES_IN_FIELD, MAX_RULES, RuleSet};
pub use shape::{Contradiction, Prefix, Shape};
#[cfg(feature = "file")]
pub use unreachable::{Findings, Reason, Unreachable};
