//! The routes that a member has opened, fresh and stale.

use std::{
    collections::{BTreeMap, HashMap, VecDeque, btree_map::Entry},
    ops::Bound,
    time::Instant,
};

use ipnet::IpNet;
use ixward_bgp::Attributes;
use ixward_directory::Position;
use smallvec::SmallVec;

use super::rank::Route;
use crate::{
    limits::MAX_PATHS,
    seal::{Handle, PlainRoute},
};

struct Held {
    handle: Handle,
    announcer: Position,
    path_id: u32,
    /// The route is stale unless this is the table's own generation.
    generation: u32,
    attributes: Attributes,
}

#[derive(Default)]
pub(super) struct Rib {
    prefixes: BTreeMap<IpNet, SmallVec<[Held; 1]>>,
    handles: HashMap<Handle, IpNet>,
    generation: u32,
    stale: usize,
    /// When the routes of each past generation are given up, oldest first.
    expiries: VecDeque<(u32, Instant)>,
    changed: Vec<IpNet>,
}

impl Rib {
    pub fn len(&self) -> usize {
        self.handles.len()
    }

    pub fn stale(&self) -> usize {
        self.stale
    }

    /// Holds a route in place of its stale self.
    ///
    /// It does not displace a fresh one. An agent that restarts has two versions out until the servers withdraw the
    /// older, they can arrive in either order, and keeping only the later could leave the member with neither.
    pub fn insert(&mut self, handle: Handle, route: PlainRoute) {
        self.remove(handle);
        let PlainRoute { announcer, nlri, attributes } = route;
        let generation = self.generation;
        let held = self.prefixes.entry(nlri.prefix).or_default();
        let is_stale_self =
            |old: &Held| old.announcer == announcer && old.path_id == nlri.path_id && old.generation != generation;
        while let Some(index) = held.iter().position(is_stale_self) {
            self.handles.remove(&held.remove(index).handle);
            self.stale -= 1;
        }
        if held.iter().filter(|old| old.announcer == announcer).count() >= 2 * MAX_PATHS {
            return;
        }
        held.push(Held { handle, announcer, path_id: nlri.path_id, generation, attributes });
        self.handles.insert(handle, nlri.prefix);
        self.changed.push(nlri.prefix);
    }

    /// Most handles name routes that this member never had, and change nothing.
    pub fn remove(&mut self, handle: Handle) {
        let Some(prefix) = self.handles.remove(&handle) else { return };
        let Entry::Occupied(mut held) = self.prefixes.entry(prefix) else { return };
        if let Some(index) = held.get().iter().position(|route| route.handle == handle) {
            self.stale -= usize::from(held.get_mut().remove(index).generation != self.generation);
        }
        if held.get().is_empty() {
            held.remove();
        }
        self.changed.push(prefix);
    }

    /// Makes every route stale. Those that already were keep their earlier expiry.
    pub fn mark_stale(&mut self, expiry: Instant) {
        if self.stale == self.len() {
            return;
        }
        if self.stale > 0 {
            // The ranking changes only where fresh routes stood above stale ones.
            let mixed = |held: &[Held]| held.iter().any(|route| route.generation != held[0].generation);
            self.changed.extend(self.prefixes.iter().filter(|(_, held)| mixed(held)).map(|(prefix, _)| *prefix));
        }
        self.expiries.push_back((self.generation, expiry));
        self.generation += 1;
        self.stale = self.len();
    }

    pub fn next_expiry(&self) -> Option<Instant> {
        self.expiries.front().map(|(_, expiry)| *expiry)
    }

    pub fn expire(&mut self, now: Instant) {
        while let Some((generation, _)) = self.expiries.pop_front_if(|(_, expiry)| *expiry <= now) {
            self.drop_stale_through(generation);
        }
    }

    pub fn drop_stale(&mut self) {
        if let Some(&(newest, _)) = self.expiries.back() {
            self.drop_stale_through(newest);
            self.expiries.clear();
        }
    }

    fn drop_stale_through(&mut self, generation: u32) {
        if self.stale > 0 {
            self.remove_where(|route| route.generation <= generation);
        }
    }

    pub fn retain_announcers(&mut self, is_member: impl Fn(Position) -> bool) {
        self.remove_where(|route| !is_member(route.announcer));
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Held) -> bool) {
        let routes = self.prefixes.values().flatten();
        for handle in routes.filter(|route| unwanted(route)).map(|route| route.handle).collect::<Vec<_>>() {
            self.remove(handle);
        }
    }

    /// The routes for a prefix, unranked, with the last to arrive standing for each announcer's path.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Route> {
        self.prefixes.get(prefix).map_or_else(Vec::new, |held| self.view(held))
    }

    pub fn range(&self, from: Bound<IpNet>) -> impl Iterator<Item = (IpNet, Vec<Route>)> {
        self.prefixes.range((from, Bound::Unbounded)).map(|(prefix, held)| (*prefix, self.view(held)))
    }

    pub fn prefixes(&self) -> impl Iterator<Item = IpNet> {
        self.prefixes.keys().copied()
    }

    fn view(&self, held: &[Held]) -> Vec<Route> {
        let route = |held: &Held| Route {
            announcer: held.announcer,
            path_id: held.path_id,
            attributes: held.attributes.clone(),
            stale: held.generation != self.generation,
        };
        let mut routes: Vec<_> = held.iter().rev().map(route).collect();
        routes.sort_by_key(|route| (route.announcer, route.path_id));
        routes.dedup_by_key(|route| (route.announcer, route.path_id));
        routes
    }

    pub fn take_changed(&mut self) -> Vec<IpNet> {
        std::mem::take(&mut self.changed)
    }
}
