//! What an agent does with each message from a server.

use std::time::{Duration, Instant};

use ixward_directory::Side;
use ixward_proto::routes::{Dispatch, EndReason, ExchangeResponse, SessionEnd, Stage, exchange_response::Kind};

use super::{Agent, Link, Mismatch, announcer, join::Joined};
use crate::{
    limits::{MAX_ROUTES, MAX_SEALED_BYTES},
    seal::{Forgery, Handle},
};

/// Something that the member's operator should hear about. The agent has already dealt with it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    /// The rest of the dispatch was used.
    #[error("dropped a route from another member: {0}")]
    Forgery(Forgery),
    /// The session starts again.
    #[error("restarting the session: {0}")]
    Mismatch(Mismatch),
    /// The session starts again.
    #[error("the route servers ended the session: one of them lost its stream from this agent")]
    Interrupted,
    /// The session starts again.
    #[error("the route servers ended the session: they received different updates from this agent")]
    UpdatesDiffer,
    /// The member's routes are withdrawn, and the session starts again after a while.
    #[error(
        "the route servers ended the session and withdrew this member's routes: they keep at most {MAX_ROUTES} \
         routes and {} MiB of sealed routes for one member",
        MAX_SEALED_BYTES >> 20
    )]
    TooManyRoutes,
}

impl Trouble {
    /// Every new session sends the member's whole table to everyone, so a lasting fault must not spin.
    fn pause(&self) -> Duration {
        match self {
            Self::Forgery(_) | Self::Interrupted => Duration::from_millis(200),
            Self::Mismatch(_) | Self::UpdatesDiffer => Duration::from_secs(5),
            Self::TooManyRoutes => Duration::from_secs(300),
        }
    }
}

impl Agent {
    /// Whether to read from this server. A server's messages wait while the other's half of a dispatch is missing,
    /// which keeps them in order and bounds what is buffered.
    pub fn can_receive(&self, side: Side) -> bool {
        self.session.as_ref().is_none_or(|session| session.halves[side.index()].is_none())
    }

    /// Takes a server's next message, which [`Agent::can_receive`] must have allowed.
    pub fn receive(&mut self, side: Side, response: ExchangeResponse, now: Instant) -> Result<(), Trouble> {
        match response.kind {
            Some(Kind::PairStatus(status)) if status.epoch.is_empty() => self.set_link(side, Link::Unpaired, now),
            Some(Kind::PairStatus(status)) => self.set_link(side, Link::Paired(status.epoch.to_vec().into()), now),
            Some(Kind::SessionEnd(end)) => self.ended(&end, now)?,
            Some(Kind::Dispatch(half)) => self.receive_half(side, half, now)?,
            Some(Kind::Withdrawal(withdrawal)) => Handle::split(&withdrawal.handles).for_each(|h| self.rib.remove(h)),
            None => {}
        }
        Ok(())
    }

    fn ended(&mut self, end: &SessionEnd, now: Instant) -> Result<(), Trouble> {
        if self.session.as_ref().is_none_or(|session| session.id != end.session) {
            return Ok(());
        }
        let trouble = match end.reason() {
            EndReason::Unspecified | EndReason::Interrupted => Trouble::Interrupted,
            EndReason::UpdatesDiffer => Trouble::UpdatesDiffer,
            EndReason::TooManyRoutes => Trouble::TooManyRoutes,
        };
        Err(self.restart(trouble, now))
    }

    fn restart(&mut self, trouble: Trouble, now: Instant) -> Trouble {
        self.end_session(now);
        self.resume_at = Some(now + trouble.pause());
        trouble
    }

    fn receive_half(&mut self, side: Side, half: Dispatch, now: Instant) -> Result<(), Trouble> {
        let Some(session) = self.session.as_mut().filter(|session| session.id == half.session) else { return Ok(()) };
        let Some(other) = session.halves[side.other().index()].take() else {
            session.halves[side.index()] = Some(half);
            return Ok(());
        };
        let (acknowledged, stage) = (half.acknowledged, half.stage());
        let joined = match Joined::new([half, other]) {
            Ok(joined) => joined,
            Err(mismatch) => return Err(self.restart(Trouble::Mismatch(mismatch), now)),
        };
        session.stage = stage;
        for update in session.acknowledge(acknowledged) {
            update.withdrawn.into_iter().for_each(|(nlri, salt)| self.exports.confirm_withdrawn(nlri, salt));
            self.passed_barrier = self.passed_barrier.max(update.barrier);
        }
        let forgery = self.apply(&joined);
        if stage == Stage::Complete {
            self.rib.drop_stale();
        }
        forgery.map_or(Ok(()), |forgery| Err(Trouble::Forgery(forgery)))
    }

    /// Withdrawals and announcements take effect together, so that a replacement is never seen as a withdrawal.
    fn apply(&mut self, joined: &Joined) -> Option<Forgery> {
        joined.withdrawn().for_each(|handle| self.rib.remove(handle));
        let mut first_forgery = None;
        for opened in joined.opened() {
            match opened {
                Ok((handle, mut route, treatment)) => match announcer(&self.directory, route.announcer) {
                    Some(announcer) => {
                        route.attributes = treatment.apply(route.attributes, announcer.asn);
                        self.rib.insert(handle, route);
                    }
                    None => {
                        let has_left = route.announcer < self.directory.width()
                            && self.directory.member(route.announcer).is_none();
                        self.missed_newcomer |= !has_left;
                    }
                },
                Err(forgery) => {
                    self.forgeries += 1;
                    first_forgery.get_or_insert(forgery);
                }
            }
        }
        first_forgery
    }
}
