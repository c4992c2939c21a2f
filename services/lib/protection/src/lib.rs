//! A member's contracts with the DDoS filter. See docs/protection.md.
//!
//! The [`machine`] makes every decision. [`Protection`] runs it on a thread of its own, since it stores files and may
//! handle 150,000 rules at a time, and gives placement, each instance and each roster a task.
//!
//! [`splitbox`] steers other prefixes to SplitBox, and [`Claims`] keeps the two apart.

mod claims;
mod config;
pub mod machine;
mod runtime;
pub mod splitbox;

pub use claims::Claims;
pub use config::Config;
pub use runtime::{Protection, add_refusal};
