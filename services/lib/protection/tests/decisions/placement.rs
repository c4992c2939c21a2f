//! A small placement with the real one's steps: install, steer, and remove after 30 s.

use std::collections::BTreeMap;

use ipnet::IpNet;
use ixward_protection::machine::{CONVERGENCE, PROTOCOL, Time};
use ixward_proto::placement::{Assignment, Contract, Filter, MemberRequest, MemberResponse, Problem, Share};

use crate::instance::Instance;
use crate::world::endpoint;

#[derive(Default)]
pub struct Placement {
    /// The most rules that it grants a slice.
    pub limit: Option<u32>,
    /// An instance that gets nothing new, and whose slices move if they can.
    pub draining: Option<usize>,
    pub verdict: Option<(Problem, &'static str)>,
    last_round: Time,
    /// For each slice and instance, the rules granted and when the copy was last in use.
    grants: BTreeMap<(IpNet, usize), (u32, Time)>,
}

impl Placement {
    pub fn round(&mut self, report: &MemberRequest, instances: &mut [Instance], now: Time) -> MemberResponse {
        // After an outage, traffic may be steered to anything that the instances hold.
        if std::mem::replace(&mut self.last_round, now) + Time::from_secs(1) < now {
            self.grants.values_mut().for_each(|(_, used)| *used = now);
        }
        let assignments = report.contracts.iter().map(|contract| self.assign(contract, instances, now)).collect();
        self.grants.retain(|_, (_, used)| now < *used + CONVERGENCE);
        for (index, instance) in instances.iter_mut().enumerate() {
            let own = self.grants.iter().filter(|((_, at), _)| *at == index);
            instance.grants = own.map(|(&(prefix, _), &(rules, _))| (prefix, rules as usize)).collect();
            instance.slices.retain(|prefix, _| instance.grants.contains_key(prefix));
        }
        MemberResponse { protocol: PROTOCOL, serial: now.as_secs(), assignments }
    }

    fn assign(&mut self, contract: &Contract, instances: &[Instance], now: Time) -> Assignment {
        let prefix: IpNet = contract.prefix.parse().unwrap();
        let mut order = Assignment { prefix: contract.prefix.clone(), rules: contract.rules, ..Assignment::default() };
        let live = || (0..instances.len()).filter(|&index| instances[index].is_up);
        let holds = |index: &usize| instances[*index].slices.contains_key(&prefix);
        let is_steered = |index: &usize| contract.steering.iter().any(|it| it.instance[..] == instances[*index].id);
        let draining = self.draining;
        let is_welcome =
            |index: &usize| draining != Some(*index) && contract.avoid.iter().all(|id| id[..] != instances[*index].id);
        let steered: Vec<_> = live().filter(holds).filter(is_steered).collect();
        for &index in &steered {
            self.grants.entry((prefix, index)).and_modify(|(_, used)| *used = now);
        }
        let mut problem = self.verdict;
        if self.limit.is_some_and(|limit| contract.rules > limit) {
            order.rules = steered.first().map_or(0, |&index| self.grants[&(prefix, index)].0);
            problem = Some((Problem::Full, "there is no room"));
        }
        let welcome = steered.iter().copied().chain(live()).find(is_welcome);
        let target = match problem {
            Some((Problem::Stopped, _)) => None,
            Some(_) if order.rules > 0 && draining.is_some() => welcome,
            Some(_) => steered.first().copied(),
            None if welcome.is_some() => welcome,
            None => {
                problem = Some(if steered.is_empty() {
                    (Problem::Full, "none is free")
                } else {
                    (Problem::Stuck, "it stays")
                });
                steered.first().copied()
            }
        };
        if let Some(target) = target {
            self.grants.insert((prefix, target), (order.rules, now));
            let steer = Some(target).filter(holds).or(steered.first().copied());
            let id = |index: usize| instances[index].id.to_vec().into();
            let filter = |index| Filter { id: id(index), endpoint: endpoint(index), ..Filter::default() };
            order.install = steer.into_iter().chain([target]).map(filter).collect();
            order.steer = steer.map(|index| Share { instance: id(index), weight: 1.0 }).into_iter().collect();
        }
        if let Some((problem, detail)) = problem {
            (order.problem, order.detail) = (problem.into(), detail.into());
        }
        order
    }
}
