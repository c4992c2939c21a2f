//! A contract as its member is shown it.

use std::time::Duration;

use ixward_filter_client::Volume;
use ixward_proto::agent::{self as wire, ContractInstance, ContractState, RuleHits};
use ixward_proto::placement::Problem;

use super::meter::{Pace, Rates};
use super::replica::Replica;
use super::rules::Source;
use super::{Contract, Fleet, Id, Time};

/// After so long, what a contract is waiting for counts as a problem.
const PATIENCE: Duration = Duration::from_secs(15);

impl Contract {
    pub(super) fn is_settled(&self) -> bool {
        let steering = &self.steering;
        let is_as_wished = if self.wish.filter_until.is_some() {
            let has_rules = steering.hops.iter().all(|hop| self.replicas[&hop.instance].has(self.rules.hash));
            steering.is_filtering() && has_rules && self.trouble.invalid.is_none()
        } else {
            self.wish.standby_until.is_none() || (self.is_serving() && self.room >= self.needed_room())
        };
        is_as_wished && steering.is_confirmed() && self.reserved >= self.wish.reserve
    }

    fn is_serving(&self) -> bool {
        match self.wish.filter_until {
            Some(_) => self.steering.is_filtering(),
            None => self.replicas.values().any(Replica::is_ready),
        }
    }

    /// What keeps it from running as asked, where waiting may not help.
    fn obstacle(&self, fleet: &Fleet) -> Option<String> {
        let trouble = &self.trouble;
        let declined = trouble.declined.as_ref().map(|(cause, _)| format!("an instance refuses the rules: {cause}"));
        if let Some(cause) = fleet.deliver_to.clone().err().or(trouble.invalid.clone()).or(declined) {
            return Some(cause);
        }
        let (problem, detail) = trouble.placement.as_ref()?;
        let unfit: Vec<_> = trouble.unfit.values().map(|(cause, _)| cause.as_str()).collect();
        let can_blackhole = fleet.blackhole_next_hops.iter().any(|hop| hop.is_ipv4() == self.prefix.addr().is_ipv4());
        match problem {
            Problem::Stuck | Problem::Unconfirmed if self.is_serving() => None,
            Problem::Stuck | Problem::Full if !unfit.is_empty() && !self.is_serving() => {
                Some(format!("no instance with room can be used: {}", unfit.join("; ")))
            }
            // The agent's own reports cure these.
            Problem::Stuck | Problem::Unconfirmed => None,
            Problem::Full if can_blackhole && !self.is_serving() => Some(format!(
                "{detail}. To have all traffic to an address dropped instead, announce it as a /{} with the BLACKHOLE \
                 community, 65535:666",
                self.prefix.max_prefix_len()
            )),
            _ => Some(detail.clone()),
        }
    }

    /// What it has been waiting for, or what is wrong although it runs.
    fn complaint(&self, placement_error: &str, now: Time) -> Option<String> {
        if let Some(cause) = &self.trouble.program {
            return Some(cause.clone());
        }
        let Some(since) = self.trouble.unsettled_since else {
            let suspect = self.audits.suspects().find(|id| self.steering.hop(id).is_some());
            let alert = suspect.map(|id| format!("an audit of {} found a violation", self.replicas[id].endpoint));
            let detail = self.trouble.placement.as_ref().map(|(_, detail)| detail.clone());
            return alert.into_iter().chain(detail).reduce(|alert, detail| format!("{alert}, and {detail}"));
        };
        let failing = self.replicas.values().find(|replica| !replica.error.is_empty());
        (now >= since + PATIENCE).then(|| match failing {
            _ if !self.steering.is_confirmed() => "the route servers have not confirmed the steering".into(),
            _ if !placement_error.is_empty() => format!("placement cannot be reached: {placement_error}"),
            Some(replica) => format!("{}: {}", replica.endpoint, replica.error),
            None => "placement has not finished giving it an instance".into(),
        })
    }

    /// All that the machine knows, but for [`Self::hits`].
    pub(super) fn status(&self, fleet: &Fleet, placement_error: &str, now: Time) -> wire::Contract {
        let obstacle = self.wish.until().and_then(|_| self.obstacle(fleet));
        let state = match (self.wish.filter_until, self.wish.standby_until) {
            (None, None) => ContractState::Ending,
            (Some(_), _) if self.is_serving() => ContractState::Filtering,
            _ if self.is_serving() => ContractState::Standby,
            _ if matches!(self.trouble.placement, Some((Problem::Stopped, _))) => ContractState::Stopped,
            _ if obstacle.is_some() => ContractState::Refused,
            _ => ContractState::Starting,
        };
        let volume = |Volume { packets, bytes }, rate: fn(&Rates) -> Pace| {
            let pace: Pace = self.rates(now).map(rate).sum();
            Some(wire::Volume { packets, bytes, packets_per_second: pace.packets, bytes_per_second: pace.bytes })
        };
        let flowspec_rules: usize = self.rules.flows().map(|(_, place)| place.len()).sum();
        wire::Contract {
            prefix: self.prefix.to_string(),
            state: state.into(),
            problem: obstacle.or_else(|| self.complaint(placement_error, now)).unwrap_or_default(),
            settled: self.is_settled(),
            expires: self.wish.filter_until.unwrap_or_default().as_secs(),
            standby_expires: self.wish.standby_until.unwrap_or_default().as_secs(),
            applied_rules: (self.rules.count() - flowspec_rules) as u32,
            flowspec_rules: flowspec_rules as u32,
            next_hop: self.roster().map(|roster| super::next_hop(&roster).to_string()).unwrap_or_default(),
            instances: self.replicas.iter().map(|(id, replica)| self.instance(id, replica, fleet)).collect(),
            passed: volume(self.totals.passed, |rates| rates.passed),
            dropped: volume(self.totals.dropped(), |rates| rates.dropped),
            ..wire::Contract::default()
        }
    }

    fn instance(&self, id: &Id, replica: &Replica, fleet: &Fleet) -> ContractInstance {
        let total: f64 = self.steering.hops.iter().map(|hop| f64::from(hop.weight)).sum();
        ContractInstance {
            id: id.to_vec().into(),
            endpoint: replica.endpoint.clone(),
            next_hop: fleet.host(&replica.endpoint, self.prefix).map(|(_, hop)| hop.to_string()).unwrap_or_default(),
            weight: self.steering.hop(id).map_or(0.0, |hop| f64::from(hop.weight) / total),
            installed: replica.has(self.rules.hash),
            attestation: replica.attestation.clone(),
            simulated: replica.simulated,
            error: replica.error.clone(),
        }
    }

    pub(super) fn rates(&self, now: Time) -> impl Iterator<Item = &Rates> {
        self.replicas.values().filter_map(move |replica| replica.meter.rates(now))
    }

    /// What each of its rules has matched.
    pub fn hits(&self) -> Vec<RuleHits> {
        let placed = self.rules.parts.iter().flat_map(|(part, place)| place.clone().map(move |index| (part, index)));
        let hits = placed.map(|(part, index)| {
            let (rule, Volume { packets, bytes }) = (&self.rules.set.rules()[index], self.totals.hits[index]);
            let (name, flowspec) = match &part.source {
                Source::Flow(name) => (name.clone(), true),
                Source::Applied(_) => (rule.name.clone().unwrap_or_default(), false),
            };
            RuleHits { name, action: rule.action.to_string(), flowspec, packets, bytes }
        });
        hits.collect()
    }
}
