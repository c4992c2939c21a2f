//! A contract's roster.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ixward_audit::Mac;
use ixward_steering::{Entry, MAX_INSTANCES, MAX_LIFETIME, Roster};
use serde::{Deserialize, Serialize};

use super::replica::Replica;
use super::{Contract, Effect, Fleet, Id, Rules, Time};

/// A longer contract is announced for so long at a time. It leaves room for neighbours' clocks to be behind.
const LEASE: Duration = Duration::from_secs(MAX_LIFETIME.as_secs() / 2);
/// The weight of an instance that takes all traffic.
const WHOLE: f64 = 1000.0;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Steering {
    /// Empty if traffic takes the direct path.
    pub hops: Vec<Hop>,
    pub rules: [u8; 32],
    expires: Time,
    /// Of the last roster or withdrawal, and 0 before the first.
    serial: u64,
    /// Whether this run has given that out.
    #[serde(skip)]
    is_given: bool,
    #[serde(skip)]
    is_announced: bool,
    /// Audits need a new roster after each change of rules, even one that came to nothing.
    pub rules_are_changing: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Hop {
    pub instance: Id,
    address: IpAddr,
    mac: Mac,
    pub weight: u16,
}

impl Steering {
    pub fn is_filtering(&self) -> bool {
        !self.hops.is_empty()
    }

    pub fn is_confirmed(&self) -> bool {
        self.is_announced || self.serial == 0
    }

    pub fn hop(&self, instance: &Id) -> Option<&Hop> {
        self.hops.iter().find(|hop| hop.instance == *instance)
    }
}

impl Contract {
    /// Brings the roster in line with what is wanted and installed. The instances are being given `sending`.
    pub(super) fn steer(&mut self, sending: Option<Arc<Rules>>, fleet: &Fleet, now: Time, effects: &mut Vec<Effect>) {
        let hops = self.hops(fleet);
        let old = &mut self.steering;
        let mut is_new = hops != old.hops;
        if let (Some(until), false) = (self.wish.filter_until, hops.is_empty()) {
            let is_everywhere = |rules: &_| hops.iter().all(|hop| self.replicas[&hop.instance].has(*rules));
            if let Some(rules) = sending.filter(|rules| is_everywhere(&rules.hash)) {
                is_new |= old.rules != rules.hash || old.rules_are_changing;
                (old.rules, old.rules_are_changing) = (rules.hash, false);
                self.running = Some(rules);
            } else if let (false, Some((rules, _))) = (old.is_filtering(), self.replicas[&hops[0].instance].installed) {
                old.rules = rules;
            }
            if is_new || old.expires > until || old.expires < until.min(now + LEASE / 2) {
                (old.expires, is_new) = (until.min(Time::from_secs((now + LEASE).as_secs())), true);
            }
        }
        if is_new {
            old.serial = (old.serial + 1).max(now.as_millis() as u64);
            for hop in &hops {
                self.replicas.entry(hop.instance).and_modify(|it| it.named_until = it.named_until.max(old.expires));
            }
            (old.hops, old.is_given, old.is_announced) = (hops, false, false);
        }
        if !old.is_given && old.serial > 0 {
            old.is_given = true;
            effects.push(Effect::Steer(self.prefix, self.roster(), self.steering.serial));
            // An audit that begins with this roster, as after a restart, has not heard of the change.
            if self.steering.rules_are_changing && self.steering.is_filtering() {
                effects.push(Effect::ExpectRules(self.prefix, self.sent));
            }
        }
    }

    fn hops(&self, fleet: &Fleet) -> Vec<Hop> {
        // Steering starts only with the right rules in place. Once it runs, a change of rules does not interrupt it.
        let has_rules = |replica: &Replica| {
            self.steering.is_filtering() || self.running.iter().chain([&self.rules]).any(|it| replica.has(it.hash))
        };
        let mut hops = Vec::<Hop>::new();
        for (&instance, replica) in self.replicas.iter().filter(|_| self.wish.filter_until.is_some()) {
            if let (Some((_, mac)), Some((_, address))) =
                (replica.installed, fleet.host(&replica.endpoint, self.prefix))
                && replica.is_ready()
                && has_rules(replica)
                && hops.len() < MAX_INSTANCES
                && hops.iter().all(|hop| hop.address != address)
            {
                hops.push(Hop { instance, address, mac, weight: (replica.weight * WHOLE).ceil() as u16 });
            }
        }
        // Placement can see an install, and move the traffic, before the instance's answer has reached this agent.
        let is_moving = self.wish.filter_until.is_some() && self.replicas.values().any(|replica| replica.weight > 0.0);
        if hops.is_empty() && is_moving {
            let stands = |hop: &&Hop| self.replicas.get(&hop.instance).is_some_and(|it| it.installed.is_some());
            hops.extend(self.steering.hops.iter().filter(stands));
        }
        hops
    }

    pub(super) fn roster(&self) -> Option<Roster> {
        let Steering { ref hops, rules, expires, serial, .. } = self.steering;
        let entry = |hop: &Hop| Entry { next_hop: hop.address, key: hop.instance, mac: hop.mac, weight: hop.weight };
        let instances = hops.iter().map(entry).collect();
        (!hops.is_empty()).then_some(Roster {
            prefix: self.prefix,
            instances,
            rules,
            expires: expires.as_secs(),
            serial,
        })
    }

    /// From now on, no neighbour is given an earlier roster.
    pub(super) fn announced(&mut self, serial: u64, now: Time) {
        if serial != self.steering.serial {
            return;
        }
        (self.steering.is_announced, self.trouble.program) = (true, None);
        for (id, replica) in &mut self.replicas {
            let last = if self.steering.hop(id).is_some() { self.steering.expires } else { now };
            replica.named_until = replica.named_until.min(last);
        }
    }
}
