//! A member's own routes on one pair, and which versions of them others may still hold.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    ops::Bound,
};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_directory::{Position, Side};
use ixward_vetting::Reason;
use smallvec::SmallVec;

use crate::seal::{Handle, Salt};

/// Versions remembered for one route. Sessions that keep failing could add more; the servers withdraw whatever is
/// forgotten when a session next reaches its end of routes.
pub(super) const MAX_VERSIONS: usize = 32;
/// Sharings remembered of an unchanged route. A member that was out of session when the route was shared again
/// still holds an earlier one, and a withdrawal has to name that too.
const MAX_SHARINGS: usize = 4;

#[derive(Default)]
struct Export {
    /// `None` once withdrawn. The entry stays until the servers have acknowledged that.
    attributes: Option<Attributes>,
    /// The versions that may be out there, oldest first.
    salts: SmallVec<[Salt; 1]>,
    /// How many of them, from the oldest, the router has since replaced or withdrawn.
    outdated: usize,
    /// Why each server refuses the newest version.
    refused: [Option<Reason>; 2],
}

/// A queue in prefix order, which hides from the servers how the router grouped its routes. It resumes where it
/// left off, so that churn at low prefixes cannot starve the rest.
#[derive(Default)]
struct Queue {
    waiting: BTreeSet<Nlri>,
    last: Option<Nlri>,
}

impl Queue {
    fn pop(&mut self) -> Option<Nlri> {
        let onwards = self.last.and_then(|last| self.waiting.range((Bound::Excluded(last), Bound::Unbounded)).next());
        self.last = onwards.or_else(|| self.waiting.first()).copied();
        self.waiting.take(&self.last?)
    }
}

#[derive(Default)]
pub(super) struct Exports {
    routes: BTreeMap<Nlri, Export>,
    /// What the router has changed. It goes before `unchanged`.
    changed: Queue,
    /// What has to be sent again only because the servers or the directory are new.
    unchanged: Queue,
}

impl Exports {
    pub fn queued(&self) -> usize {
        self.changed.waiting.len() + self.unchanged.waiting.len()
    }

    pub fn announce(&mut self, nlri: Nlri, attributes: &Attributes) {
        let export = self.routes.entry(nlri).or_default();
        if export.attributes.as_ref() != Some(attributes) {
            export.attributes = Some(attributes.clone());
            export.outdated = export.salts.len();
            export.refused = [None; 2];
            self.queue_change(nlri);
        }
    }

    pub fn withdraw(&mut self, nlri: Nlri) {
        let Some(export) = self.routes.get_mut(&nlri).filter(|export| export.attributes.is_some()) else { return };
        export.attributes = None;
        export.outdated = export.salts.len();
        export.refused = [None; 2];
        if export.salts.is_empty() {
            self.forget(nlri);
        } else {
            self.queue_change(nlri);
        }
    }

    /// Queues a route for a new roster. The versions that are out do not become outdated: without a session they would
    /// be retracted, and the neighbours would lose a route that is still good.
    pub fn seal_again(&mut self, nlri: Nlri) {
        if self.routes.contains_key(&nlri) {
            self.queue_change(nlri);
        }
    }

    fn queue_change(&mut self, nlri: Nlri) {
        self.unchanged.waiting.remove(&nlri);
        self.changed.waiting.insert(nlri);
    }

    fn forget(&mut self, nlri: Nlri) {
        self.routes.remove(&nlri);
        self.changed.waiting.remove(&nlri);
        self.unchanged.waiting.remove(&nlri);
    }

    /// Queues every route, for new servers or a new directory.
    pub fn queue_all(&mut self) {
        for (nlri, export) in &self.routes {
            if export.outdated > 0 {
                self.unchanged.waiting.remove(nlri);
                self.changed.waiting.insert(*nlri);
            } else if !self.changed.waiting.contains(nlri) {
                self.unchanged.waiting.insert(*nlri);
            }
        }
    }

    /// Takes the next queued route. `send` gets its attributes, and its outdated and its current versions, all to be
    /// withdrawn. It returns the salt of the version that it announced.
    pub fn send_next(&mut self, send: impl FnOnce(Nlri, Option<&Attributes>, [&[Salt]; 2]) -> Option<Salt>) -> bool {
        let Some(nlri) = self.changed.pop().or_else(|| self.unchanged.pop()) else { return false };
        if let Some(export) = self.routes.get_mut(&nlri) {
            export.refused = [None; 2];
            export.salts.extend(send(nlri, export.attributes.as_ref(), export.salts.split_at(export.outdated).into()));
            if export.salts.len() - export.outdated > MAX_SHARINGS {
                export.salts.remove(export.outdated);
            }
            if export.salts.len() > MAX_VERSIONS {
                export.salts.remove(0);
                export.outdated = export.outdated.saturating_sub(1);
            }
        }
        true
    }

    /// Takes the next changed route and returns its outdated versions, for when there is no session to replace
    /// them in. The next session queues everything again.
    pub fn retract_next(&mut self) -> Option<&[Salt]> {
        let export = self.routes.get(&self.changed.pop()?)?;
        Some(&export.salts[..export.outdated])
    }

    /// Notes that the servers have withdrawn an outdated version and all before it.
    pub fn confirm_withdrawn(&mut self, nlri: Nlri, newest: Salt) {
        let Entry::Occupied(mut entry) = self.routes.entry(nlri) else { return };
        let export = entry.get_mut();
        let Some(index) = export.salts.iter().position(|salt| *salt == newest) else { return };
        export.salts.drain(..=index);
        export.salts.shrink_to_fit();
        export.outdated = export.outdated.saturating_sub(index + 1);
        if export.attributes.is_none() && export.salts.is_empty() {
            self.forget(nlri);
        }
    }

    /// The route whose newest version has this handle. A verdict on an earlier version no longer matters.
    pub fn find(&self, prefix: IpNet, handle: Handle, announcer: Position) -> Option<Nlri> {
        let mut paths = self.routes.range(Nlri::paths(prefix));
        let newest = |export: &Export| export.salts[export.outdated..].last().map(|salt| salt.handle(announcer));
        paths.find(|(_, export)| newest(export) == Some(handle)).map(|(nlri, _)| *nlri)
    }

    pub fn set_refused(&mut self, nlri: Nlri, side: Side, reason: Option<Reason>) {
        self.routes.entry(nlri).and_modify(|export| export.refused[side.index()] = reason);
    }

    pub fn refused(&self, nlri: &Nlri) -> [Option<Reason>; 2] {
        self.routes.get(nlri).map_or([None; 2], |export| export.refused)
    }
}
