//! What each neighbour has announced, and how that reaches the member.

use std::sync::Arc;

use ixward_bgp::{AdjRibIn, Attributes, Encoding, Families, Nlri};
use ixward_member::Member;
use parking_lot::{Mutex, MutexGuard};

use crate::duty::Duty;
use crate::gateway;
use crate::metrics::Metrics;
use crate::refusals::Refusals;
use crate::throttle::{Throttle, warn_throttled};

#[derive(Default)]
pub struct Received {
    pub rib: AdjRibIn,
    /// How the neighbour's UPDATEs are written, while it has a session.
    pub encoding: Option<Encoding>,
    /// The families whose End-of-RIB is still expected.
    pub awaited: Families,
}

/// One table for each neighbour, in the order of the configuration.
#[derive(Clone)]
pub struct Tables(Arc<Mutex<Vec<Received>>>);

impl Tables {
    pub fn new(neighbours: usize) -> Self {
        Self(Arc::new(Mutex::new((0..neighbours).map(|_| Received::default()).collect())))
    }

    pub fn lock(&self) -> MutexGuard<'_, Vec<Received>> {
        self.0.lock()
    }

    pub fn claim(&self, index: usize, duty: Duty, member: Member, metrics: Metrics, refusals: Refusals) -> Table {
        Table { tables: self.clone(), index, duty, member, metrics, refusals, lines: Throttle::default() }
    }
}

/// One neighbour's hold on its table.
pub struct Table {
    tables: Tables,
    index: usize,
    duty: Duty,
    member: Member,
    metrics: Metrics,
    refusals: Refusals,
    lines: Throttle,
}

impl Table {
    pub fn with<T>(&self, work: impl FnOnce(&mut Received) -> T) -> T {
        work(&mut self.tables.lock()[self.index])
    }

    pub fn insert(&mut self, routes: Vec<Nlri>, mut attributes: Attributes) {
        if self.duty == Duty::Relay {
            attributes = gateway::unmarked(attributes, self.member.directory().route_server_asn());
        }
        routes.into_iter().for_each(|nlri| self.set(nlri, Some(&attributes)));
    }

    pub fn remove(&mut self, routes: Vec<Nlri>) {
        routes.into_iter().for_each(|nlri| self.set(nlri, None));
    }

    /// Stores a route or removes it, and tells the member what follows.
    fn set(&mut self, nlri: Nlri, attributes: Option<&Attributes>) {
        // The lock is held to the end, so that the member hears of two neighbours' changes in the order that they had.
        let tables = self.tables.clone();
        let mut tables = tables.lock();
        let relayed = |tables: &[Received]| gateway::merge(nlri.prefix, tables.iter().map(|table| &table.rib));
        let before = (self.duty == Duty::Relay).then(|| relayed(&tables));
        let rib = &mut tables[self.index].rib;
        match attributes.map(|attributes| rib.insert(nlri, attributes.clone())) {
            Some(Ok(())) => {}
            Some(Err(full)) => return self.refuse(nlri, full),
            None => rib.remove(nlri),
        }
        if let Some(mut before) = before {
            for (nlri, attributes) in relayed(&tables) {
                if before.remove(&nlri).as_ref() != Some(&attributes) {
                    self.announce(nlri, &attributes);
                }
            }
            before.into_keys().for_each(|nlri| self.member.withdraw(nlri));
        } else if self.duty.faces_router() {
            match attributes {
                Some(attributes) => self.announce(nlri, attributes),
                None => self.member.withdraw(nlri),
            }
        }
    }

    fn announce(&mut self, nlri: Nlri, attributes: &Attributes) {
        match self.member.announce(nlri, attributes) {
            Ok(()) if self.duty == Duty::Relay && !gateway::is_relayed(&self.member, attributes) => {}
            Ok(()) => self.refusals.foresee(&self.member, nlri, attributes),
            Err(refusal) => self.refuse(nlri, refusal),
        }
    }

    fn refuse(&mut self, nlri: Nlri, cause: impl std::error::Error) {
        self.metrics.refused_routes.inc();
        warn_throttled!(self.lines, route = %nlri, "refused a route from {}: {cause}", self.duty.peer());
    }
}
