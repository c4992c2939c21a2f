//! The FlowSpec routes in force, the prefixes that they protect, and their rate limits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use ixward_flowspec::{Limiter, Rate, Refused, Wanted};
use ixward_rules::{Action, Rule, RuleSet};
use serde::{Deserialize, Serialize};

use super::meter::Pace;
use super::port::overlap;
use super::rules::{Part, Source, encoded};
use super::{MAX_CONTRACTS, Port, Time};

/// How long the flows' contracts would outlast the agent.
const LEASE: Duration = Duration::from_mins(15);
/// The lease is renewed when so much is left, which is how long an outage of the route servers may last.
const RENEWAL: Duration = Duration::from_mins(10);

/// The flows, in the order of RFC 8955.
#[derive(Default, Serialize, Deserialize)]
pub struct Flows {
    flows: Vec<Flow>,
    pub(super) lease: Time,
    #[serde(skip)]
    refused: Vec<Refused>,
}

#[derive(Serialize, Deserialize)]
struct Flow {
    name: String,
    destination: IpNet,
    #[serde(with = "encoded")]
    rules: Arc<RuleSet>,
    limit: Option<Limit>,
    /// The prefixes that it makes contracts for. They stay, so that a route that flaps does not move its filter.
    homes: Vec<IpNet>,
    #[serde(skip)]
    homeless: Option<String>,
    #[serde(skip)]
    limiter: Option<Limiter>,
    /// The rules with the limiter's last action.
    #[serde(skip)]
    limited: Option<Arc<RuleSet>>,
    /// Set if only an earlier run has had its route.
    #[serde(skip)]
    stale_until: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Limit(#[serde(with = "StoredRate")] Rate);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rate")]
enum StoredRate {
    Bytes(f64),
    Packets(f64),
}

impl Flow {
    fn houses(&self, prefix: &IpNet) -> bool {
        self.homes.iter().any(|home| home.contains(prefix))
    }

    /// One that only accepts is no reason to filter.
    fn can_drop(&self) -> bool {
        self.limit.is_some() || self.rules.rules().iter().any(|rule| rule.action != Action::Pass)
    }
}

impl Flows {
    /// Keeps an earlier run's flows while their routes come back, but not past their lease.
    pub(super) fn resume(&mut self, until: Time) {
        self.flows.iter_mut().for_each(|flow| flow.stale_until = Some(until.min(self.lease)));
    }

    pub(super) fn set(&mut self, wanted: Vec<Wanted>, refused: Vec<Refused>) {
        self.refused = refused;
        let places: HashMap<_, _> = self.flows.iter().enumerate().map(|(at, flow)| (flow.name.clone(), at)).collect();
        let mut old: Vec<_> = self.flows.drain(..).map(Some).collect();
        // Stale flows keep their places among those that are back.
        let names: HashSet<_> = wanted.iter().map(|flow| flow.name.clone()).collect();
        let is_stale = |flow: &mut Flow| flow.stale_until.is_some() && !names.contains(&flow.name);
        let mut passed = 0;
        for Wanted { name, destination, rules, limit } in wanted {
            let place = places.get(&name).map_or(passed, |&at| at.max(passed));
            self.flows.extend(old[passed..place].iter_mut().filter_map(|flow| flow.take_if(is_stale)));
            passed = place;
            let (known, limit) = (places.get(&name).and_then(|&at| old[at].take()), limit.map(Limit));
            match (RuleSet::new(rules), known) {
                (Err(cause), _) => self.refused.push(Refused { name, reason: cause.to_string() }),
                (Ok(rules), Some(known)) if *known.rules == rules && known.limit == limit => {
                    self.flows.push(Flow { stale_until: None, ..known });
                }
                (Ok(rules), _) => self.flows.push(Flow {
                    name,
                    destination,
                    rules: rules.into(),
                    limit,
                    homes: Vec::new(),
                    homeless: None,
                    limiter: None,
                    limited: None,
                    stale_until: None,
                }),
            }
        }
        self.flows.extend(old.into_iter().flatten().filter(|flow| flow.stale_until.is_some()));
    }

    /// Ends stale flows, finds homes for what has none, and renews the lease. Says whether anything changed. `clash`
    /// says why a home cannot be had.
    pub(super) fn review(
        &mut self,
        port: Port,
        held: &BTreeSet<IpNet>,
        clash: impl Fn(IpNet) -> Option<String>,
        now: Time,
    ) -> bool {
        let before = self.flows.len();
        self.flows.retain(|flow| flow.stale_until.is_none_or(|until| until > now));
        let mut changed = self.flows.len() < before;
        let mut all: BTreeSet<_> = self.homes().chain(held.iter().copied()).collect();
        for flow in self.flows.iter_mut().filter(|flow| !flow.houses(&flow.destination) && flow.can_drop()) {
            let mut homes = port.homes(&flow.destination, held);
            homes.retain(|home| !flow.houses(home));
            let taken = homes.iter().find_map(|&home| clash(home));
            homes.retain(|&home| clash(home).is_none());
            flow.homeless = if homes.is_empty() && flow.homes.is_empty() && taken.is_none() {
                Some(format!("this member announces nothing for {} through the agent", flow.destination))
            } else if all.len() + homes.iter().filter(|home| !all.contains(home)).count() > MAX_CONTRACTS {
                Some(format!("there would be more than {MAX_CONTRACTS} protected prefixes"))
            } else {
                all.extend(&homes);
                changed |= !homes.is_empty();
                flow.homes.extend(homes);
                taken
            };
        }
        // Stale flows renew nothing, or an agent that keeps restarting would keep them for ever.
        if self.lease < now + RENEWAL && self.flows.iter().any(|flow| flow.stale_until.is_none()) {
            (self.lease, changed) = (Time::from_secs((now + LEASE).as_secs()), true);
        }
        changed
    }

    /// Gives each limiter a second of what its flow is `offered`. Says whether a rule changed.
    pub(super) fn limit(&mut self, offered: &HashMap<String, Pace>) -> bool {
        let mut changed = false;
        for flow in &mut self.flows {
            let (Some(Limit(rate)), Some(pace)) = (flow.limit, offered.get(&flow.name)) else { continue };
            let limiter = flow.limiter.get_or_insert_with(|| Limiter::new(rate));
            let (packets, bytes) = (pace.packets.round() as u64, pace.bytes.round() as u64);
            if let Some(action) = limiter.observe(packets, bytes, Duration::from_secs(1)) {
                let rules = flow.rules.rules().iter().map(|rule| Rule { action, ..rule.clone() });
                flow.limited = Some(RuleSet::new(rules.collect()).expect("only the action differs").into());
                changed = true;
            }
        }
        changed
    }

    pub(super) fn homes(&self) -> impl Iterator<Item = IpNet> {
        self.flows.iter().flat_map(|flow| flow.homes.iter().copied())
    }

    pub(super) fn touching(&self, prefix: IpNet) -> impl Iterator<Item = Part> {
        self.flows.iter().filter(move |flow| overlap(&flow.destination, &prefix)).map(|flow| Part {
            source: Source::Flow(flow.name.clone()),
            rules: flow.limited.as_ref().unwrap_or(&flow.rules).clone(),
        })
    }

    pub(super) fn protect(&self, prefix: IpNet) -> bool {
        self.flows.iter().any(|flow| !flow.homes.is_empty() && overlap(&flow.destination, &prefix))
    }

    /// Each one's name, and the reason.
    pub fn refused(&self) -> impl Iterator<Item = (&str, &str)> {
        self.refused.iter().map(|it| (it.name.as_str(), it.reason.as_str())).chain(self.unplaced())
    }

    /// Those of them that are valid, but that no contract can take.
    pub(crate) fn unplaced(&self) -> impl Iterator<Item = (&str, &str)> {
        self.flows.iter().filter_map(|flow| Some((flow.name.as_str(), flow.homeless.as_deref()?)))
    }
}
