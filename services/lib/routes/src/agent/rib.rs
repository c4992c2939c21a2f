//! The routes that a member has opened, fresh and stale, from all pairs.

use std::{
    collections::{BTreeMap, HashMap, VecDeque, btree_map::Entry},
    ops::Bound,
    time::Instant,
};

use ipnet::IpNet;
use ixward_bgp::Attributes;
use ixward_directory::{PairId, Position};
use ixward_steering::{Ignored, Roster};
use smallvec::SmallVec;

use super::rosters::Rosters;
use crate::{
    limits::{MAX_INSTANCES, max_paths},
    policy::Treatment,
    seal::{Handle, PlainRoute},
};

/// The copies of a path that one pair may bring: two runs of each of the announcer's agents.
const MAX_COPIES: usize = 2 * MAX_INSTANCES as usize;

/// One path of one announcer.
pub(super) struct Opened {
    pub handle: Handle,
    pub announcer: Position,
    pub path_id: u32,
    pub attributes: Attributes,
    pub treatment: Treatment,
    pub stale: bool,
}

/// One copy of it. Each pair brings its own, and so does each of the announcer's agents.
struct Held {
    handle: Handle,
    announcer: Position,
    path_id: u32,
    pair: PairId,
    /// The number of the loss of a session that made it stale, or 0 while it is fresh.
    lost_in: u32,
    treatment: Treatment,
    attributes: Attributes,
}

impl Held {
    fn path(&self) -> (Position, u32) {
        (self.announcer, self.path_id)
    }

    fn is_stale(&self) -> bool {
        self.lost_in != 0
    }

    fn opened(&self) -> Opened {
        let Self { handle, announcer, path_id, treatment, .. } = *self;
        Opened { handle, announcer, path_id, attributes: self.attributes.clone(), treatment, stale: self.is_stale() }
    }
}

/// Paths, not copies.
#[derive(Default)]
struct Tally {
    held: usize,
    fresh: usize,
}

impl Tally {
    /// What a copy adds to these others.
    fn of(copy: &Held, others: &[Held]) -> Self {
        let twins = || others.iter().filter(|other| other.path() == copy.path());
        Self { held: twins().next().is_none().into(), fresh: (!copy.is_stale() && twins().all(Held::is_stale)).into() }
    }
}

#[derive(Default)]
pub(super) struct Rib {
    /// No list has spare room, and none is in the tree's nodes, which are a third empty.
    prefixes: BTreeMap<IpNet, Box<[Held]>>,
    handles: HashMap<Handle, IpNet>,
    /// At a gateway, the joined classic share of each copy.
    classic_shares: HashMap<Handle, Box<[u8]>>,
    pub rosters: Rosters,
    tally: Tally,
    losses: u32,
    /// When the routes of each loss are given up, oldest first. Nothing is stale while it is empty.
    expiries: VecDeque<(u32, Instant)>,
    changed: Vec<IpNet>,
    all_changed: bool,
}

impl Rib {
    pub fn len(&self) -> usize {
        self.tally.held
    }

    pub fn stale(&self) -> usize {
        self.tally.held - self.tally.fresh
    }

    /// Holds a route in place of its stale self from the same pair, and says whether there was room for it.
    ///
    /// It does not displace a fresh one. An agent that restarts has two versions out until the servers withdraw the
    /// older, they can arrive in either order, and keeping only the later could leave the member with neither.
    pub fn insert(&mut self, pair: PairId, handle: Handle, route: PlainRoute, treatment: Treatment) -> bool {
        self.remove(handle);
        let PlainRoute { announcer, nlri, attributes, relayed, .. } = route;
        let mut copy = Held { handle, announcer, path_id: nlri.path_id, pair, lost_in: 0, treatment, attributes };
        let held = self.prefixes.entry(nlri.prefix).or_default();
        let own = held.iter().filter(|old| (old.announcer, old.pair) == (announcer, pair) && !old.is_stale());
        if own.count() >= MAX_COPIES * max_paths(relayed) {
            return false;
        }
        let twins = || held.iter().filter(|old| old.path() == (announcer, nlri.path_id));
        let outdated: SmallVec<[_; 1]> =
            twins().filter(|old| old.pair == pair && old.is_stale()).map(|old| old.handle).collect();
        if let Some(same) = twins().find(|old| old.attributes == copy.attributes) {
            copy.attributes = same.attributes.clone();
        }
        let added = Tally::of(&copy, held);
        self.tally.held += added.held;
        self.tally.fresh += added.fresh;
        resize(held, |list| {
            list.reserve_exact(1);
            list.push(copy);
        });
        self.handles.insert(handle, nlri.prefix);
        self.changed.push(nlri.prefix);
        outdated.into_iter().for_each(|handle| self.remove(handle));
        true
    }

    pub fn set_classic_share(&mut self, handle: Handle, joined: Box<[u8]>) {
        self.classic_shares.insert(handle, joined);
    }

    pub fn classic_share(&self, handle: Handle) -> Option<&[u8]> {
        self.classic_shares.get(&handle).map(|share| &**share)
    }

    /// Most handles name routes that this member never had, and change nothing.
    pub fn remove(&mut self, handle: Handle) {
        let Some(prefix) = self.handles.remove(&handle) else { return };
        self.classic_shares.remove(&handle);
        let Entry::Occupied(mut held) = self.prefixes.entry(prefix) else { return };
        if let Some(index) = held.get().iter().position(|route| route.handle == handle) {
            let copy = resize(held.get_mut(), |list| list.remove(index));
            self.rosters.remove(prefix, copy.announcer, handle);
            let removed = Tally::of(&copy, held.get());
            self.tally.held -= removed.held;
            self.tally.fresh -= removed.fresh;
        }
        if held.get().is_empty() {
            held.remove();
        }
        self.changed.push(prefix);
    }

    /// Makes one pair's routes stale. Those that already were keep their earlier expiry.
    pub fn mark_stale(&mut self, pair: PairId, expiry: Instant) {
        self.losses += 1;
        let mut any = false;
        for (prefix, held) in &mut self.prefixes {
            let is_lost = |copy: &Held| copy.pair == pair && !copy.is_stale();
            // The ranking can change only where these routes stand beside others.
            if held.iter().any(is_lost) && !held.iter().all(is_lost) {
                self.changed.push(*prefix);
            }
            self.tally.fresh -= fresh_paths(held);
            for copy in held.iter_mut().filter(|copy| is_lost(copy)) {
                copy.lost_in = self.losses;
                any = true;
            }
            self.tally.fresh += fresh_paths(held);
        }
        self.expiries.extend(any.then_some((self.losses, expiry)));
    }

    pub fn next_expiry(&self) -> Option<Instant> {
        self.expiries.front().map(|(_, expiry)| *expiry)
    }

    pub fn expire(&mut self, now: Instant) {
        while let Some((loss, _)) = self.expiries.pop_front_if(|(_, expiry)| *expiry <= now) {
            self.remove_where(|_, copy| copy.lost_in == loss);
        }
    }

    pub fn drop_stale(&mut self, unwanted: impl Fn(PairId, &IpNet) -> bool) {
        if !self.expiries.is_empty() {
            self.remove_where(|prefix, copy| copy.is_stale() && unwanted(copy.pair, prefix));
            if !self.prefixes.values().flatten().any(Held::is_stale) {
                self.expiries.clear();
            }
        }
    }

    pub fn retain_announcers(&mut self, is_member: impl Fn(Position) -> bool) {
        self.remove_where(|_, copy| !is_member(copy.announcer));
    }

    fn remove_where(&mut self, unwanted: impl Fn(&IpNet, &Held) -> bool) {
        let copies = self.prefixes.iter().flat_map(|(prefix, held)| held.iter().map(move |copy| (prefix, copy)));
        let handles: Vec<_> =
            copies.filter(|(prefix, copy)| unwanted(prefix, copy)).map(|(_, copy)| copy.handle).collect();
        handles.into_iter().for_each(|handle| self.remove(handle));
    }

    /// The routes for a prefix, unranked.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Opened> {
        self.prefixes.get(prefix).map_or_else(Vec::new, |held| paths(held))
    }

    /// The roster for an announcer's route. One on a stale copy may have been taken off since, so it steers no fresh route.
    pub fn roster(&self, prefix: &IpNet, announcer: Position, stale: bool) -> Option<Result<&Roster, Ignored>> {
        let is_fresh = |handle| self.prefixes[prefix].iter().any(|copy| copy.handle == handle && !copy.is_stale());
        self.rosters.best(*prefix, announcer, |handle| stale || self.expiries.is_empty() || is_fresh(handle))
    }

    pub fn range(&self, from: Bound<IpNet>) -> impl Iterator<Item = (IpNet, Vec<Opened>)> {
        self.prefixes.range((from, Bound::Unbounded)).map(|(prefix, held)| (*prefix, paths(held)))
    }

    /// Unlike [`Rib::range`] it gives every copy of a path, and allocates nothing.
    pub fn copies(&self, from: Bound<IpNet>) -> impl Iterator<Item = (IpNet, impl Iterator<Item = Opened>)> {
        self.prefixes.range((from, Bound::Unbounded)).map(|(prefix, held)| (*prefix, held.iter().map(Held::opened)))
    }

    pub fn prefixes(&self, from: Bound<IpNet>) -> impl Iterator<Item = IpNet> {
        self.prefixes.range((from, Bound::Unbounded)).map(|(prefix, _)| *prefix)
    }

    /// Counts these prefixes as changed.
    pub fn touch(&mut self, prefixes: impl IntoIterator<Item = IpNet>) {
        self.changed.extend(prefixes);
    }

    /// Counts every prefix as changed.
    pub fn touch_all(&mut self) {
        self.all_changed = true;
    }

    /// Counts every prefix with more than one announcer as changed.
    pub fn touch_contested(&mut self) {
        let contested = |held: &[Held]| held.iter().any(|copy| copy.announcer != held[0].announcer);
        self.changed.extend(self.prefixes.iter().filter(|(_, held)| contested(held)).map(|(prefix, _)| *prefix));
    }

    pub fn take_changed(&mut self) -> Vec<IpNet> {
        if std::mem::take(&mut self.all_changed) {
            self.changed.extend(self.prefixes.keys());
        }
        std::mem::take(&mut self.changed)
    }
}

fn resize<T>(held: &mut Box<[Held]>, change: impl FnOnce(&mut Vec<Held>) -> T) -> T {
    let mut list = std::mem::take(held).into_vec();
    let result = change(&mut list);
    *held = list.into();
    result
}

/// One copy stands for each path: a fresh one, from the lowest pair, and the last to arrive from there. Going by
/// arrival alone would let a slower pair undo a change that a faster one has brought.
fn paths(held: &[Held]) -> Vec<Opened> {
    let mut copies: SmallVec<[&Held; 4]> = held.iter().rev().collect();
    copies.sort_by_key(|copy| (copy.path(), copy.lost_in.wrapping_neg(), copy.pair));
    copies.dedup_by_key(|copy| copy.path());
    copies.into_iter().map(Held::opened).collect()
}

fn fresh_paths(held: &[Held]) -> usize {
    let mut paths: SmallVec<[_; 4]> = held.iter().filter(|copy| !copy.is_stale()).map(Held::path).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.len()
}
