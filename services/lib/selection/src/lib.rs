//! Load-aware route selection in epochs, without I/O.
//!
//! In each epoch every agent casts a [`ballot`] of the same size, as XOR shares. The two [`server`]s add the ports'
//! [`load`], run SELECT-BEST on each ranking, and return shares of the winners. The [`agent`] damps its moves.

pub mod agent;
pub mod ballot;
pub mod load;
pub mod server;
#[cfg(test)]
mod tests;

use std::time::Duration;

/// Raised by any change to the messages, the layout of a ballot or a score, or the size of a slice.
pub const PROTOCOL_VERSION: u32 = 1;

/// The most rankings in a ballot.
pub const MAX_RANKINGS: u32 = 32;

/// The longest period that a server may ask for.
const MAX_PERIOD: Duration = Duration::from_secs(3600);

/// A message that the protocol does not allow. None quotes a share.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The two ends run releases that cannot work together.
    #[error("the other end speaks version {0} of the selection protocol, and this one version {PROTOCOL_VERSION}")]
    Version(u32),
    /// A figure is outside its limits.
    #[error("{0}")]
    Range(&'static str),
    /// A share does not fit the epoch.
    #[error("a share of {actual} bytes came where one of {expected} was due")]
    Size {
        /// What the epoch calls for.
        expected: usize,
        /// What came.
        actual: usize,
    },
    /// A message is of the wrong kind, or out of turn.
    #[error("another message came where {0} was due")]
    Unexpected(&'static str),
}

fn check_version(version: u32) -> Result<(), Fault> {
    if version == PROTOCOL_VERSION { Ok(()) } else { Err(Fault::Version(version)) }
}

fn check_size(bytes: &[u8], expected: usize) -> Result<(), Fault> {
    if bytes.len() == expected { Ok(()) } else { Err(Fault::Size { expected, actual: bytes.len() }) }
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
