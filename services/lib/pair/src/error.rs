//! Why a link could not be made, or is over.

use std::time::Duration;

use crate::MAX_NOTE_BYTES;

/// All but [`Self::NoteTooLarge`] mean that the link is closed. No error holds anything secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PairError {
    /// The connection could not be made, was refused, or ended.
    #[error("no link to the other server: {0}")]
    Lost(String),
    /// The servers run releases that cannot work together.
    #[error("server A speaks version {a} of the link protocol and server B version {b}, so they cannot pair")]
    Version {
        /// Server A's version.
        a: u32,
        /// Server B's version.
        b: u32,
    },
    /// The other server did not take a step that it owed.
    #[error("the other server did not respond for {0:?}, so the link is closed")]
    Silent(Duration),
    /// The other server sent something that the protocol does not allow.
    #[error("the other server sent {0}, so the link is closed")]
    Protocol(&'static str),
    /// The servers began different batches.
    #[error("the servers disagree on {0}, so nothing was computed and the link is closed")]
    Disagreement(&'static str),
    /// A message or the caller's shares did not fit the computation.
    #[error("{0}, so the link is closed")]
    Computation(#[from] ixward_mpc::Error),
    /// A batch was dropped before it ended, which left the two pools out of step.
    #[error("a batch was abandoned half-way, so the link is closed")]
    Abandoned,
    /// The note was not sent. The link goes on.
    #[error("a note of {0} bytes was not sent: the limit is {MAX_NOTE_BYTES}")]
    NoteTooLarge(usize),
}

impl PairError {
    pub(crate) fn lost(error: impl std::error::Error + 'static) -> Self {
        Self::Lost(ixward_transport::describe(&error))
    }

    pub(crate) fn closed() -> Self {
        Self::Lost("it closed the link".to_owned())
    }
}
