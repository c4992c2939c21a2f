//! What a peer has announced (RFC 4271 3.2), and which of it dates from before the peer's restart (RFC 4724 4.2).

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use ipnet::IpNet;

use crate::{Attributes, Families, Family, Nlri};

/// A peer has announced more routes than are kept.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("at most {} routes are kept from one neighbour", AdjRibIn::MAX_ROUTES)]
pub struct TableFull;

struct Entry {
    attributes: Attributes,
    is_stale: bool,
}

/// The routes of one peer. They may outlast its session.
#[derive(Default)]
pub struct AdjRibIn {
    routes: BTreeMap<Nlri, Entry>,
    stale: usize,
}

impl AdjRibIn {
    /// The most routes that are kept.
    pub const MAX_ROUTES: usize = 2_000_000;

    /// Adds or replaces a route, which is then not stale.
    pub fn insert(&mut self, nlri: Nlri, attributes: Attributes) -> Result<(), TableFull> {
        if self.routes.len() == Self::MAX_ROUTES && !self.routes.contains_key(&nlri) {
            return Err(TableFull);
        }
        let old = self.routes.insert(nlri, Entry { attributes, is_stale: false });
        self.stale -= usize::from(old.is_some_and(|old| old.is_stale));
        Ok(())
    }

    /// Removes a route, if it is there.
    pub fn remove(&mut self, nlri: Nlri) {
        self.stale -= usize::from(self.routes.remove(&nlri).is_some_and(|old| old.is_stale));
    }

    /// Marks every route as stale.
    pub fn mark_stale(&mut self) {
        self.routes.values_mut().for_each(|entry| entry.is_stale = true);
        self.stale = self.routes.len();
    }

    /// The stale routes of these families.
    pub fn stale(&self, families: Families) -> impl Iterator<Item = Nlri> {
        let stale = self.routes.iter().filter(|(_, entry)| entry.is_stale).take(self.stale);
        stale.map(|(nlri, _)| *nlri).filter(move |nlri| families.contains(Family::of(&nlri.prefix)))
    }

    /// How many routes are stale.
    pub fn stale_routes(&self) -> usize {
        self.stale
    }

    /// The routes for one prefix, by path identifier.
    pub fn paths(&self, prefix: IpNet) -> impl Iterator<Item = &Attributes> {
        self.entries(prefix).map(|(_, entry)| &entry.attributes)
    }

    /// Those of them that are stale, or those that are not.
    pub fn paths_where(&self, prefix: IpNet, is_stale: bool) -> impl Iterator<Item = (Nlri, &Attributes)> {
        let entries = self.entries(prefix).filter(move |(_, entry)| entry.is_stale == is_stale);
        entries.map(|(nlri, entry)| (*nlri, &entry.attributes))
    }

    fn entries(&self, prefix: IpNet) -> impl Iterator<Item = (&Nlri, &Entry)> {
        self.routes.range(Nlri::paths(prefix))
    }

    /// The prefixes that follow `last`, or else all, in order.
    pub fn prefixes(&self, last: Option<IpNet>) -> impl Iterator<Item = IpNet> {
        let start = last.map_or(Unbounded, |prefix| Excluded(Nlri { prefix, path_id: u32::MAX }));
        let mut previous = None;
        let prefixes = self.routes.range((start, Unbounded)).map(|(nlri, _)| nlri.prefix);
        prefixes.filter(move |&prefix| previous.replace(prefix) != Some(prefix))
    }
}
