//! Decides which routes a table dump replaces.
//!
//! A file may hold dumps of one table at several times, of which only the last counts, or dumps of several tables,
//! which add up. Dumps are of the same table if they agree in collector, view and family.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;

use ixward_bgp::Family;

/// A collector's view, by a digest of its name, which may be 64 KiB long.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct View(u64);

impl View {
    pub(crate) fn named(name: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// For each peer that has announced routes of a family, the view that last listed them, if any did.
#[derive(Default)]
pub(crate) struct Snapshots(BTreeMap<(IpAddr, Family), Option<View>>);

impl Snapshots {
    pub(crate) fn note_dumped(&mut self, peer: IpAddr, family: Family, view: View) {
        self.0.insert((peer, family), Some(view));
    }

    pub(crate) fn note_updated(&mut self, peer: IpAddr, family: Family) {
        self.0.entry((peer, family)).or_default();
    }

    /// The peers whose routes give way to a new dump: those in the view's last dump, and those that are known from
    /// updates alone and that the new dump `lists`.
    pub(crate) fn supersede(&mut self, view: View, family: Family, lists: impl Fn(IpAddr) -> bool) -> Vec<IpAddr> {
        let replaced = |&(peer, held): &(IpAddr, Family), source: &mut Option<View>| {
            held == family && source.map_or_else(|| lists(peer), |source| source == view)
        };
        self.0.extract_if(.., replaced).map(|((peer, _), _)| peer).collect()
    }
}
