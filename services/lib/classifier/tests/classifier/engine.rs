//! Verdicts.

use ixward_classifier::{Engine, Verdict};
use ixward_packet::{Family, Fragment, Header};
use ixward_rules::{Action, RuleSet};
use rand::{SeedableRng, rngs::StdRng};

use crate::random;

const FLOWS: usize = 20_000;

fn judge(rules: &RuleSet, key: u8, headers: &[Header]) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::default(); headers.len()];
    Engine::new(rules, [key; 16], usize::MAX).unwrap().judge(headers, &mut verdicts);
    verdicts
}

fn drops(rules: &str, key: u8, flow: impl Fn(u16) -> Header) -> Vec<bool> {
    let rules = RuleSet::parse(&format!("rules: [{rules}]")).unwrap();
    let headers: Vec<_> = (0..FLOWS as u16).map(flow).collect();
    judge(&rules, key, &headers).iter().map(|verdict| !verdict.passes).collect()
}

#[track_caller]
fn assert_share(hits: impl IntoIterator<Item = bool>, expected: f64) {
    let share = hits.into_iter().filter(|&hit| hit).count() as f64 / FLOWS as f64;
    assert!((share - expected).abs() < 0.015, "{share}");
}

fn udp(source_port: u16) -> Header {
    Header { protocol: 17, source_port, length: 100, ..Header::default() }
}

#[test]
fn a_verdict_is_the_first_rules_action_in_any_burst() {
    let rng = &mut StdRng::seed_from_u64(1);
    let rules = random::rules(200, 1.0, rng);
    let headers: Vec<_> = (0..5000).map(|_| random::header(rng)).collect();
    let shifted = judge(&rules, 0, &headers[7..]);
    assert_eq!(judge(&rules, 0, &headers)[7..], shifted);
    for (header, verdict) in headers[7..].iter().zip(shifted) {
        assert_eq!(verdict.rule, rules.first_match(header));
        let action = verdict.rule.map_or(Action::Pass, |index| rules.rules()[index as usize].action);
        assert!(matches!(action, Action::DropShare(_)) || verdict.passes == (action == Action::Pass));
    }
}

#[test]
fn every_part_of_a_flow_decides_its_draw() {
    for family in [Family::V4, Family::V6] {
        let base = Header { family, ..udp(0) };
        let top = if family == Family::V4 { 16 } else { 112 };
        let flows: [&dyn Fn(u16) -> Header; 6] = [
            &|it| Header { source_port: it, ..base },
            &|it| Header { destination_port: it, ..base },
            &|it| Header { source: u128::from(it) << top, ..base },
            &|it| Header { destination: u128::from(it) << top, ..base },
            &|it| Header { source: it.into(), destination: it.into(), ..base },
            &|it| Header { fragment: Fragment::Later, fragment_id: u32::from(it) << 16, ..base },
        ];
        flows.into_iter().for_each(|flow| assert_share(drops("action: {drop: 0.3}", 1, flow), 0.3));
    }
}

#[test]
fn neither_a_flow_nor_a_datagram_is_split() {
    let half = |flow: &dyn Fn(u16) -> Header| drops("action: {drop: 0.5}", 1, flow);
    assert_eq!(half(&udp), half(&|port| Header { length: 999, dscp: 8, ..udp(port) }));
    let piece = |id: u16, fragment, port| Header { fragment, fragment_id: id.into(), ..udp(port) };
    assert_eq!(half(&|id| piece(id, Fragment::First, 53)), half(&|id| piece(id, Fragment::Later, 0)));
}

#[test]
fn a_draw_follows_the_key_and_the_conditions_alone() {
    let half = drops("action: {drop: 0.5}", 1, udp);
    assert_eq!(half, drops("{protocol: tcp, action: drop}, {name: moved, action: {drop: 0.5}}", 1, udp));
    let more = drops("action: {drop: 0.6}", 1, udp);
    assert!(half.iter().zip(more).all(|(&half, more)| more || !half));
    for other in [drops("action: {drop: 0.5}", 2, udp), drops("{protocol: udp, action: {drop: 0.5}}", 1, udp)] {
        assert_share(half.iter().zip(other).map(|(&half, other)| half == other), 0.5);
    }
    assert!(!drops("action: {drop: 0}, action: drop", 1, udp).contains(&true));
    assert!(!drops("action: {drop: 1}", 1, udp).contains(&false));
}
