//! One protected prefix: what is wanted for it, and what its instances have.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use ixward_audit::Mac;
use ixward_filter_client::Refusal;
use ixward_proto::placement::Problem;
use ixward_rules::RuleSet;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::audits::Audits;
use super::meter::Totals;
use super::replica::Replica;
use super::rules::{Part, Rules, Source};
use super::steering::Steering;
use super::{Effect, Failure, Fleet, Id, News, Slice, Task, Time};

/// How long an instance that could not be used is avoided, and rules that one declined are not sent again.
const PAUSE: Duration = Duration::from_mins(1);

/// What is stored of a contract lets a restarted agent announce the same roster at once.
#[derive(Serialize, Deserialize)]
pub struct Contract {
    pub(super) prefix: IpNet,
    pub(super) id: [u8; 16],
    sampling_key: [u8; 16],
    /// The rules that its instances have been granted.
    pub(super) room: usize,
    /// The bytes a second that placement has agreed to keep free.
    pub(super) reserved: f64,
    /// The hash of the rules that they were last given.
    pub(super) sent: [u8; 32],
    pub(super) replicas: BTreeMap<Id, Replica>,
    pub(super) steering: Steering,
    pub(super) audits: Audits,
    /// `running`, encoded, while the book has only rules that cannot be installed.
    fallback: Option<Vec<u8>>,
    #[serde(skip)]
    pub(super) wish: Wish,
    /// The latest rules. There are none unless it is to filter.
    #[serde(skip)]
    pub(super) rules: Arc<Rules>,
    /// Those that its roster names, which stay if the latest cannot be installed.
    #[serde(skip)]
    pub(super) running: Option<Arc<Rules>>,
    #[serde(skip)]
    pub(super) trouble: Trouble,
    #[serde(skip)]
    pub(super) totals: Totals,
}

/// What the book and the flows ask of a prefix.
#[derive(Clone, Copy, Default)]
pub(super) struct Wish {
    pub filter_until: Option<Time>,
    pub standby_until: Option<Time>,
    /// The standby's.
    pub room: usize,
    pub reserve: f64,
}

impl Wish {
    pub fn until(&self) -> Option<Time> {
        self.filter_until.max(self.standby_until)
    }
}

#[derive(Default)]
pub(super) struct Trouble {
    /// Why the parts make no rule set.
    pub invalid: Option<String>,
    /// Why an instance declined the latest rules, and until when they are not sent again.
    pub declined: Option<(String, Time)>,
    /// Likewise for instances that cannot be used.
    pub unfit: BTreeMap<Id, (String, Time)>,
    pub placement: Option<(Problem, String)>,
    /// When the request to placement last changed.
    pub asked: Time,
    pub program: Option<String>,
    pub unsettled_since: Option<Time>,
}

impl Contract {
    pub(super) fn new(prefix: IpNet, rng: &mut impl Rng) -> Self {
        Self {
            prefix,
            id: rng.random(),
            sampling_key: rng.random(),
            room: 0,
            reserved: 0.0,
            sent: [0; 32],
            replicas: BTreeMap::new(),
            steering: Steering::default(),
            audits: Audits::default(),
            fallback: None,
            wish: Wish::default(),
            rules: Arc::default(),
            running: None,
            trouble: Trouble::default(),
            totals: Totals::default(),
        }
    }

    pub(super) fn want(&mut self, wish: Wish, parts: Vec<Part>, deliver_to: Option<Mac>, now: Time) {
        let deliver_to = deliver_to.unwrap_or(self.rules.deliver_to);
        let before = (self.needed_room(), self.wish.reserve);
        (self.wish, self.trouble.invalid) = (wish, None);
        if !self.rules.is_made_of(&parts) || deliver_to != self.rules.deliver_to {
            match Rules::compose(self.prefix, parts, self.sampling_key, deliver_to) {
                Ok(rules) => {
                    self.totals.carry_over(&self.rules, &rules);
                    self.trouble.declined.take_if(|_| rules != *self.rules);
                    self.rules = rules.into();
                }
                Err(cause) => self.trouble.invalid = Some(cause.to_string()),
            }
        }
        if before != (self.needed_room(), wish.reserve) {
            self.ask_again(now);
        }
    }

    /// Ends it in favour of a wider contract. Its rules stay, for the routers that have yet to follow.
    pub(super) fn merge(&mut self) {
        self.wish = Wish::default();
    }

    /// Forgets what went wrong, so that a command's answer is about that command.
    pub(super) fn retry(&mut self, now: Time) {
        let Trouble { declined, unfit, program, unsettled_since, .. } = &mut self.trouble;
        (*declined, *unfit, *program, *unsettled_since) = Default::default();
        self.ask_again(now);
    }

    /// Whether it is wanted, or still has slices.
    pub(super) fn is_live(&self) -> bool {
        self.wish.until().is_some() || !self.replicas.is_empty()
    }

    pub(super) fn needed_room(&self) -> usize {
        self.rules.count().max(self.wish.room)
    }

    pub(super) fn hear(&mut self, id: Id, news: News, now: Time) {
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        replica.heard = now;
        match news {
            News::Installed(enclave, rules) => {
                if !replica.has(rules) {
                    replica.meter.restart(rules, now);
                }
                replica.holds(enclave, rules);
                replica.error.clear();
                self.trouble.unfit.remove(&id);
                self.trouble.declined.take_if(|(_, until)| rules == self.rules.hash && *until <= now);
            }
            News::Counted(enclave, counts) => {
                if counts.rules == self.rules.hash {
                    replica.error.clear();
                    self.trouble.unfit.remove(&id);
                }
                replica.holds(enclave, counts.rules);
                replica.meter.read(counts, &self.rules, &mut self.totals, now);
            }
            News::Absent if replica.installed.is_some() => replica.lose("it no longer holds the slice"),
            News::Absent => {}
            News::Declined(rules, refusal) => {
                replica.error = refusal.to_string();
                match refusal {
                    Refusal::NotGranted(_) => {}
                    Refusal::TooSlow(_) | Refusal::Quota(_) | Refusal::Invalid(_) | Refusal::Outside(_) => {
                        if rules == self.rules.hash {
                            self.trouble.declined = Some((refusal.to_string(), now + PAUSE));
                        }
                    }
                    _ => self.avoid(id, &refusal.to_string(), now),
                }
            }
        }
    }

    pub(super) fn fail(&mut self, id: Id, failure: &Failure, now: Time) {
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        match failure {
            Failure::Gone(cause) => replica.lose(cause),
            Failure::Silent(cause) => replica.error.clone_from(cause),
            // One that has the rules was trusted when it got them. It stays until there is another.
            Failure::Untrusted(cause) => {
                replica.error.clone_from(cause);
                self.avoid(id, cause, now);
            }
        }
    }

    pub(super) fn avoid(&mut self, id: Id, cause: &str, now: Time) {
        let cause = format!("{}: {cause}", self.replicas[&id].endpoint.escape_debug());
        if self.trouble.unfit.insert(id, (cause, now + PAUSE)).is_none() {
            self.ask_again(now);
        }
    }

    pub(super) fn advance(&mut self, fleet: &Fleet, now: Time, effects: &mut Vec<Effect>) {
        self.trouble.unfit.retain(|_, (_, until)| *until > now);
        if self.wish.until().is_none() {
            self.replicas.values_mut().for_each(Replica::release);
        }
        if self.wish.filter_until.is_none() {
            (self.running, self.fallback) = (None, None);
        }
        self.keep_fallback(fleet, now);
        let unlisted = self.replicas.iter().filter(|(_, it)| fleet.host(&it.endpoint, self.prefix).is_none());
        for id in unlisted.map(|(&id, _)| id).collect::<Vec<_>>() {
            let cause = "the directory lists no such host with an address of the prefix's family";
            self.replicas.entry(id).and_modify(|replica| replica.lose(cause));
            self.avoid(id, cause, now);
        }
        let sending = self.sendable(now).cloned();
        if let Some(rules) = sending.as_ref().filter(|rules| rules.hash != self.sent) {
            self.sent = rules.hash;
            if self.wish.filter_until.is_some() {
                effects.push(Effect::ExpectRules(self.prefix, rules.hash));
                self.steering.rules_are_changing = true;
            }
        }
        self.steer(sending, fleet, now, effects);
        self.replicas.retain(|_, replica| replica.retire(now));
        self.trouble.unsettled_since = (!self.is_settled()).then(|| self.trouble.unsettled_since.unwrap_or(now));
    }

    fn keep_fallback(&mut self, fleet: &Fleet, now: Time) {
        match (&self.running, &self.fallback) {
            (Some(running), _) if *running == self.rules && self.trouble.invalid.is_none() => self.fallback = None,
            (Some(running), None) if !self.has_usable_rules(now) => self.fallback = Some(running.set.encode()),
            (None, Some(stored)) => {
                let Ok(deliver_to) = fleet.deliver_to else { return };
                let part = |rules: RuleSet| Part { source: Source::Applied(self.prefix), rules: rules.into() };
                let rules = RuleSet::decode(stored)
                    .and_then(|rules| Rules::compose(self.prefix, vec![part(rules)], self.sampling_key, deliver_to));
                self.running = rules.ok().map(Arc::new);
            }
            _ => {}
        }
    }

    fn has_usable_rules(&self, now: Time) -> bool {
        let is_declined = self.trouble.declined.as_ref().is_some_and(|(_, until)| *until > now);
        self.rules.count() <= self.room && !is_declined && self.trouble.invalid.is_none()
    }

    /// The rules that the instances should have, unless they are to keep what they have.
    fn sendable(&self, now: Time) -> Option<&Arc<Rules>> {
        if self.has_usable_rules(now) { Some(&self.rules) } else { self.running.as_ref() }
    }

    pub(super) fn task(&self, replica: &Replica, fleet: &Fleet, now: Time) -> Task {
        match (self.sendable(now), &fleet.deliver_to) {
            _ if replica.removing_since.is_some() => Task::Remove,
            (Some(rules), Ok(_)) if replica.assigned || replica.installed.is_some() => Task::Hold(Slice {
                rules: rules.clone(),
                deliver_to: rules.deliver_to,
                sampling_key: self.sampling_key,
            }),
            _ => Task::Watch,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.wish.until().is_none() && self.replicas.is_empty()
    }
}
