//! The classifier against the linear scan, and the engine's sampling.

#![cfg(test)]

mod engine;
#[path = "../../../rules/tests/rules/random.rs"]
mod random;
mod workload;

use std::{collections::HashSet, fs};

use ixward_classifier::{Classifier, Error, NO_MATCH};
use ixward_packet::{Family, Header};
use ixward_rules::{Ranges, Rule, RuleSet};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const ENCLAVE_BYTES: usize = 64_000_000;

/// Returns the classifier, and how many different answers there were.
#[track_caller]
fn check(rules: &RuleSet, headers: &[Header]) -> (Classifier, usize) {
    let classifier = Classifier::compile(rules, ENCLAVE_BYTES).unwrap();
    let mut found = vec![0; headers.len()];
    classifier.classify(headers, &mut found);
    for (header, &found) in headers.iter().zip(&found) {
        assert_eq!(found, rules.first_match(header).unwrap_or(NO_MATCH), "{header:?}");
    }
    (classifier, HashSet::<u32>::from_iter(found).len())
}

/// Packets within rules, half of them then moved by one bit.
fn near(family: Family, rules: &RuleSet, count: usize, rng: &mut StdRng) -> Vec<Header> {
    let headers = (0..count).map(|_| {
        let mut header = workload::matching(family, rules, rng);
        match rng.random_range(0..8) {
            0 => header.source ^= 1 << rng.random_range(0..32),
            1 => header.destination ^= 1 << rng.random_range(0..32),
            2 => header.source_port ^= 1 << rng.random_range(0..16),
            3 => header.destination_port ^= 1 << rng.random_range(0..16),
            _ => {}
        }
        header
    });
    headers.collect()
}

#[test]
fn random_rules_of_both_families() {
    let (rng, mut answers) = (&mut StdRng::seed_from_u64(1), 0);
    for count in [0, 1, 2, 5, 20, 100, 400, 3000] {
        for density in [0.3, 0.6, 0.9, 1.0, 1.0, 1.0] {
            let headers: Vec<_> = (0..rng.random_range(1..4000)).map(|_| random::header(rng)).collect();
            let rules = random::rules(count, density, rng);
            // Broad rules hide most others, so the same rules are tried without them too.
            let is_narrow = |rule: &&Rule| headers.iter().filter(|header| rule.matches(header)).nth(4).is_none();
            let narrow = RuleSet::new(rules.rules().iter().filter(is_narrow).cloned().collect()).unwrap();
            answers += check(&rules, &headers).1 + check(&narrow, &headers).1;
        }
    }
    assert!(answers > 2000, "{answers}");
}

#[test]
fn classbench() {
    let rng = &mut StdRng::seed_from_u64(2);
    for name in ["acl1_1k", "acl1_10k", "fw1_1k", "fw1_10k"] {
        let Some(path) = ixward_lab::shared_data(&format!("classbench/{name}")) else { return };
        let rules = workload::classbench(&fs::read_to_string(path).unwrap()).unwrap();
        let (classifier, answers) = check(&rules, &near(Family::V4, &rules, 5000, rng));
        assert!(answers > 500 && classifier.worst_steps() < 150, "{name}: {answers} answers");
    }
}

#[test]
fn many_ddos_rules_fit_an_enclave_and_cost_few_steps() {
    let rng = &mut StdRng::seed_from_u64(3);
    for family in [Family::V4, Family::V6] {
        let rules = workload::ddos_rules(family, 150_000, rng);
        let mut headers = near(family, &rules, 250, rng);
        headers.extend((0..20).map(|_| workload::to_victim(family, rng)));
        let (classifier, answers) = check(&rules, &headers);
        assert!(answers > 150 && classifier.worst_steps() < 20, "{family:?}: {}", classifier.worst_steps());
        let too_little = classifier.memory() - 1;
        assert_eq!(Classifier::compile(&rules, too_little).err(), Some(Error::Memory(too_little)));
    }
}

#[test]
fn lists_that_would_multiply_do_not() {
    let rng = &mut StdRng::seed_from_u64(4);
    let mut list = |below: u16| Some(Ranges::new((0..40).map(|_| rng.random_range(..below)).map(|it| it..=it)));
    let mut rule =
        |_| Rule { source_port: list(600), destination_port: list(600), length: list(600), ..Rule::default() };
    let rules = RuleSet::new((0..10_000).map(&mut rule).collect()).unwrap();
    let headers =
        near(Family::V4, &rules, 300, rng).into_iter().map(|it| Header { length: rng.random_range(20..600), ..it });
    let (classifier, answers) = check(&rules, &headers.collect::<Vec<_>>());
    assert!(answers > 100 && classifier.memory() < 30_000_000);
}
