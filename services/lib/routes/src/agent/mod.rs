//! A member's side of the protocol: it seals and shares the member's routes, and opens and ranks the others'.

mod exports;
mod join;
mod rank;
mod receive;
mod rib;
mod send;
mod session;
mod update;

use std::{
    ops::Bound,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri};
use ixward_directory::{Directory, Member, Position, Side};
use ixward_proto::routes::Stage;

use self::{exports::Exports, rib::Rib, session::Session};
pub use self::{exports::Refusal, join::Mismatch, rank::Route, receive::Trouble, update::announcements};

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

/// The counts of an agent's routes and sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Routes from other members.
    pub held_routes: usize,
    /// The part of them that dates from a lost session.
    pub stale_routes: usize,
    /// The member's own routes.
    pub announced_routes: usize,
    /// Changes to them that the servers have not yet dispatched.
    pub unsent: usize,
    /// Sessions begun.
    pub sessions: u64,
    /// Routes that opened and were thrown away as forgeries.
    pub forgeries: u64,
}

/// One member's state. Feed it the servers' messages with [`Agent::receive`], and send what [`Agent::poll`] gives.
pub struct Agent {
    position: Position,
    directory: Arc<Directory>,
    stale_time: Duration,
    exports: Exports,
    rib: Rib,
    links: [Link; 2],
    session: Option<Session>,
    /// No session begins before this, after one that ended in trouble.
    resume_at: Option<Instant>,
    /// Whether a route was dropped that a newer directory may allow, by listing its announcer or a new key for it.
    missed_newcomer: bool,
    requested_barrier: u64,
    passed_barrier: u64,
    sessions: u64,
    forgeries: u64,
}

/// The member at a position, unless it has left or its key is revoked. Whoever holds a revoked key may have made
/// its routes, so they go at once, without waiting for the servers.
fn announcer(directory: &Directory, position: Position) -> Option<&Member> {
    directory.member(position).filter(|member| !directory.revoked().contains(&member.key))
}

impl Agent {
    /// The agent of the member at `position`. It keeps routes for `stale_time` after losing a session.
    pub fn new(position: Position, directory: Arc<Directory>, stale_time: Duration) -> Self {
        Self {
            position,
            directory,
            stale_time,
            exports: Exports::default(),
            rib: Rib::default(),
            links: Default::default(),
            session: None,
            resume_at: None,
            missed_newcomer: false,
            requested_barrier: 0,
            passed_barrier: 0,
            sessions: 0,
            forgeries: 0,
        }
    }

    /// Announces a route or replaces it. Changes to one route that have not been sent yet coalesce.
    pub fn announce(&mut self, nlri: Nlri, attributes: &Attributes) -> Result<(), Refusal> {
        self.exports.announce(nlri, attributes)
    }

    /// Withdraws a route, if it was announced.
    pub fn withdraw(&mut self, nlri: Nlri) {
        self.exports.withdraw(nlri);
    }

    /// Withdraws every route of a family, as when the router's session is lost.
    pub fn withdraw_family(&mut self, family: Family) {
        self.exports.withdraw_family(family);
    }

    /// Moves to a newer directory. Newcomers get this member's routes only because they are shared again here.
    pub fn set_directory(&mut self, directory: Arc<Directory>, now: Instant) {
        let old = std::mem::replace(&mut self.directory, directory);
        let new = &self.directory;
        let is_announcer = |position| announcer(new, position).is_some();
        if !old.members().iter().all(|member| is_announcer(member.position)) {
            self.rib.retain_announcers(is_announcer);
        }
        if new.width() != old.width() || new.route_server_asn() != old.route_server_asn() {
            self.exports.queue_all();
        }
        if std::mem::take(&mut self.missed_newcomer) {
            self.end_session(now);
        }
    }

    /// Notes that the stream to a server is gone.
    pub fn disconnect(&mut self, side: Side, now: Instant) {
        if self.links[side.index()] != Link::Down {
            self.set_link(side, Link::Down, now);
        }
    }

    fn set_link(&mut self, side: Side, link: Link, now: Instant) {
        self.links[side.index()] = link;
        if self.session.as_ref().is_none_or(|session| Some(&session.epoch) != self.common_epoch()) {
            self.end_session(now);
        }
    }

    fn common_epoch(&self) -> Option<&Bytes> {
        match &self.links {
            [Link::Paired(a), Link::Paired(b)] if a == b => Some(a),
            _ => None,
        }
    }

    /// Whatever was sent may have been lost on the way, retractions included, so all is queued again.
    fn end_session(&mut self, now: Instant) {
        self.session = None;
        self.rib.mark_stale(now + self.stale_time);
        self.exports.queue_all();
    }

    /// Asks for a mark behind all changes so far. Once [`Agent::passed_barrier`] reaches it, the servers have
    /// dispatched those changes, and this member holds all that they dispatched before.
    pub fn request_barrier(&mut self) -> u64 {
        self.requested_barrier += 1;
        self.requested_barrier
    }

    /// The newest barrier that has been passed.
    pub fn passed_barrier(&self) -> u64 {
        self.passed_barrier
    }

    /// When [`Agent::expire`] next has work.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.resume_at.into_iter().chain(self.rib.next_expiry()).min()
    }

    /// Whether there is a session and it has caught up.
    pub fn is_synchronised(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.stage >= Stage::CaughtUp)
    }

    /// What is known of a server.
    pub fn link(&self, side: Side) -> &Link {
        &self.links[side.index()]
    }

    /// The directory in use.
    pub fn directory(&self) -> &Arc<Directory> {
        &self.directory
    }

    /// The counts of routes and sessions.
    pub fn counts(&self) -> Counts {
        Counts {
            held_routes: self.rib.len(),
            stale_routes: self.rib.stale(),
            announced_routes: self.exports.announced(),
            unsent: self.exports.queued() + self.session.as_ref().map_or(0, Session::unacknowledged_changes),
            sessions: self.sessions,
            forgeries: self.forgeries,
        }
    }

    /// The routes held for a prefix, best first.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Route> {
        rank::rank(self.rib.routes(prefix), &self.directory)
    }

    /// The routes held, in prefix order and then best first.
    pub fn table(&self, from: Bound<IpNet>) -> impl Iterator<Item = (IpNet, Vec<Route>)> {
        self.rib.range(from).map(|(prefix, routes)| (prefix, rank::rank(routes, &self.directory)))
    }

    /// The prefixes for which a route is held, in order.
    pub fn prefixes(&self) -> impl Iterator<Item = IpNet> {
        self.rib.prefixes()
    }

    /// The member's own routes, as its router sent them.
    pub fn announcements(&self, from: Bound<Nlri>) -> impl Iterator<Item = (Nlri, &Attributes)> {
        self.exports.range(from)
    }

    /// The prefixes whose routes may have changed since the last call, some more than once.
    pub fn take_changed(&mut self) -> Vec<IpNet> {
        self.rib.take_changed()
    }
}
