//! What an agent has to say to the servers next.

use std::time::Instant;

use ixward_proto::routes::{Begin, ExchangeRequest, Retraction, Stage, Update, exchange_request::Kind};
use rand::{CryptoRng, RngExt};

use super::{
    Agent, Link,
    session::{InFlight, Session},
    update,
};
use crate::limits::MAX_ANNOUNCED;

impl Agent {
    /// Gives up stale routes whose time has run out, and ends the pause after a session that failed.
    pub fn expire(&mut self, now: Instant) {
        self.rib.expire(now);
        self.resume_at.take_if(|resume_at| *resume_at <= now);
    }

    /// The next message for server A and for server B. One for a server whose link is down is to be dropped.
    pub fn poll(&mut self, rng: &mut impl CryptoRng) -> Option<[ExchangeRequest; 2]> {
        let kinds = if self.session.is_some() {
            self.next_update(rng)?.map(Kind::Update)
        } else {
            let kind = self.begin(rng).map(Kind::Begin).or_else(|| self.retraction().map(Kind::Retraction))?;
            [kind.clone(), kind]
        };
        Some(kinds.map(|kind| ExchangeRequest { kind: Some(kind) }))
    }

    fn begin(&mut self, rng: &mut impl CryptoRng) -> Option<Begin> {
        let epoch = self.common_epoch().filter(|_| self.resume_at.is_none())?.clone();
        let session = rng.random();
        self.session = Some(Session::new(session, epoch.clone()));
        self.sessions += 1;
        self.exports.queue_all();
        Some(Begin { session, epoch })
    }

    /// A replaced route is retracted just as a withdrawn one is: its new policy may deny a member that holds it,
    /// and retracting only then would tell the server so.
    fn retraction(&mut self) -> Option<Retraction> {
        if self.links.iter().all(|link| *link == Link::Down) {
            return None;
        }
        update::retraction(&mut self.exports).map(|salts| Retraction { salts })
    }

    fn next_update(&mut self, rng: &mut impl CryptoRng) -> Option<[Update; 2]> {
        let session = self.session.as_mut().filter(|session| session.has_window())?;
        let wants_barrier =
            session.stage >= Stage::CaughtUp && self.requested_barrier > session.sent_barrier.max(self.passed_barrier);
        let queued = self.exports.queued();
        // A few changes wait for the update before them, so that a stream of them fills whole updates.
        let has_work = queued >= MAX_ANNOUNCED || (queued > 0 && session.is_idle());
        if !has_work && !wants_barrier && session.sent_end_of_routes {
            return None;
        }
        let (updates, withdrawn) = update::build(&mut self.exports, &self.directory, self.position, rng);
        let drained = self.exports.queued() == 0;
        let end_of_routes = drained && !std::mem::replace(&mut session.sent_end_of_routes, true);
        if drained && wants_barrier {
            session.sent_barrier = self.requested_barrier;
        }
        let changes = queued - self.exports.queued();
        let sequence = session.send(InFlight { withdrawn, changes, barrier: session.sent_barrier });
        Some(updates.map(|update| Update { sequence, end_of_routes, ..update }))
    }
}
