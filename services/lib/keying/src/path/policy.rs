//! The decisions that follow from a path's state and the time.

use std::mem;
use std::time::Instant;

use super::{Action, Attempt, Path, RETRY};
use crate::State;
use crate::session::Session;

impl Path {
    /// Call it after every change, and many times a second.
    pub(crate) fn poll(&mut self, now: Instant) -> Vec<Action> {
        self.drop_finished(now);
        self.close_spares(now);
        self.rekey_due(now);
        self.end_attempt_if_over(now);

        // What a responder sent too early would be lost, and blamed on the path.
        let ready = self.best(now).map(|index| &self.sessions[index]).filter(|it| it.confirmed || !self.role.waits);
        // The switch comes before the removal, so that no packet finds the path without an SA.
        let outbound = ready.and_then(Session::outbound).map(|sa| (sa.spi, sa.esn));
        let spi = outbound.map(|(spi, _)| spi);
        if mem::replace(&mut self.sending, spi) != spi {
            self.actions.extend(spi.map(Action::SendWith));
        }
        let leaving = self.is_leaving();
        let due = self.retired.extract_if(.., |&mut (_, _, at)| leaving || at <= now);
        self.actions.extend(due.map(|(direction, spi, _)| Action::Remove(direction, spi)));

        let state = self.state(now);
        if state != self.status.state {
            (self.status.state, self.status.since) = (state, now);
        }
        self.status.esn = outbound.is_some_and(|(_, esn)| esn);
        self.status.sessions = self.sessions.iter().filter(|session| session.is_open()).count();
        mem::take(&mut self.actions)
    }

    /// Whether it is time to open an IKE SA.
    pub(crate) fn wants_attempt(&self, now: Instant) -> bool {
        let hopeful = self.sessions.iter().any(|session| session.is_open() && self.is_live(session, now));
        !hopeful && !self.is_leaving() && self.attempt.is_none() && now >= self.next_attempt
    }

    /// charon is being asked to open one.
    pub(crate) fn begin_attempt(&mut self, now: Instant) {
        (self.attempt, self.next_attempt) = (Some(Attempt { id: None, began: now }), now + RETRY);
    }

    fn is_live(&self, session: &Session, now: Instant) -> bool {
        session.heard_within(self.timers.ike_timeout, now)
    }

    /// The session to send with. Among equals it is the newest, since a peer that has restarted has no other.
    fn best(&self, now: Instant) -> Option<usize> {
        let keyed = self.sessions.iter().enumerate().filter(|(_, session)| session.outbound().is_some());
        keyed.max_by_key(|(_, s)| (s.confirmed, self.is_live(s, now), !s.closing)).map(|(index, _)| index)
    }

    /// The best session, if both ends are known to have it.
    fn settled(&self, now: Instant) -> Option<usize> {
        let works = |session: &Session| session.is_open() && session.confirmed && self.is_live(session, now);
        self.best(now).filter(|&index| works(&self.sessions[index]))
    }

    fn drop_finished(&mut self, now: Instant) {
        for index in (0..self.sessions.len()).rev() {
            let session = &self.sessions[index];
            let dead = !session.heard_within(self.timers.dead_after, now);
            let expired = session.sas.iter().any(|sa| sa.expires <= now);
            // IKE_AUTH can succeed without making ESP SAs, and a peer can delete them alone.
            let bare = session.outbound().is_none() && now >= session.established + RETRY && !session.closing;
            let late = self.leave_by.is_some_and(|by| by <= now || session.id.is_none() || !self.is_live(session, now));
            if expired {
                tracing::warn!("an SA has reached its hard lifetime without a rekey");
            }
            if dead || expired || bare || late {
                self.abort(index, now);
            }
        }
    }

    /// Two ends that connect at once make two sessions, and an end that restarts leaves one behind at the other.
    fn close_spares(&mut self, now: Instant) {
        let (settled, leaving) = (self.settled(now), self.is_leaving());
        if settled.is_none() && !leaving {
            return;
        }
        let chosen = self.role.leads && settled.is_some_and(|index| now >= self.sessions[index].established + RETRY);
        for index in (0..self.sessions.len()).rev().filter(|&index| leaving || Some(index) != settled) {
            if !self.is_live(&self.sessions[index], now) {
                self.abort(index, now);
                continue;
            }
            let session = &mut self.sessions[index];
            if session.is_open() && (leaving || chosen && session.confirmed) {
                session.closing = true;
                self.actions.extend(session.id.map(Action::Close));
            }
        }
    }

    fn rekey_due(&mut self, now: Instant) {
        for sa in self.sessions.iter_mut().filter(|session| session.is_open()).flat_map(|session| &mut session.sas) {
            if sa.rekey_at.is_some_and(|at| at <= now) {
                sa.rekey_at = Some(now + RETRY);
                self.actions.push(Action::Rekey(sa.direction, sa.spi));
            }
        }
    }

    fn end_attempt_if_over(&mut self, now: Instant) {
        // Only a settled session ends an attempt. Otherwise each end could give up its own for the other's.
        let needless = self.is_leaving() || self.settled(now).is_some();
        let dead_after = self.timers.dead_after;
        let over = |attempt: &mut Attempt| needless && attempt.id.is_some() || now >= attempt.began + dead_after;
        self.actions.extend(self.attempt.take_if(over).and_then(|attempt| attempt.id).map(Action::Abort));
    }

    fn state(&mut self, now: Instant) -> State {
        let recent = |at: Instant| now < at + self.timers.ike_timeout;
        let best = self.best(now).map(|index| &self.sessions[index]);
        if best.is_some_and(|session| session.confirmed && self.is_live(session, now)) {
            self.failure = None;
            return State::Up;
        }
        match self.failure {
            Some((state, at)) if recent(at) => state,
            _ if recent(self.heard) => State::Connecting,
            _ => State::NoAnswer,
        }
    }
}
