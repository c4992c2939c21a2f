//! A member's end of a filter instance. See docs/filter.md.
//!
//! A [`Session`] attests the enclave and talks to it over any [`Transport`], and [`connect`] opens one over gRPC.
//! The host can stall any call, so the caller sets a deadline.

mod grpc;
mod session;

use std::io;

pub use grpc::{Connection, Grpc, connect};
use ixward_enclave::channel::{Broken, MAX_MESSAGE_BYTES};
pub use ixward_enclave::protocol::{Counts, Refusal, Volume};
pub use session::{Session, Transport, Trust};

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No connection was made.
    #[error(transparent)]
    Unreachable(#[from] ixward_transport::Error),
    /// Nothing was sent to the instance.
    #[error("the instance is not trusted: {0}")]
    Attestation(#[from] ixward_attest::Refusal),
    /// Nothing has changed, and the session goes on.
    #[error("the instance refuses: {0}")]
    Refused(#[from] Refusal),
    /// Nothing was sent, and the session goes on.
    #[error("the rules take {0} bytes, and a message to an instance holds {MAX_MESSAGE_BYTES}")]
    TooLarge(usize),
    /// The call may or may not have taken effect, and the session is over.
    #[error("the instance did not answer: {0}")]
    Transport(#[from] io::Error),
    /// Likewise.
    #[error(transparent)]
    Broken(#[from] Broken),
    /// The session was over before this call.
    #[error("an earlier call to the instance got no answer, so the channel is closed: connect again")]
    Closed,
}
