//! What an agent has to say to the servers next.

use std::time::Instant;

use ixward_directory::PairId;
use ixward_proto::routes::{Begin, ExchangeRequest, Retraction, Stage, Update, exchange_request::Kind};
use rand::{CryptoRng, RngExt};

use super::{
    Agent, Link,
    session::{InFlight, Session},
    update::{self, Sender},
};
use crate::{half_key::HalfKey, limits::MAX_ANNOUNCED};

impl Agent {
    /// Gives up stale routes whose time has run out, ends the pause after a session that failed, and follows changes
    /// of the pairs and the classic ports. Says whether some pair may now have something to send.
    pub fn expire(&mut self, now: Instant) -> bool {
        self.rib.expire(now);
        let reached = |stage| self.feeds.iter().filter(move |(_, feed)| feed.has_reached(stage)).map(|(pair, _)| *pair);
        let started = self.homes.start(reached(Stage::CaughtUp), now);
        let handed_over = self.homes.hand_over(reached(Stage::Complete).count() == self.feeds.len(), now);
        if started || handed_over {
            self.place_all();
            self.drop_superseded();
        }
        let switched = self.columns.switch(now);
        if switched {
            self.share_again();
        }
        let resumed = self.feeds.values_mut().filter_map(|feed| feed.resume_at.take_if(|at| *at <= now)).count();
        started || handed_over || switched || resumed > 0
    }

    /// When [`Agent::expire`] next has work.
    pub fn next_deadline(&self) -> Option<Instant> {
        let pauses = self.feeds.values().filter_map(|feed| feed.resume_at);
        pauses
            .chain(self.rib.next_expiry())
            .chain(self.homes.deadline())
            .chain(self.columns.switch_at())
            .chain(self.columns.awaited_until())
            .min()
    }

    /// The next message for a pair's server A and server B. One for a server whose link is down is to be dropped.
    pub fn poll(&mut self, pair: PairId, rng: &mut impl CryptoRng) -> Option<[ExchangeRequest; 2]> {
        let kinds = if self.feeds.get(&pair)?.session.is_some() {
            self.next_update(pair, rng)?.map(Kind::Update)
        } else if let Some(begins) = self.begin(pair, rng) {
            begins.map(Kind::Begin)
        } else {
            let kind = Kind::Retraction(self.retraction(pair)?);
            [kind.clone(), kind]
        };
        Some(kinds.map(|kind| ExchangeRequest { kind: Some(kind) }))
    }

    fn begin(&mut self, pair: PairId, rng: &mut impl CryptoRng) -> Option<[Begin; 2]> {
        let feed = self.feeds.get_mut(&pair).filter(|feed| feed.resume_at.is_none())?;
        let (epoch, session) = (feed.common_epoch()?.clone(), rng.random());
        let half_keys = [HalfKey(rng.random()), HalfKey(rng.random())];
        feed.session = Some(Session::new(session, epoch.clone(), half_keys));
        feed.exports.queue_all();
        self.sessions += 1;
        Some(half_keys.map(|key| Begin { session, epoch: epoch.clone(), half_key: key.0.to_vec().into() }))
    }

    /// A replaced route is retracted just as a withdrawn one is: its new policy may deny a member that holds it,
    /// and retracting only then would tell the server so.
    fn retraction(&mut self, pair: PairId) -> Option<Retraction> {
        let feed = self.feeds.get_mut(&pair).filter(|feed| feed.links.iter().any(|link| *link != Link::Down))?;
        update::retraction(&mut feed.exports).map(|salts| Retraction { salts })
    }

    fn next_update(&mut self, pair: PairId, rng: &mut impl CryptoRng) -> Option<[Update; 2]> {
        let relays = self.is_gateway();
        let feed = self.feeds.get_mut(&pair)?;
        let session = feed.session.as_mut().filter(|session| session.has_window())?;
        let wants_barrier =
            session.stage >= Stage::CaughtUp && self.requested_barrier > session.sent_barrier.max(feed.passed_barrier);
        let wants_end = !session.sent_end_of_routes && !self.options.awaits_router && self.homes.has_started();
        let queued = feed.exports.queued();
        // A few changes wait for the update before them, so that a stream of them fills whole updates.
        let has_work = queued >= MAX_ANNOUNCED || (queued > 0 && session.is_idle());
        if !has_work && !wants_barrier && !wants_end {
            return None;
        }
        let columns = self.columns.in_use().filter(|_| !relays);
        let sender =
            Sender { position: self.position, directory: &self.directory, relays, columns, rosters: &self.own_rosters };
        let (updates, withdrawn) = update::build(&mut feed.exports, &sender, rng);
        let drained = feed.exports.queued() == 0;
        let end_of_routes = drained && wants_end;
        session.sent_end_of_routes |= end_of_routes;
        if drained && wants_barrier {
            session.sent_barrier = self.requested_barrier;
        }
        let changes = queued - feed.exports.queued();
        let sequence = session.send(InFlight { withdrawn, changes, barrier: session.sent_barrier });
        Some(updates.map(|update| Update { sequence, end_of_routes, ..update }))
    }
}
