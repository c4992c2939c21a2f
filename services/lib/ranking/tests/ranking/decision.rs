//! The order of routes, against the decision process done step by step.

use std::{cmp::Reverse, collections::BTreeSet};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Community, Origin};
use ixward_directory::Position;
use ixward_ranking::{ImportPolicy, Outcome, Ranker, Route, Step};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::{policy, route};

const RULES: &str = "rules: [{community: '1:1', action: reject}, {community: '1:2', local-preference: 200}]";
const SHUTDOWN: Community = Community(65535, 0);
const GATEWAY: Position = 9;

fn has(route: &Route, community: Community) -> bool {
    route.attributes.communities().any(|own| own == community)
}

fn preference(route: &Route) -> u32 {
    match route {
        _ if has(route, SHUTDOWN) => 0,
        _ if has(route, Community(1, 2)) => 200,
        _ => 100,
    }
}

/// RFC 4271 9.1.2.2, noting where each route drops out.
struct Process {
    left: Vec<Route>,
    out: Vec<(Route, Step)>,
    tied: Vec<Position>,
}

impl Process {
    fn run(routes: &[Route], load_first: bool, chosen: Option<Position>) -> Self {
        let mut process = Self { left: routes.to_vec(), out: Vec::new(), tied: Vec::new() };
        process.keep_least(Step::Freshness, |route| route.stale);
        process.keep_least(Step::GracefulShutdown, |route| has(route, SHUTDOWN));
        process.keep_least(Step::LocalPreference, |route| Reverse(preference(route)));
        if load_first {
            process.select(Step::LoadFirst, chosen);
        }
        process.keep_least(Step::PathLength, |route| route.attributes.as_path().length());
        process.keep_least(Step::Origin, |route| route.attributes.origin());
        let rivals = process.left.clone();
        process.keep_least(Step::Med, |Route { attributes: own, .. }| {
            rivals.iter().any(|Route { attributes: rival, .. }| {
                rival.as_path().first() == own.as_path().first() && rival.med().unwrap_or(0) < own.med().unwrap_or(0)
            })
        });
        if !load_first {
            process.select(Step::Load, chosen);
        }
        process.keep_least(Step::Address, |route| route.address);
        process.keep_least(Step::Direct, |route| route.relayed);
        process.keep_least(Step::PathId, |route| route.path_id);
        process
    }

    fn keep_least<K: Ord>(&mut self, step: Step, key: impl Fn(&Route) -> K) {
        let least = self.left.iter().map(&key).min().unwrap();
        self.out.extend(self.left.extract_if(.., |route| key(route) != least).map(|route| (route, step)));
    }

    fn select(&mut self, step: Step, chosen: Option<Position>) {
        let direct: BTreeSet<_> = self.left.iter().filter(|route| !route.relayed).map(|it| it.announcer).collect();
        if direct.len() > 1 {
            self.tied = direct.into_iter().collect();
        }
        self.keep_least(step, |route| Some(route.announcer) != chosen);
    }
}

fn random_routes(rng: &mut StdRng) -> Vec<Route> {
    let mut routes = Vec::new();
    let share = rng.random_range(1..10);
    for (port, path_id, relayed) in (0..20).map(|n| (1 + n % 5, u32::from(n / 5), n >= 15)) {
        let path = vec![64500 + rng.random_range(0..3); 1 + usize::from(rng.random_ratio(1, 5))];
        let origin = if rng.random_ratio(1, 5) { Origin::Incomplete } else { Origin::Igp };
        let plain = route(port, &path);
        let mut attributes = Attributes::new(origin, &path, plain.address);
        if rng.random() {
            attributes = attributes.with_med(rng.random_range(0..3));
        }
        for community in [Community(1, 1), Community(1, 2), SHUTDOWN] {
            if rng.random_ratio(1, 15) {
                attributes = attributes.with_community(community);
            }
        }
        let (announcer, path_id) = if relayed { (GATEWAY, 0) } else { (plain.announcer, path_id) };
        if rng.random_ratio(share, 10) {
            routes.push(Route { announcer, path_id, attributes, stale: rng.random_ratio(1, 10), relayed, ..plain });
        }
    }
    routes.shuffle(rng);
    routes
}

#[test]
fn each_place_goes_to_the_best_of_the_rest_and_says_why() {
    let (mut rng, prefix) = (StdRng::seed_from_u64(1), IpNet::default());
    let policies = [policy(RULES), policy(&format!("load-first: true\n{RULES}"))];
    let mut seen = BTreeSet::new();
    for round in 0..4000 {
        let (policy, answers) = (&policies[round % 2], round % 4 < 2);
        let choose = |tied: &[Position]| answers.then(|| tied[round % 7 % tied.len()]);
        let (ranker, routes) = (Ranker { policy, choose: &choose }, random_routes(&mut rng));
        let (ranked, explained) = (ranker.rank(&prefix, routes.clone()), ranker.explain(&prefix, routes.clone()));
        let rejected = routes.iter().filter(|route| has(route, Community(1, 1))).count();
        assert_eq!((ranked.len() + rejected, explained.len()), (routes.len(), routes.len()));
        for (route, outcome) in &explained[ranked.len()..] {
            assert!(has(route, Community(1, 1)) && *outcome == Outcome::Rejected { rule: "rule 1".into() });
        }
        if ranked.is_empty() {
            continue;
        }

        let tied = Process::run(&ranked, policy.load_first(), None).tied;
        assert_eq!(ranker.tied(&prefix, routes), tied);
        let chosen = if tied.is_empty() { None } else { choose(&tied) };
        let Process { out, .. } = Process::run(&ranked, policy.load_first(), chosen);
        for (place, route) in ranked.iter().enumerate() {
            assert_eq!(Process::run(&ranked[place..], policy.load_first(), chosen).left, std::slice::from_ref(route));
            let dropped = out.iter().find(|(loser, _)| loser == route).or(out.last());
            let step = dropped.map_or(Step::OnlyRoute, |(_, step)| *step);
            let rule = has(route, Community(1, 2)).then(|| "rule 2".into());
            let outcome = Outcome::Ranked { step, local_preference: preference(route), rule };
            assert_eq!(explained[place], (route.clone(), outcome));
            seen.insert(step);
        }
    }
    assert_eq!(seen.len(), 12, "{seen:?}");
}

#[test]
fn a_choice_outside_the_tie_is_ignored() {
    let routes = vec![route(1, &[64501]), route(2, &[64502]), route(3, &[64503, 64503]), route(4, &[64504, 64504])];
    let ranker = Ranker { policy: &ImportPolicy::default(), choose: &|_| Some(4) };
    assert_eq!(ranker.rank(&IpNet::default(), routes.clone()), routes);
}
