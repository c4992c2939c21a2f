//! One path's IKE SAs: when to open one, which to send with, and when to rekey and give up. No I/O, and no clock.

mod policy;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use ixward_tunnel::{Direction, Key, Sa, Volume};

use crate::session::{Lifetime, Session};
use crate::wire::{Change, Notice, SessionId};
use crate::{State, Status, Timers};

/// How long a path that is removed waits for the peer to confirm it.
pub(crate) const FAREWELL: Duration = Duration::from_millis(200);
/// The least time between two attempts to connect, or to rekey.
const RETRY: Duration = Duration::from_secs(1);
/// How long an inbound SA outlives its deletion, for packets on their way.
const LINGER: Duration = Duration::from_secs(2);
/// In each direction. A peer that makes more loses its IKE SA.
const MAX_SAS: usize = 8;
/// What an SA may carry past the volume for its rekey: 20 s at 25 Gbit/s.
const GRACE_BYTES: u64 = 1 << 36;

/// What a path needs done, in order.
pub(crate) enum Action {
    Install(Direction, Sa),
    SendWith(u32),
    Remove(Direction, u32),
    Rekey(Direction, u32),
    /// Deletes an IKE SA, and waits for the peer to agree.
    Close(SessionId),
    /// Deletes an IKE SA at once.
    Abort(SessionId),
}

impl Action {
    pub(crate) fn is_for_plane(&self) -> bool {
        matches!(self, Self::Install(..) | Self::SendWith(_) | Self::Remove(..))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Role {
    /// Whether this end picks one of two working IKE SAs. If both ends did, they could close one each.
    pub leads: bool,
    /// Whether it sends nothing until the peer is known to have the SAs. A member shows that at once, by its reports.
    pub waits: bool,
}

/// An IKE SA that this end is trying to open.
struct Attempt {
    /// Unknown until charon has begun.
    id: Option<SessionId>,
    began: Instant,
}

pub(crate) struct Path {
    timers: Timers,
    role: Role,
    /// Oldest first.
    sessions: Vec<Session>,
    /// SAs that the plane still has, and when it is to lose them.
    retired: Vec<(Direction, u32, Instant)>,
    sending: Option<u32>,
    attempt: Option<Attempt>,
    next_attempt: Instant,
    heard: Instant,
    failure: Option<(State, Instant)>,
    leave_by: Option<Instant>,
    status: Status,
    actions: Vec<Action>,
}

impl Path {
    pub(crate) fn new(timers: Timers, role: Role, now: Instant) -> Self {
        Self {
            timers,
            role,
            sessions: Vec::new(),
            retired: Vec::new(),
            sending: None,
            attempt: None,
            next_attempt: now,
            heard: now,
            failure: None,
            leave_by: None,
            status: Status::new(now),
            actions: Vec::new(),
        }
    }

    /// As of the last [`Self::poll`].
    pub(crate) fn status(&self) -> Status {
        self.status
    }

    /// `jitter`, from 0 to 1, keeps the two ends from rekeying at the same moment.
    pub(crate) fn notice(&mut self, Notice { session: id, initiator, change }: Notice, jitter: f64, now: Instant) {
        let known = self.sessions.iter().position(|session| session.id == Some(id));
        match (change, known) {
            (Change::Connecting, _) => {
                if let Some(attempt) = &mut self.attempt {
                    attempt.id.get_or_insert(id);
                }
            }
            (Change::Established, None) => drop(self.open(id, initiator, now)),
            (Change::AddSa { direction, spi, key, esn }, _) => {
                let index = known.unwrap_or_else(|| self.open(id, initiator, now));
                self.add_sa(index, (direction, spi, key, esn), 1.0 - jitter / 10.0, now);
            }
            (Change::DeleteSa { direction, spi }, _) => self.retire(direction, spi, now),
            (Change::Heard, Some(index)) => {
                (self.sessions[index].heard, self.sessions[index].confirmed, self.heard) = (now, true, now);
            }
            (Change::Rekeyed(new), Some(index)) => {
                self.sessions[index].id = Some(new);
                self.status.ike_rekeys += 1;
                if self.sessions[index].closing {
                    self.actions.push(Action::Close(new));
                }
            }
            // It escaped an abort by changing its id.
            (Change::Rekeyed(new), None) => self.actions.push(Action::Abort(new)),
            (Change::Closed, Some(index)) => self.forget(index, now),
            (Change::Closed, None) => self.end_attempt(id),
            (Change::AuthenticationFailed, _) => self.fail(State::AuthenticationFailed, now),
            (Change::NoProposal, _) => self.fail(if initiator { State::NotConsented } else { State::Mismatch }, now),
            (Change::Established, Some(_)) | (Change::Heard, None) => {}
        }
    }

    /// charon would not take the path's connection.
    pub(crate) fn cannot_connect(&mut self, now: Instant) {
        self.attempt = None;
        self.fail(State::Mismatch, now);
    }

    /// The plane says that an SA has carried its share or, if `hard`, all that it may.
    pub(crate) fn worn(&mut self, direction: Direction, spi: u32, hard: bool, now: Instant) {
        for sa in self.sessions.iter_mut().flat_map(|session| &mut session.sas).filter(|sa| sa.is(direction, spi)) {
            sa.rekey_at = Some(now.max(sa.added + RETRY));
            if hard {
                sa.expires = now;
            }
        }
    }

    pub(crate) fn rekey(&mut self, now: Instant) {
        let sas = self.sessions.iter_mut().flat_map(|session| &mut session.sas);
        for sa in sas.filter(|sa| sa.direction == Direction::Outbound && Some(sa.spi) == self.sending) {
            sa.rekey_at = Some(now);
        }
    }

    /// A packet on an inbound SA shows that the peer has the whole pair.
    pub(crate) fn confirm(&mut self, has_received: impl Fn(u32) -> bool) {
        for session in self.sessions.iter_mut().filter(|session| !session.confirmed) {
            session.confirmed = session.sas.iter().any(|sa| sa.direction == Direction::Inbound && has_received(sa.spi));
        }
    }

    /// The plane refused the newest SA with this SPI.
    pub(crate) fn refused(&mut self, direction: Direction, spi: u32, now: Instant) {
        let holds = |session: &Session| session.sas.last().is_some_and(|sa| sa.is(direction, spi));
        if let Some(index) = self.sessions.iter().rposition(holds) {
            self.sessions[index].sas.pop();
            self.abort(index, now);
        }
    }

    /// charon has been replaced by one that knows nothing.
    pub(crate) fn orphan(&mut self, now: Instant) {
        self.sessions.iter_mut().for_each(|session| session.id = None);
        (self.attempt, self.next_attempt) = (None, now);
    }

    /// Closes everything, by `deadline` at the latest.
    pub(crate) fn leave(&mut self, deadline: Instant) {
        self.leave_by = Some(self.leave_by.map_or(deadline, |earlier| earlier.min(deadline)));
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.leave_by.is_some()
    }

    pub(crate) fn has_left(&self) -> bool {
        self.is_leaving() && self.sessions.is_empty() && self.retired.is_empty()
    }

    fn open(&mut self, id: SessionId, initiator: bool, now: Instant) -> usize {
        self.end_attempt(id);
        self.heard = now;
        self.sessions.push(Session::new(id, initiator, now));
        self.sessions.len() - 1
    }

    fn fail(&mut self, state: State, now: Instant) {
        self.failure = Some((state, now));
    }

    fn end_attempt(&mut self, id: SessionId) {
        self.attempt.take_if(|attempt| attempt.id == Some(id));
    }

    fn add_sa(
        &mut self,
        index: usize,
        (direction, spi, key, esn): (Direction, u32, Key, bool),
        share: f64,
        now: Instant,
    ) {
        let held = self.sessions.iter().flat_map(|session| &session.sas).filter(|sa| sa.direction == direction).count();
        if held >= MAX_SAS {
            return self.abort(index, now);
        }
        let mut lingering = self.retired.iter().enumerate().filter(|(_, sa)| sa.0 == direction).map(|(at, _)| at);
        if let Some(oldest) = lingering.next().filter(|_| held + 1 + lingering.count() >= MAX_SAS) {
            self.actions.push(Action::Remove(direction, self.retired.remove(oldest).1));
        }

        let Timers { rekey_after, rekey_bytes, .. } = self.timers;
        let soft = Volume { bytes: (rekey_bytes as f64 * share) as u64, packets: 0 };
        let hard = Volume { bytes: rekey_bytes.saturating_add(GRACE_BYTES), packets: 0 };
        self.actions.push(Action::Install(direction, Sa { spi, key, esn, soft, hard }));

        let (session, outbound) = (&mut self.sessions[index], direction == Direction::Outbound);
        self.status.rekeys += u64::from(outbound && session.keyed);
        session.keyed |= outbound;
        let rekey_at = outbound.then(|| now + rekey_after.mul_f64(share));
        let expires = now + rekey_after + self.timers.grace(rekey_after);
        session.sas.push(Lifetime { direction, spi, esn, added: now, rekey_at, expires });
    }

    fn retire(&mut self, direction: Direction, spi: u32, now: Instant) {
        for session in &mut self.sessions {
            self.retired.extend(session.sas.extract_if(.., |sa| sa.is(direction, spi)).map(|sa| retirement(&sa, now)));
        }
    }

    fn forget(&mut self, index: usize, now: Instant) {
        let session = self.sessions.remove(index);
        self.retired.extend(session.sas.iter().map(|sa| retirement(sa, now)));
        if !session.keyed && self.failure.is_none_or(|(_, at)| at < session.established) {
            self.fail(State::Mismatch, now);
        }
    }

    fn abort(&mut self, index: usize, now: Instant) {
        self.actions.extend(self.sessions[index].id.map(Action::Abort));
        self.forget(index, now);
    }
}

fn retirement(sa: &Lifetime, now: Instant) -> (Direction, u32, Instant) {
    let linger = if sa.direction == Direction::Inbound { LINGER } else { Duration::ZERO };
    (sa.direction, sa.spi, sa.expires.min(now + linger))
}
