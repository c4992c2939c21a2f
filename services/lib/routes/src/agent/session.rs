//! One session with both servers: what has been sent, and what has come back.

use std::collections::VecDeque;

use bytes::Bytes;
use ixward_proto::routes::{Dispatch, Stage};

use super::update::Withdrawn;
use crate::limits::WINDOW;

/// What an update settles once it is acknowledged.
pub(super) struct InFlight {
    pub withdrawn: Withdrawn,
    pub changes: usize,
    /// The newest barrier that the update passes, or 0.
    pub barrier: u64,
}

pub(super) struct Session {
    pub id: u64,
    pub epoch: Bytes,
    pub stage: Stage,
    pub sent_end_of_routes: bool,
    pub sent_barrier: u64,
    /// The half that one server has sent, until the other server's arrives.
    pub halves: [Option<Dispatch>; 2],
    acknowledged: u64,
    in_flight: VecDeque<InFlight>,
}

impl Session {
    pub fn new(id: u64, epoch: Bytes) -> Self {
        Self {
            id,
            epoch,
            stage: Stage::Unspecified,
            sent_end_of_routes: false,
            sent_barrier: 0,
            halves: [None, None],
            acknowledged: 0,
            in_flight: VecDeque::new(),
        }
    }

    pub fn has_window(&self) -> bool {
        self.in_flight.len() < WINDOW
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub fn unacknowledged_changes(&self) -> usize {
        self.in_flight.iter().map(|update| update.changes).sum()
    }

    /// Records an update and gives its sequence.
    pub fn send(&mut self, update: InFlight) -> u64 {
        self.in_flight.push_back(update);
        self.acknowledged + self.in_flight.len() as u64
    }

    /// The updates that `sequence` acknowledges for the first time.
    pub fn acknowledge(&mut self, sequence: u64) -> impl Iterator<Item = InFlight> {
        let count = sequence.saturating_sub(self.acknowledged).min(self.in_flight.len() as u64);
        self.acknowledged += count;
        self.in_flight.drain(..count as usize)
    }
}
