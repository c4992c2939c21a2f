//! What an agent does with each message from a server.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use bytes::Bytes;
use ixward_directory::{PairId, Side};
use ixward_proto::routes::{
    AspaSet, Dispatch, EndReason, ExchangeResponse, PairStatus, SessionEnd, Stage, Verdict, exchange_response::Kind,
};
use ixward_vetting::Reason;
use prost::Message;

use super::{Agent, Link, Mismatch, announcer, feed::Feed, join::Joined, session::Session};
use crate::{
    limits::{MAX_ROUTES, MAX_SEALED_BYTES},
    prefix,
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
    pub fn can_receive(&self, pair: PairId, side: Side) -> bool {
        self.session(pair).is_none_or(|session| session.halves[side.index()].is_none())
    }

    fn session(&self, pair: PairId) -> Option<&Session> {
        self.feeds.get(&pair)?.session.as_ref()
    }

    /// Takes a server's next message, which [`Agent::can_receive`] must have allowed.
    pub fn receive(
        &mut self,
        pair: PairId,
        side: Side,
        response: ExchangeResponse,
        now: Instant,
    ) -> Result<(), Trouble> {
        match response.kind {
            Some(Kind::PairStatus(status)) => self.receive_status(pair, side, &status, now),
            Some(Kind::SessionEnd(end)) => self.ended(pair, &end, now)?,
            Some(Kind::Dispatch(half)) => self.receive_half(pair, side, half, now)?,
            Some(Kind::Withdrawal(withdrawal)) => Handle::split(&withdrawal.handles).for_each(|h| self.rib.remove(h)),
            Some(Kind::Verdicts(told)) => {
                told.verdicts.iter().for_each(|one| _ = self.receive_verdict(pair, side, one))
            }
            Some(Kind::Aspas(encoded)) => self.receive_aspas(pair, side, &encoded),
            None => {}
        }
        Ok(())
    }

    fn receive_status(&mut self, pair: PairId, side: Side, status: &PairStatus, now: Instant) {
        if side == Side::A {
            self.feeds.entry(pair).and_modify(|feed| feed.selecting = status.selecting);
        }
        let link = if status.epoch.is_empty() { Link::Unpaired } else { Link::Paired(status.epoch.to_vec().into()) };
        self.set_link(pair, side, link, now);
    }

    fn receive_verdict(&mut self, pair: PairId, side: Side, verdict: &Verdict) -> Option<()> {
        let (prefix, handle) = (prefix::decode(&verdict.prefix)?, Handle::split(&verdict.handle).next()?);
        let nlri = self.feeds.get(&pair)?.exports.find(prefix, handle, self.position)?;
        let reason = Some(verdict.reason()).filter(|reason| *reason != Reason::Unspecified);
        if !self.refused(&nlri).contains(&reason) {
            self.refusals.extend(reason.map(|reason| (nlri, reason)));
        }
        self.feeds.get_mut(&pair)?.exports.set_refused(nlri, side, reason);
        Some(())
    }

    fn receive_aspas(&mut self, pair: PairId, side: Side, encoded: &[u8]) {
        if let Some(feed) = self.feeds.get_mut(&pair) {
            feed.aspas[side.index()] = Some(Bytes::copy_from_slice(encoded));
            self.merge_aspas();
        }
    }

    /// A provider counts if any server lists it, so that caches that differ for a moment refuse no good route.
    /// A server that is out of reach no longer counts while another is there, since its records would never change.
    pub(super) fn merge_aspas(&mut self) {
        let is_current = |feed: &Feed| (0..2).any(|side| feed.links[side] != Link::Down && feed.aspas[side].is_some());
        if self.feeds.values().any(is_current) {
            let servers = self.feeds.values_mut().flat_map(|feed| std::iter::zip(&feed.links, &mut feed.aspas));
            servers.filter(|(link, _)| **link == Link::Down).for_each(|(_, aspas)| *aspas = None);
        }
        let sets =
            self.feeds.values().flat_map(|feed| &feed.aspas).flatten().filter_map(|set| AspaSet::decode(&set[..]).ok());
        let merged = sets.flat_map(|set| set.aspas).map(|aspa| (aspa.customer, aspa.providers)).collect();
        if self.aspas != merged {
            self.aspas = merged;
            self.rib.touch_all();
        }
    }

    fn ended(&mut self, pair: PairId, end: &SessionEnd, now: Instant) -> Result<(), Trouble> {
        if self.session(pair).is_none_or(|session| session.id != end.session) {
            return Ok(());
        }
        let trouble = match end.reason() {
            EndReason::Unspecified | EndReason::Interrupted => Trouble::Interrupted,
            EndReason::UpdatesDiffer => Trouble::UpdatesDiffer,
            EndReason::TooManyRoutes => Trouble::TooManyRoutes,
        };
        Err(self.restart(pair, trouble, now))
    }

    fn restart(&mut self, pair: PairId, trouble: Trouble, now: Instant) -> Trouble {
        self.end_session(pair, now);
        self.feeds.entry(pair).and_modify(|feed| feed.resume_at = Some(now + trouble.pause()));
        trouble
    }

    fn receive_half(&mut self, pair: PairId, side: Side, half: Dispatch, now: Instant) -> Result<(), Trouble> {
        let is_gateway = self.is_gateway();
        let Some(feed) = self.feeds.get_mut(&pair) else { return Ok(()) };
        let Some(session) = feed.session.as_mut().filter(|session| session.id == half.session) else { return Ok(()) };
        let (acknowledged, stage) = (half.acknowledged, half.stage());
        let Some(halves) = session.pair_up(side, half).transpose() else { return Ok(()) };
        let joined = match halves.and_then(|halves| Joined::new(halves, is_gateway)) {
            Ok(joined) => joined,
            Err(mismatch) => return Err(self.restart(pair, Trouble::Mismatch(mismatch), now)),
        };
        let earlier_stage = std::mem::replace(&mut session.stage, stage);
        for update in session.acknowledge(acknowledged) {
            update.withdrawn.into_iter().for_each(|(nlri, salt)| feed.exports.confirm_withdrawn(nlri, salt));
            feed.passed_barrier = feed.passed_barrier.max(update.barrier);
        }
        let forgery = self.apply(pair, &joined, (earlier_stage < Stage::CaughtUp).then_some(now));
        if stage == Stage::Complete && earlier_stage != stage {
            self.drop_superseded();
        }
        forgery.map_or(Ok(()), |forgery| Err(Trouble::Forgery(forgery)))
    }

    /// Withdrawals and announcements take effect together, so that a replacement is never seen as a withdrawal.
    fn apply(&mut self, pair: PairId, joined: &Joined, catching_up: Option<Instant>) -> Option<Forgery> {
        joined.withdrawn().for_each(|handle| self.rib.remove(handle));
        let mut first_forgery = None;
        // Routes with equal attributes mostly come together, and then share one copy of them.
        let mut known = HashSet::new();
        for (index, opened) in joined.opened() {
            match opened {
                Ok((handle, mut route, treatment)) if announcer(&self.directory, route.announcer).is_some() => {
                    // The announcer sealed this flag itself, and a gateway may have more paths.
                    route.relayed &= self.directory.member(route.announcer).is_some_and(|member| member.gateway);
                    match known.get(&route.attributes) {
                        Some(same) => route.attributes.clone_from(same),
                        None => _ = known.insert(route.attributes.clone()),
                    }
                    let (prefix, announcer) = (route.nlri.prefix, route.announcer);
                    let roster = std::mem::take(&mut route.roster);
                    if !self.rib.insert(pair, handle, route, treatment) {
                        continue;
                    }
                    if !roster.is_empty() {
                        self.rib.rosters.add(prefix, announcer, handle, &roster, &self.directory);
                    }
                    if let Some(share) = joined.classic_share(index) {
                        catching_up.into_iter().for_each(|now| self.columns.catch_up_with(&share, now));
                        self.rib.set_classic_share(handle, share);
                    }
                }
                Ok((_, route, _)) => {
                    let has_left =
                        route.announcer < self.directory.width() && self.directory.member(route.announcer).is_none();
                    self.feeds.entry(pair).and_modify(|feed| feed.missed_newcomer |= !has_left);
                }
                Err(forgery) => {
                    self.forgeries += 1;
                    first_forgery.get_or_insert(forgery);
                }
            }
        }
        first_forgery
    }
}
