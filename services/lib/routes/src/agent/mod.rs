//! A member's side of the protocol: it seals and shares the member's routes, and opens and ranks the others'.

mod announce;
mod columns;
mod exports;
mod feed;
mod follow;
mod homes;
mod join;
mod receive;
mod rib;
mod rosters;
mod send;
mod session;
mod steer;
mod update;
mod view;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use ixward_bgp::{Attributes, Nlri};
use ixward_directory::{Directory, Member, PairId, Position, Side};
use ixward_proto::routes::Stage;
use ixward_ranking::ImportPolicy;
pub use ixward_ranking::Route;
use ixward_vetting::{Aspas, Filters, Reason};

pub use self::{
    announce::{Announced, Refusal},
    feed::Link,
    follow::Steering,
    homes::HAND_OVER,
    join::{Joined, Mismatch},
    receive::Trouble,
    rosters::Steered,
    update::announcements,
    view::{Choices, Explanation},
};
use self::{columns::ColumnHistory, feed::Feed, homes::Homes, rib::Rib, steer::OwnRosters};

/// How an agent behaves.
#[derive(Clone)]
pub struct Options {
    /// How long routes are kept after their session is lost.
    pub stale_time: Duration,
    /// The checks on the routes that it opens.
    pub filters: Filters,
    /// Whether the servers keep an earlier run's routes until [`Agent::router_is_complete`].
    pub awaits_router: bool,
}

/// The counts of an agent's routes and sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Routes from other members, filtered ones included. One that comes by two pairs counts once.
    pub held_routes: usize,
    /// The part of them that dates from a lost session.
    pub stale_routes: usize,
    /// The member's own routes.
    pub announced_routes: usize,
    /// Changes to them that a pair has not yet dispatched, at the pair that is furthest behind.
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
    options: Options,
    /// The member's own routes, as its router sent them.
    own: BTreeMap<Nlri, Attributes>,
    own_rosters: OwnRosters,
    /// The servers' refusals of them that the caller has not taken yet.
    refusals: Vec<(Nlri, Reason)>,
    homes: Homes,
    feeds: BTreeMap<PairId, Feed>,
    rib: Rib,
    aspas: Aspas,
    import_policy: ImportPolicy,
    choices: Choices,
    columns: ColumnHistory,
    requested_barrier: u64,
    sessions: u64,
    forgeries: u64,
}

/// The member at a position, unless it has left or its key is revoked. Whoever holds a revoked key may have made
/// its routes, so they go at once, without waiting for the servers.
fn announcer(directory: &Directory, position: Position) -> Option<&Member> {
    directory.member(position).filter(|member| !directory.revoked().contains(&member.key))
}

impl Agent {
    /// The agent of the member at `position`.
    pub fn new(position: Position, directory: Arc<Directory>, options: Options) -> Self {
        Self {
            position,
            options,
            own: BTreeMap::new(),
            own_rosters: OwnRosters::default(),
            refusals: Vec::new(),
            homes: Homes::new(&directory),
            feeds: directory.pairs().iter().map(|pair| (pair.id, Feed::default())).collect(),
            rib: Rib::default(),
            aspas: Aspas::default(),
            import_policy: ImportPolicy::default(),
            choices: Choices::new(),
            columns: ColumnHistory::new(&directory),
            requested_barrier: 0,
            sessions: 0,
            forgeries: 0,
            directory,
        }
    }

    /// Moves to a newer directory. Newcomers get this member's routes only because they are shared again here.
    pub fn set_directory(&mut self, directory: Arc<Directory>, now: Instant) {
        let old = std::mem::replace(&mut self.directory, directory.clone());
        let is_announcer = |position| announcer(&directory, position).is_some();
        if !old.members().iter().all(|member| is_announcer(member.position)) {
            self.rib.retain_announcers(is_announcer);
        }
        let (new_columns, new_pairs) = (self.columns.follow(&directory, now), self.homes.follow(&directory));
        let new_vectors = directory.width() != old.width()
            || directory.route_server_asn() != old.route_server_asn()
            || !old
                .members()
                .iter()
                .all(|was| directory.member(was.position).is_none_or(|is| is.gateway == was.gateway));
        if (new_vectors || new_columns) && self.columns.switch_at().is_none() {
            self.share_again();
        }
        for pair in self.feeds.keys().copied().collect::<Vec<_>>() {
            let is_listed = directory.pair(pair).is_some();
            if !is_listed || self.feeds.get_mut(&pair).is_some_and(|feed| std::mem::take(&mut feed.missed_newcomer)) {
                self.end_session(pair, now);
            }
        }
        if new_pairs {
            self.feeds.retain(|pair, _| directory.pair(*pair).is_some());
            directory.pairs().iter().for_each(|pair| _ = self.feeds.entry(pair.id).or_default());
            self.merge_aspas();
        }
        if new_pairs || new_columns || new_vectors {
            self.place_all();
        }
        // Rosters and filters go by the directory's addresses and authorisations.
        self.rib.rosters.judge(&directory);
        self.rib.touch_all();
    }

    fn share_again(&mut self) {
        self.feeds.values_mut().for_each(|feed| feed.exports.queue_all());
    }

    fn is_gateway(&self) -> bool {
        self.directory.member(self.position).is_some_and(|member| member.gateway)
    }

    /// Notes that the stream to a server is gone.
    pub fn disconnect(&mut self, pair: PairId, side: Side, now: Instant) {
        if *self.link(pair, side) != Link::Down {
            self.set_link(pair, side, Link::Down, now);
            self.merge_aspas();
        }
    }

    fn set_link(&mut self, pair: PairId, side: Side, link: Link, now: Instant) {
        let Some(feed) = self.feeds.get_mut(&pair) else { return };
        feed.selecting &= side == Side::B || link != Link::Down;
        feed.links[side.index()] = link;
        if feed.session.as_ref().is_none_or(|session| Some(&session.epoch) != feed.common_epoch()) {
            self.end_session(pair, now);
        }
    }

    /// Whatever was sent may have been lost on the way, retractions included, so all is queued again.
    fn end_session(&mut self, pair: PairId, now: Instant) {
        let Some(feed) = self.feeds.get_mut(&pair) else { return };
        feed.exports.queue_all();
        if feed.session.take().is_some() {
            self.rib.mark_stale(pair, now + self.options.stale_time);
            self.drop_superseded();
        }
    }

    /// A stale route goes once a complete pair speaks for its prefix. Kept any longer, it could outlive a withdrawal.
    fn drop_superseded(&mut self) {
        let is_complete = |pair: &PairId| self.feeds.get(pair).is_some_and(|feed| feed.has_reached(Stage::Complete));
        if self.feeds.keys().any(is_complete) {
            self.rib
                .drop_stale(|pair, prefix| is_complete(&pair) || self.homes.certain(prefix).iter().any(is_complete));
        }
    }

    /// Asks for a mark behind all changes so far. Once [`Agent::passed_barrier`] reaches it, the servers have
    /// dispatched those changes, and this member holds all that they dispatched before.
    pub fn request_barrier(&mut self) -> u64 {
        self.requested_barrier += 1;
        self.requested_barrier
    }

    /// The newest barrier that every pair with a session has passed, or 0 while the agent is not synchronised.
    pub fn passed_barrier(&self) -> u64 {
        let in_session = self.feeds.values().filter(|feed| feed.session.is_some());
        in_session.map(|feed| feed.passed_barrier).min().filter(|_| self.is_synchronised()).unwrap_or(0)
    }

    /// Whether every prefix lives on a pair whose session has caught up.
    pub fn is_synchronised(&self) -> bool {
        self.homes.are_covered(|pair| self.is_synchronised_with(pair)) && self.columns.awaited_until().is_none()
    }

    /// Whether there is a session with one pair and it has caught up.
    pub fn is_synchronised_with(&self, pair: PairId) -> bool {
        self.feeds.get(&pair).is_some_and(|feed| feed.has_reached(Stage::CaughtUp))
    }

    /// The pair that holds SELECT-BEST epochs, while its server A is connected and says that it does.
    pub fn selecting_pair(&self) -> Option<PairId> {
        self.feeds.first_key_value().filter(|(_, feed)| feed.selecting).map(|(pair, _)| *pair)
    }

    /// What is known of a server.
    pub fn link(&self, pair: PairId, side: Side) -> &Link {
        self.feeds.get(&pair).map_or(&Link::Down, |feed| &feed.links[side.index()])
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
            announced_routes: self.own.len(),
            unsent: self.feeds.values().map(Feed::unsent).max().unwrap_or(0),
            sessions: self.sessions,
            forgeries: self.forgeries,
        }
    }
}
