//! The private route exchange protocol, without I/O.
//!
//! An [`agent::Agent`] seals its member's routes and gives each [`server::RouteServer`] one share of who may open
//! them. Both are state machines: the caller carries their messages, and tells them the time.

pub mod agent;
mod classic;
mod half_key;
pub mod limits;
pub mod policy;
mod prefix;
pub mod seal;
pub mod server;
pub mod share;

/// The version of the messages in `ixward.routes.v1`, stated in each handshake.
pub const PROTOCOL_VERSION: u32 = 2;

/// How long routes are kept, as stale, while the servers cannot confirm them.
pub const DEFAULT_STALE_TIME: std::time::Duration = std::time::Duration::from_mins(15);
