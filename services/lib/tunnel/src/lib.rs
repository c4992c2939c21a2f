//! A surelink's data plane: threads that carry packets between a TUN device and ESP in UDP, over several paths.
//!
//! A [`Plane`] is told its links, paths and SAs, and passes IKE through untouched. [`Routes`] keeps the kernel from
//! sending or accepting their traffic in clear. docs/surelink-tunnel.md describes both.

mod bucket;
mod choice;
mod config;
mod counters;
mod egress;
mod error;
mod ike;
mod ingress;
// Public for e2e/fuzz.
#[doc(hidden)]
pub mod inner;
mod kernel;
mod plane;
mod relay;
mod sa;
mod sending;
mod spans;
mod tables;
mod threads;

pub use config::{Direction, Endpoint, Event, Link, LinkId, MAX_MTU, MIN_MTU, Options, Path, Prefixes};
pub use counters::{Drops, LinkStatus, PathStatus, Reason, Status, Traffic};
pub use error::Error;
pub use ixward_esp::{BadKey, Key};
pub use ixward_probing::{PathId, Sample};
pub use kernel::routes::Routes;
pub use plane::Plane;
pub use relay::{Leg, Relaying, Via};
pub use sa::{Sa, Volume};
