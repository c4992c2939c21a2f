//! BGP's decision process (RFC 4271 9.1.2.2) over the routes that a member holds for one prefix.

use std::{cmp::Reverse, net::IpAddr};

use ipnet::IpNet;
use ixward_bgp::{Community, Origin};
use ixward_directory::Position;

use crate::{
    ImportPolicy, Outcome, Route, Step,
    policy::{Action, DEFAULT_PREFERENCE, Rule},
};

/// Orders a prefix's routes. The result does not depend on the order in which they are given.
pub struct Ranker<'a> {
    /// The member's rules.
    pub policy: &'a ImportPolicy,
    /// SELECT-BEST's pick among these tied announcers, which are sorted.
    pub choose: &'a dyn Fn(&[Position]) -> Option<Position>,
}

impl<'a> Ranker<'a> {
    /// The routes best first, without those that the policy rejects.
    pub fn rank(&self, prefix: &IpNet, mut routes: Vec<Route>) -> Vec<Route> {
        if routes.len() < 2 {
            routes.retain(|route| !self.policy.rejects(prefix, route));
            return routes;
        }
        self.decide(self.admit(prefix, routes, |_, _| {})).into_iter().map(|candidate| candidate.route).collect()
    }

    /// The routes as [`rank`](Self::rank) gives them, then the rejected ones, each with what decided its place.
    pub fn explain(&self, prefix: &IpNet, routes: Vec<Route>) -> Vec<(Route, Outcome)> {
        let mut rejected = Vec::new();
        let reject = |route, rule: &Rule| rejected.push((route, Outcome::Rejected { rule: rule.label.clone() }));
        let ranked = self.decide(self.admit(prefix, routes, reject));
        let lost: Vec<_> = ranked.iter().skip(1).map(|loser| loser.loses_to(&ranked[0])).collect();
        let won = lost.iter().copied().max().unwrap_or(Step::OnlyRoute);
        let explained = |(Candidate { route, merit, rule, .. }, step): (Candidate, Step)| {
            let rule = rule.map(|rule| rule.label.clone());
            (route, Outcome::Ranked { step, local_preference: merit.preference.0, rule })
        };
        rejected.sort_by_key(|(route, _)| (route.address, route.announcer, route.path_id));
        ranked.into_iter().zip([won].into_iter().chain(lost)).map(explained).chain(rejected).collect()
    }

    /// What `choose` would be asked. It is empty unless routes of two or more announcers, not relayed, tie for best.
    pub fn tied(&self, prefix: &IpNet, routes: Vec<Route>) -> Vec<Position> {
        if routes.len() < 2 {
            return Vec::new();
        }
        self.leaders(&self.admit(prefix, routes, |_, _| {}))
    }

    /// The routes that the policy accepts, in the order that they have without SELECT-BEST.
    fn admit(&self, prefix: &IpNet, routes: Vec<Route>, mut reject: impl FnMut(Route, &Rule)) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::with_capacity(routes.len());
        for route in routes {
            match self.policy.rule_for(prefix, &route) {
                None => candidates.push(Candidate::new(route, DEFAULT_PREFERENCE, None)),
                Some(rule) => match rule.action {
                    Action::Accept(preference) => candidates.push(Candidate::new(route, preference, Some(rule))),
                    Action::Reject => reject(route, rule),
                },
            }
        }
        sort(&mut candidates);
        candidates
    }

    fn leaders(&self, sorted: &[Candidate]) -> Vec<Position> {
        let Some(Candidate { merit: best, .. }) = sorted.first() else { return Vec::new() };
        let ties = |Candidate { merit, beaten_on_med, .. }: &&Candidate| match self.policy.load_first() {
            true => (merit.stale, merit.preference) == (best.stale, best.preference),
            false => merit == best && !beaten_on_med,
        };
        let routes = sorted.iter().filter(ties).map(|candidate| &candidate.route);
        let mut announcers: Vec<_> = routes.filter(|route| !route.relayed).map(|route| route.announcer).collect();
        announcers.sort_unstable();
        announcers.dedup();
        if announcers.len() < 2 { Vec::new() } else { announcers }
    }

    fn decide(&self, mut sorted: Vec<Candidate<'a>>) -> Vec<Candidate<'a>> {
        let tied = self.leaders(&sorted);
        let choice = if tied.is_empty() { None } else { (self.choose)(&tied) };
        if let Some(chosen) = choice.filter(|chosen| tied.contains(chosen)) {
            for Candidate { route, merit, tie_break, .. } in &mut sorted {
                let mark = if self.policy.load_first() { &mut merit.passed_over } else { &mut tie_break.passed_over };
                *mark = route.announcer != chosen || route.relayed;
            }
            sort(&mut sorted);
        }
        sorted
    }
}

/// The steps before MED. The lesser wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    stale: bool,
    preference: Reverse<u32>,
    passed_over: bool,
    path_length: usize,
    origin: Origin,
}

/// The steps after MED. The lesser wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    passed_over: bool,
    address: IpAddr,
    relayed: bool,
    path_id: u32,
    announcer: Position,
}

struct Candidate<'a> {
    route: Route,
    rule: Option<&'a Rule>,
    shutting_down: bool,
    merit: Merit,
    first_asn: Option<u32>,
    med: u32,
    tie_break: TieBreak,
    beaten_on_med: bool,
    waits_for: TieBreak,
}

impl<'a> Candidate<'a> {
    fn new(route: Route, preference: u32, rule: Option<&'a Rule>) -> Self {
        let Route { announcer, path_id, ref attributes, stale, address, relayed, .. } = route;
        let shutting_down = attributes.communities().any(|community| community == Community::GRACEFUL_SHUTDOWN);
        // RFC 8326 4.
        let preference = Reverse(if shutting_down { 0 } else { preference });
        let path = attributes.as_path();
        let tie_break = TieBreak { passed_over: false, address, relayed, path_id, announcer };
        Self {
            rule,
            shutting_down,
            merit: Merit {
                stale,
                preference,
                passed_over: false,
                path_length: path.length(),
                origin: attributes.origin(),
            },
            first_asn: path.first(),
            med: attributes.med().unwrap_or(0),
            tie_break,
            beaten_on_med: false,
            waits_for: tie_break,
            route,
        }
    }

    /// The routes whose MEDs are compared.
    fn group(&self) -> (Merit, Option<u32>) {
        (self.merit, self.first_asn)
    }

    fn loses_to(&self, best: &Self) -> Step {
        let (merit, tie_break) = (self.merit, self.tie_break);
        let preference = if self.shutting_down { Step::GracefulShutdown } else { Step::LocalPreference };
        let steps = [
            (merit.stale != best.merit.stale, Step::Freshness),
            (merit.preference != best.merit.preference, preference),
            (merit.passed_over, Step::LoadFirst),
            (merit.path_length != best.merit.path_length, Step::PathLength),
            (merit.origin != best.merit.origin, Step::Origin),
            (self.beaten_on_med, Step::Med),
            (tie_break.passed_over, Step::Load),
            (tie_break.address != best.tie_break.address, Step::Address),
            (tie_break.relayed != best.tie_break.relayed, Step::Direct),
        ];
        steps.into_iter().find(|(decides, _)| *decides).map_or(Step::PathId, |(_, step)| step)
    }
}

/// MED makes the comparison intransitive. So each place goes to the winner of the whole process among the routes
/// that remain.
fn sort(candidates: &mut [Candidate]) {
    candidates.sort_unstable_by_key(|candidate| (candidate.group(), candidate.med, candidate.tie_break));

    // Within a group the order is now final, and a route can win only after those before it in its group. Merging
    // the groups by their heads comes to sorting by the worst tie-break that each route has to wait for.
    for group in candidates.chunk_by_mut(|one, other| one.group() == other.group()) {
        let (lowest_med, mut worst) = (group[0].med, group[0].tie_break);
        for candidate in group {
            worst = worst.max(candidate.tie_break);
            candidate.waits_for = worst;
            candidate.beaten_on_med = candidate.med > lowest_med;
        }
    }
    candidates.sort_by_key(|candidate| (candidate.merit, candidate.waits_for));
}
