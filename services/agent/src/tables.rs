//! What each neighbour has announced, and how that reaches the member.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ipnet::IpNet;
use ixward_bgp::{AdjRibIn, Attributes, Encoding, Families, Nlri};
use ixward_member::Member;
use parking_lot::{Mutex, MutexGuard};
use prometheus_client::metrics::gauge::Gauge;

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
    /// The families whose whole table the present session has brought.
    pub complete: Families,
    stale_routes: Gauge,
}

impl Received {
    pub fn count_stale(&self) {
        self.stale_routes.set(self.rib.stale_routes() as i64);
    }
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
        self.lock()[index].stale_routes = metrics.stale_routes.clone();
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

    /// At a gateway, drops every classic server's stale routes that another's have superseded.
    pub fn drop_superseded(&mut self) {
        if self.duty != Duty::Relay {
            return;
        }
        let tables = self.tables.clone();
        let stale: BTreeSet<IpNet> =
            tables.lock().iter().flat_map(|table| table.rib.stale(Families::BOTH)).map(|nlri| nlri.prefix).collect();
        for prefix in stale {
            let mut tables = tables.lock();
            let before = relayed(prefix, &tables);
            self.relay(prefix, before, &mut tables);
        }
    }

    /// Stores a route or removes it, and tells the member what follows.
    fn set(&mut self, nlri: Nlri, attributes: Option<&Attributes>) {
        // The lock is held to the end, so that the member hears of two neighbours' changes in the order that they had.
        let tables = self.tables.clone();
        let mut tables = tables.lock();
        let before = (self.duty == Duty::Relay).then(|| relayed(nlri.prefix, &tables));
        let rib = &mut tables[self.index].rib;
        match attributes.map(|attributes| rib.insert(nlri, attributes.clone())) {
            Some(Ok(())) => {}
            Some(Err(full)) => return self.refuse(nlri, full),
            None => rib.remove(nlri),
        }
        if let Some(before) = before {
            self.relay(nlri.prefix, before, &mut tables);
        } else if self.duty.faces_router() {
            match attributes {
                Some(attributes) => self.announce(nlri, attributes),
                None => self.member.withdraw(nlri),
            }
        }
    }

    /// Tells the member how the classic servers' routes for a prefix differ from what they were.
    fn relay(&mut self, prefix: IpNet, mut before: BTreeMap<Nlri, Attributes>, tables: &mut [Received]) {
        gateway::drop_superseded(prefix, tables);
        for (nlri, attributes) in relayed(prefix, tables) {
            if before.remove(&nlri).as_ref() != Some(&attributes) {
                self.announce(nlri, &attributes);
            }
        }
        before.into_keys().for_each(|nlri| self.member.withdraw(nlri));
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

fn relayed(prefix: IpNet, tables: &[Received]) -> BTreeMap<Nlri, Attributes> {
    gateway::merge(prefix, tables.iter().map(|table| &table.rib))
}
