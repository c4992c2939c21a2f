//! One session with both servers: what has been sent, and what has come back.

use std::collections::VecDeque;

use bytes::Bytes;
use ixward_directory::Side;
use ixward_proto::routes::{Dispatch, Stage};

use super::{Mismatch, update::Withdrawn};
use crate::{half_key::HalfKey, limits::WINDOW};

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
    half_keys: [HalfKey; 2],
    last_joined: u64,
    acknowledged: u64,
    in_flight: VecDeque<InFlight>,
}

impl Session {
    pub fn new(id: u64, epoch: Bytes, half_keys: [HalfKey; 2]) -> Self {
        Self {
            id,
            epoch,
            stage: Stage::Unspecified,
            sent_end_of_routes: false,
            sent_barrier: 0,
            halves: [None, None],
            half_keys,
            last_joined: 0,
            acknowledged: 0,
            in_flight: VecDeque::new(),
        }
    }

    /// Takes a server's half, and gives both once the other's is there.
    pub fn pair_up(&mut self, side: Side, half: Dispatch) -> Result<Option<[Dispatch; 2]>, Mismatch> {
        let stands_for_carried = half.content.is_none();
        if stands_for_carried && half.id <= self.last_joined {
            return Ok(None);
        }
        let waiting = &mut self.halves[side.other().index()];
        let other = if !half.sealed_half.is_empty() {
            waiting.take_if(|waiting| waiting.id <= half.id);
            let opened = self.half_keys[side.other().index()].open(&half.sealed_half, half.id, self.last_joined);
            opened.ok_or(Mismatch("a carried half that was altered, or is out of turn"))?
        } else if let Some(other) = waiting.take() {
            other
        } else {
            self.halves[side.index()] = Some(half);
            return Ok(None);
        };
        self.last_joined = half.id;
        Ok(Some([half, other]))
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
