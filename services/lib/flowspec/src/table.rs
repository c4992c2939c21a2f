//! One neighbour's flows. They outlast its session, which the flood itself may have ended.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ixward_bgp::{Defect, Families, Family, FlowChange};

use crate::text::shortened;
use crate::treatment::Treatment;
use crate::{Flow, Malformed, Refused};

/// The most flows that are kept from one neighbour.
pub const MAX_FLOWS: usize = 10_000;
/// The longest name of a flow.
const MAX_NAME_BYTES: usize = 320;

/// An announced flow.
pub struct Route {
    pub name: String,
    pub flow: Result<Flow, Malformed>,
    pub treatment: Result<Treatment, String>,
}

impl Route {
    fn new(family: Family, nlri: &[u8], treatment: Result<Treatment, String>) -> Self {
        let flow = Flow::decode(family, nlri);
        let name = flow.as_ref().map_or_else(|_| format!("{family} flow {nlri:02x?}"), Flow::to_string);
        Self { name: shortened(name, MAX_NAME_BYTES), flow, treatment }
    }
}

#[derive(Clone)]
pub struct Entry {
    pub route: Arc<Route>,
    /// When it ends, if the present session has not announced it.
    pub stale_until: Option<Instant>,
}

/// The flows of one neighbour. A clone shares them.
#[derive(Clone)]
pub struct Table {
    pub(crate) neighbour: String,
    stale_time: Duration,
    pub(crate) entries: HashMap<(Family, Arc<[u8]>), Entry>,
    /// Announcements in this session that found the table full.
    turned_away: u64,
    disabled: BTreeMap<Family, Defect>,
}

impl Table {
    /// An empty table, whose flows outlast their session by `stale_time`.
    pub fn new(neighbour: String, stale_time: Duration) -> Self {
        Self { neighbour, stale_time, entries: HashMap::new(), turned_away: 0, disabled: BTreeMap::new() }
    }

    /// Takes a change from an UPDATE. Gives the flows that there is no room for.
    pub fn apply(&mut self, family: Family, change: FlowChange, now: Instant) -> Vec<Refused> {
        match change {
            FlowChange::Announced(flows, communities) => {
                return self.announce(family, flows, &Treatment::read(&communities));
            }
            FlowChange::Withdrawn(flows) => {
                for nlri in flows {
                    self.entries.remove(&(family, nlri.into()));
                }
            }
            FlowChange::EndOfRib => self.entries.retain(|key, entry| key.0 != family || entry.stale_until.is_none()),
            FlowChange::Disabled(defect) => {
                self.mark_stale(family.into(), now);
                self.disabled.insert(family, defect);
            }
        }
        Vec::new()
    }

    fn announce(&mut self, family: Family, flows: Vec<Vec<u8>>, treatment: &Result<Treatment, String>) -> Vec<Refused> {
        let keys: Vec<_> = flows.into_iter().map(|nlri| (family, Arc::<[u8]>::from(nlri))).collect();
        let mut new = 0_usize;
        for key in &keys {
            match self.entries.get_mut(key) {
                Some(entry) => entry.stale_until = None,
                None => new += 1,
            }
        }
        let excess = (self.entries.len() + new).saturating_sub(MAX_FLOWS);
        self.entries.extract_if(|_, entry| entry.stale_until.is_some()).take(excess).for_each(drop);
        let mut refused = Vec::new();
        for key in keys {
            let route = Route::new(family, &key.1, treatment.clone());
            if self.entries.len() < MAX_FLOWS || self.entries.contains_key(&key) {
                self.entries.insert(key, Entry { route: route.into(), stale_until: None });
            } else {
                self.turned_away += 1;
                refused.push(Refused { name: route.name, reason: full() });
            }
        }
        refused
    }

    /// Ends the session. Its flows stay for the stale time, or until the next session's End-of-RIB.
    pub fn lose_session(&mut self, now: Instant) {
        self.mark_stale(Families::BOTH, now);
        (self.turned_away, self.disabled) = Default::default();
    }

    /// Ends the session and its flows.
    pub fn clear(&mut self) {
        (self.entries, self.turned_away, self.disabled) = Default::default();
    }

    /// Drops the stale flows whose time is up, and gives their number.
    pub fn expire(&mut self, now: Instant) -> usize {
        let before = self.entries.len();
        self.entries.retain(|_, entry| entry.stale_until.is_none_or(|until| now < until));
        before - self.entries.len()
    }

    /// How many flows have outlasted their session.
    pub fn stale_flows(&self) -> usize {
        self.entries.values().filter(|entry| entry.stale_until.is_some()).count()
    }

    fn mark_stale(&mut self, families: Families, now: Instant) {
        for (_, entry) in self.entries.iter_mut().filter(|(key, _)| families.contains(key.0)) {
            entry.stale_until.get_or_insert(now + self.stale_time);
        }
    }

    /// What the neighbour sent that is not in the table.
    pub(crate) fn losses(&self) -> impl Iterator<Item = Refused> {
        let Self { neighbour, turned_away, disabled, .. } = self;
        let disabled = disabled.iter().map(move |(family, defect)| Refused {
            name: format!("further {family} flows from {neighbour}"),
            reason: format!("an UPDATE could not be read ({defect}): reset the session"),
        });
        let name = format!("{turned_away} flows from {neighbour}, which the log names");
        disabled.chain((*turned_away > 0).then(|| Refused { name, reason: full() }))
    }
}

fn full() -> String {
    format!("at most {MAX_FLOWS} flows are kept from one neighbour")
}
