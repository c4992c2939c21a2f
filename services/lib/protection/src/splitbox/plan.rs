//! The rosters that follow from an order. Nothing here does I/O or reads a clock.

use std::collections::BTreeMap;
use std::time::Duration;

use ipnet::IpNet;
use ixward_directory::Directory;
use ixward_steering::{MAX_LIFETIME, Roster};

use super::Order;
use crate::machine::Time;

/// It leaves room for neighbours' clocks to be behind.
const STANDING_ROSTER: Duration = Duration::from_secs(MAX_LIFETIME.as_secs() / 2);
/// A lease ends by a withdrawal, since each renewal of a roster seals its routes again. This is for neighbours that no
/// withdrawal reaches.
const LEASED_ROSTER: Duration = Duration::from_mins(15);

/// A roster to give out, or its withdrawal.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "as in a roster")]
pub struct Change {
    pub prefix: IpNet,
    pub roster: Option<Roster>,
    pub serial: u64,
}

/// One port's steering. Call [`Plan::advance`] after each change, and several times a second.
#[derive(Default)]
pub struct Plan {
    order: Option<Order>,
    renewed: Time,
    /// The prefixes that may be steered somewhere, with the roster if this run gave it out.
    given: BTreeMap<IpNet, Option<Roster>>,
    serial: u64,
}

impl Plan {
    /// Carries on from an earlier run's order. A lease has ended with that run, and is withdrawn.
    pub fn resume(stored: Option<Order>) -> Self {
        let given = stored.iter().flat_map(|order| &order.prefixes).map(|&prefix| (prefix, None)).collect();
        Self { order: stored.filter(|order| order.lease.is_none()), given, ..Self::default() }
    }

    /// The order in force.
    pub fn order(&self) -> Option<&Order> {
        self.order.as_ref()
    }

    /// Replaces the order, renews it or ends it.
    pub fn set(&mut self, order: Option<Order>, now: Time) {
        (self.order, self.renewed) = (order, now);
    }

    /// Takes every step that is due, for a port of this AS.
    pub fn advance(&mut self, directory: &Directory, asn: u32, now: Time) -> Vec<Change> {
        // A clock that is set back must not stretch a lease.
        self.renewed = self.renewed.min(now);
        self.order.take_if(|order| order.lease.is_some_and(|lease| now >= self.renewed + lease));
        let serial = (self.serial + 1).max(now.as_millis() as u64);
        let (mut before, mut changes) = (std::mem::take(&mut self.given), Vec::new());
        if let Some(order) = &self.order {
            let lifetime = if order.lease.is_some() { LEASED_ROSTER } else { STANDING_ROSTER };
            let (soonest, expires) = ((now + lifetime / 2).as_secs(), (now + lifetime).as_secs());
            for &prefix in &order.prefixes {
                let Ok(entry) = order.entry_for(prefix, directory, asn) else { continue };
                let instances = vec![entry];
                let stands = |old: &Roster| old.instances == instances && (soonest..=expires).contains(&old.expires);
                let roster = before.remove(&prefix).flatten().filter(stands).unwrap_or_else(|| {
                    let roster = Roster { prefix, instances, rules: [0; 32], expires, serial };
                    changes.push(Change { prefix, roster: Some(roster.clone()), serial });
                    roster
                });
                self.given.insert(prefix, Some(roster));
            }
        }
        // New rosters go first, so that a prefix that moves into a wider one is never direct.
        changes.extend(before.into_keys().map(|prefix| Change { prefix, roster: None, serial }));
        if !changes.is_empty() {
            self.serial = serial;
        }
        changes
    }
}
