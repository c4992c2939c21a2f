//! What rules match, and how a faulty one is refused.

use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};
use ixward_ranking::{ImportPolicy, Outcome, PathExpression, Ranker, Route};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{policy, route};

fn outcome(policy: &ImportPolicy, prefix: &str, route: &Route) -> Outcome {
    Ranker { policy, choose: &|_| None }.explain(&prefix.parse().unwrap(), vec![route.clone()]).remove(0).1
}

fn matches(conditions: &str, prefix: &str, route: &Route) -> bool {
    let policy = policy(&format!("rules: [{{{conditions}, action: reject}}]"));
    Ranker { policy: &policy, choose: &|_| None }.rank(&prefix.parse().unwrap(), vec![route.clone()]).is_empty()
}

#[test]
fn a_route_must_meet_one_value_of_every_field() {
    let attributes = Attributes::new(Origin::Igp, &[64500, 65546], "2001:db8::1".parse().unwrap())
        .with_community(Community::NO_EXPORT)
        .with_community(Community(64500, 20))
        .with_large_community(LargeCommunity(4_200_000_000, 1, 2));
    let route = Route { attributes, ..route(1, &[64500]) };
    let met = [
        "neighbour: 64500",
        "neighbor: as64500",
        "Neighbour: AS64500",
        "AS_Path: '.*'",
        "neighbour: [1.10, AS64500]",
        "neighbour: 192.0.2.1",
        "neighbour: 2001:DB8:0::1",
        "community: 64500:20",
        "community: ['1:1', '*:20']",
        "community: NO_EXPORT",
        "community: '4200000000:*:2'",
        "as-path: '64500_65546'",
        "neighbour: 64500, as-path: _65546$, prefix: 2001:db8:1::/48",
    ];
    let unmet = [
        "neighbour: 65546",
        "neighbour: 192.0.2.2",
        "community: 64500:2",
        "community: '64500:20:*'",
        "community: '*:1'",
        "community: blackhole",
        "neighbour: 64500, as-path: ^65546",
    ];
    met.iter().for_each(|rule| assert!(matches(rule, "2001:db8:1::/48", &route), "{rule}"));
    unmet.iter().for_each(|rule| assert!(!matches(rule, "2001:db8:1::/48", &route), "{rule}"));
}

#[test]
fn prefixes_match_as_in_a_prefix_list() {
    let prefixes = ["10.0.0.0/7", "10.0.0.0/8", "10.1.0.0/16", "10.1.1.0/24", "11.0.0.0/16", "a00::/16"];
    for (list, expected) in [
        ("10.0.0.0/8", ".x...."),
        ("10.0.0.0/8 le 16", ".xx..."),
        ("10.0.0.0/8 GE 16", "..xx.."),
        ("10.0.0.0/8 ge 9 le 23", "..x..."),
        ("0.0.0.0/0 le 32", "xxxxx."),
        ("['::/0 le 128', 10.0.0.0/8, 10.0.0.0/8 ge 24]", ".x.x.x"),
    ] {
        let mark = |prefix| if matches(&format!("prefix: {list}"), prefix, &route(1, &[1])) { 'x' } else { '.' };
        assert_eq!(String::from_iter(prefixes.map(mark)), expected, "{list}");
    }
}

#[test]
fn path_expressions_match_as_on_a_router() {
    let paths = ["", "10", "10 10 20", "110 20 30", "30 {10,40}", "10 200"];
    for (expression, expected) in [
        ("^$", "x....."),
        ("^10_", ".xx..x"),
        ("_20$", "..x..."),
        ("_10_", ".xx.xx"),
        ("AS10", ".xx.xx"),
        ("10 20", "..x..."),
        ("^10(_10)*(_[0-9]+)?$", ".xx..x"),
        ("_(AS30|AS200)$", "...x.x"),
        (r"^(\d+_){3,}$", "..xx.."),
        (r"\{", "....x."),
    ] {
        let compiled: PathExpression = expression.parse().unwrap();
        let marks = paths.map(|path| if compiled.matches(path) { 'x' } else { '.' });
        assert_eq!(String::from_iter(marks), expected, "{expression}");
    }
    let backtracks: PathExpression = "^(([0-9]+)+_?)+9$".parse().unwrap();
    assert!(!backtracks.matches(&"64500 ".repeat(900)));
}

const ORDERED: &str = "
rules:
  - {name: pinned, prefix: 10.0.0.0/8, action: Accept}
  - {neighbour: 192.0.2.1, community: '1:*', local-preference: 50}
  - {neighbour: [AS64501], local-preference: 200}
  - {name: the rest, as-path: '_6450[0-9]$', action: reject}
";

#[test]
fn the_first_rule_that_matches_decides() {
    let (policy, plain) = (policy(ORDERED), route(1, &[64501]));
    let tagged = Route { attributes: plain.attributes.with_community(Community(1, 1)), ..plain.clone() };
    let decided = |prefix, route: &Route| match outcome(&policy, prefix, route) {
        Outcome::Ranked { local_preference, rule, .. } => format!("{local_preference} {}", rule.unwrap_or_default()),
        Outcome::Rejected { rule } => format!("rejected {rule}"),
    };
    assert_eq!(decided("10.0.0.0/8", &tagged), "100 rule 1 (pinned)");
    assert_eq!(decided("11.0.0.0/8", &tagged), "50 rule 2");
    assert_eq!(decided("11.0.0.0/8", &plain), "200 rule 3");
    assert_eq!(decided("11.0.0.0/8", &route(2, &[64502])), "rejected rule 4 (the rest)");
    assert_eq!(decided("11.0.0.0/8", &route(2, &[64512])), "100 ");
}

#[test]
fn an_error_names_the_rule_and_the_field() {
    let refusal = |yaml: &str| serde_saphyr::from_str::<ImportPolicy>(yaml).unwrap_err().without_snippet().to_string();
    let long = format!("as-path: '{}'", "1|".repeat(3000));
    for (fields, cause) in [
        ("neighbour: AS-FOO", "neighbour: \"AS-FOO\" is neither an AS number"),
        ("neighbour: ", "neighbour is empty"),
        ("neighbour: 1.10", "neighbour: put the value in quotes"),
        ("as-path: 64500_64501", "as-path: put the value in quotes"),
        ("prefix: []", "prefix is empty"),
        ("neighbour: 1, neighbor: 2", "neighbour is given twice"),
        ("prefixes: 10.0.0.0/8", "there is no field \"prefixes\""),
        ("prefix: 10.0.0.1/8", "prefix: 10.0.0.1/8 has bits set beyond its length"),
        ("prefix: 10.0.0.0/8 le 33", "prefix: \"10.0.0.0/8 le 33\" needs lengths from 8 to 32"),
        ("prefix: 10.0.0.0/8+", "prefix: \"10.0.0.0/8+\" is not a prefix"),
        ("community: 65536:1", "community: \"65536:1\" has a part above 65535"),
        ("community: 64500", "community: \"64500\" is not a community"),
        ("as-path: '(1'", "unclosed group"),
        (r"as-path: '(1)_\1'", "backreferences are not supported"),
        ("as-path: '[= * 1 =]'", "'=' has no meaning"),
        ("as-path: '_[64512-65534]_'", "not a range of AS numbers"),
        ("as-path: '((.{99}){99}){99}'", "beyond the limit of 256 KiB"),
        (&long, "as-path: the expression has 6000 characters"),
        ("local-preference: -1", "local-preference: \"-1\" is not a number"),
        ("local-preference: [1, 2]", "local-preference takes one value"),
        ("local-preference: 1", "local-preference has no effect"),
    ] {
        let error = refusal(&format!("rules: [{{action: accept}}, {{name: b, action: reject, {fields}}}]"));
        assert!(error.contains("rule 2 (b): ") && error.contains(cause), "{fields}: {error}");
    }
    assert!(refusal("rules: [{neighbour: 1}]").contains("rule 1: it does nothing"));
    assert!(refusal("rules: [{action: drop}]").contains("rule 1: action: \"drop\" is neither"));
    let many = |rule: &str, count| refusal(&format!("rules:\n{}", rule.repeat(count)));
    assert!(many("- action: reject\n", 10_001).contains("the limit is 10000"));
    assert!(many("- {as-path: [1, 2], action: reject}\n", 501).contains("1002 as-path expressions"));
}

#[test]
fn a_mutated_policy_is_refused_or_works() {
    let (mut rng, mut accepted) = (StdRng::seed_from_u64(1), 0);
    for _ in 0..3000 {
        let mut text: Vec<char> = ORDERED.chars().collect();
        for _ in 0..rng.random_range(1..3) {
            let (place, donor) = (rng.random_range(0..text.len()), text[rng.random_range(0..text.len())]);
            match rng.random_range(0..4) {
                0 => text[place] = donor,
                1 => text.insert(place, donor),
                2 => text.insert(place, ['\\', 'é', '(', '/', '0'][rng.random_range(0..5)]),
                _ => drop(text.remove(place)),
            }
        }
        if let Ok(policy) = serde_saphyr::from_str::<ImportPolicy>(&String::from_iter(text)) {
            let routes = vec![route(1, &[64501]), route(2, &[64502])];
            let ranker = Ranker { policy: &policy, choose: &|_| None };
            assert_eq!(ranker.explain(&"10.0.0.0/8".parse().unwrap(), routes).len(), 2);
            accepted += 1;
        }
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}
