//! An agent's dealings with one pair of servers.

use std::time::Instant;

use bytes::Bytes;
use ixward_proto::routes::Stage;

use super::{exports::Exports, session::Session};

/// What an agent knows of one server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// There is no stream.
    #[default]
    Down,
    /// The server answers, but has no link to the other one.
    Unpaired,
    /// The server has the link of this epoch to the other one.
    Paired(Bytes),
}

#[derive(Default)]
pub(super) struct Feed {
    /// The member's routes that live on this pair.
    pub exports: Exports,
    pub links: [Link; 2],
    pub session: Option<Session>,
    /// No session begins before this, after one that ended in trouble.
    pub resume_at: Option<Instant>,
    /// Whether a route was dropped that a newer directory may allow, by listing its announcer or a new key for it.
    pub missed_newcomer: bool,
    pub passed_barrier: u64,
    /// Each server's encoded ASPA records.
    pub aspas: [Option<Bytes>; 2],
    /// Whether server A holds SELECT-BEST epochs.
    pub selecting: bool,
}

impl Feed {
    pub fn common_epoch(&self) -> Option<&Bytes> {
        match &self.links {
            [Link::Paired(a), Link::Paired(b)] if a == b => Some(a),
            _ => None,
        }
    }

    pub fn has_reached(&self, stage: Stage) -> bool {
        self.session.as_ref().is_some_and(|session| session.stage >= stage)
    }

    /// Own changes that this pair has not dispatched.
    pub fn unsent(&self) -> usize {
        self.exports.queued() + self.session.as_ref().map_or(0, Session::unacknowledged_changes)
    }
}
