//! The limiter in a loop with the filter's own engine.

use std::time::Duration;

use ixward_classifier::{Engine, Verdict};
use ixward_flowspec::{Limiter, Rate};
use ixward_packet::Header;
use ixward_rules::{Action, Rule, RuleSet};
use rand::prelude::*;

const LIMIT: f64 = 1000.0;

struct Filter {
    limiter: Limiter,
    action: Action,
    changes: usize,
    rng: StdRng,
}

impl Filter {
    fn new(limit: Rate) -> Self {
        Self { limiter: Limiter::new(limit), action: Action::Pass, changes: 0, rng: StdRng::seed_from_u64(7) }
    }

    /// One second of packets from so many flows. Gives the packets and the bytes that pass.
    fn second(&mut self, packets: usize, flows: u128) -> [f64; 2] {
        let rules = RuleSet::new(vec![Rule { action: self.action, ..Rule::default() }]).expect("a rule");
        let engine = Engine::new(&rules, [5; 16], 1 << 20).expect("an engine");
        let header = |_| {
            let (source, length) = (self.rng.random_range(0..flows), self.rng.random_range(64..=1500));
            Header { source, length, protocol: 17, ..Header::default() }
        };
        let (headers, mut verdicts): (Vec<_>, _) =
            ((0..packets).map(header).collect(), vec![Verdict::default(); packets]);
        engine.judge(&headers, &mut verdicts);
        let bytes = headers.iter().map(|header| u64::from(header.length)).sum();
        if let Some(action) = self.limiter.observe(packets as u64, bytes, Duration::from_secs(1)) {
            (self.action, self.changes) = (action, self.changes + 1);
        }
        let passed = headers.iter().zip(verdicts).filter(|(_, verdict)| verdict.passes);
        passed.fold([0.0; 2], |[packets, bytes], (header, _)| [packets + 1.0, bytes + f64::from(header.length)])
    }

    fn flood(&mut self, packets: usize) -> f64 {
        self.second(packets, 1 << 30)[0]
    }
}

fn assert_near(passed: f64, limit: f64) {
    assert!((passed / limit - 1.0).abs() < 0.12, "{passed} passed, under a limit of {limit}");
}

#[test]
fn a_flood_is_held_after_one_measurement_and_let_go_after_three() {
    for (unit, limit, rate) in [(0, LIMIT, Rate::Packets(LIMIT)), (1, 1e6, Rate::Bytes(1e6))] {
        let mut filter = Filter::new(rate);
        filter.flood(100_000);
        (0..5).for_each(|_| assert_near(filter.second(100_000, 1 << 30)[unit], limit));
        assert_eq!(filter.changes, 1);
        (0..3).for_each(|_| _ = filter.flood(200));
        assert_eq!((filter.action, filter.changes), (Action::Pass, 2));
    }
}

#[test]
fn a_small_share_is_let_go_too_when_the_flood_ends() {
    let mut limiter = Limiter::new(Rate::Packets(LIMIT));
    let mut seconds =
        |count, packets| (0..count).filter_map(|_| limiter.observe(packets, 0, Duration::from_secs(1))).last();
    seconds(5, 2000);
    assert!(matches!(seconds(30, 1050), Some(Action::DropShare(share)) if share.fraction() < 0.1));
    assert_eq!(seconds(3, 100), Some(Action::Pass));
}

#[test]
fn traffic_within_the_limit_is_never_touched() {
    let mut filter = Filter::new(Rate::Packets(LIMIT));
    assert!([0, 1000, 10, 999, 1200, 0].repeat(20).into_iter().all(|packets| filter.flood(packets) == packets as f64));
    assert_eq!(filter.limiter.observe(1 << 40, 0, Duration::ZERO), None);
}

#[test]
fn noise_causes_few_changes() {
    let mut filter = Filter::new(Rate::Packets(LIMIT));
    let mut noisy = || {
        let packets = filter.rng.random_range(4000..=6000);
        filter.flood(packets)
    };
    noisy();
    (0..10).for_each(|_| assert_near((0..60).map(|_| noisy()).sum::<f64>() / 60.0, LIMIT));
    assert!(filter.changes <= 4, "{} changes in ten minutes", filter.changes);
}

#[test]
fn a_growing_flood_is_followed() {
    let mut filter = Filter::new(Rate::Packets(LIMIT));
    let passed: Vec<_> = (0..120).map(|second| filter.flood((2000.0 * 1.02f64.powi(second)) as usize)).collect();
    assert!(passed[1..].iter().all(|passed| (0.9..1.45).contains(&(passed / LIMIT))), "{passed:?}");
    assert!(filter.changes <= 20, "{} changes", filter.changes);
}

#[test]
fn pulses_stop_getting_through() {
    let mut filter = Filter::new(Rate::Packets(LIMIT));
    let passed: Vec<_> = (0..600).map(|second| filter.flood(if second % 10 < 2 { 10_000 } else { 100 })).collect();
    assert!(passed[60..].iter().all(|&passed| passed < 1.2 * LIMIT), "{passed:?}");
    assert!(filter.changes <= 8, "{} changes", filter.changes);
    (0..40).for_each(|_| _ = filter.flood(100));
    assert_eq!(filter.action, Action::Pass);
}

#[test]
fn one_huge_flow_passes_whole_or_not_at_all() {
    let mut filter = Filter::new(Rate::Packets(LIMIT));
    filter.second(20_000, 1);
    let passed: Vec<_> = (0..20).map(|_| filter.second(20_000, 1)[0]).collect();
    assert!(passed == [0.0; 20] || passed == [20_000.0; 20], "{passed:?}");
    assert_eq!(filter.changes, 1);
}
