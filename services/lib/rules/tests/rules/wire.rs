//! The encoding.

use ixward_rules::{Invalid, MAX_RULES, RuleSet};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{dropping, random};

#[test]
fn the_bytes_of_a_rule_are_fixed() {
    let rules = dropping(&["name: a, source: 192.0.2.0/24, source-port: [54, 53]"]);
    let bytes = [1, 1, 4, 192, 0, 2, 0, 24, 0, 0, 1, 0, 1, 0, 53, 0, 54, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, b'a'];
    assert_eq!(rules.encode(), bytes);
    assert_eq!(RuleSet::decode(&bytes).unwrap(), rules);
}

#[test]
fn damaged_bytes_are_refused_or_are_the_encoding_of_another_set() {
    let rng = &mut StdRng::seed_from_u64(1);
    let sets: Vec<_> = (0..300).map(|_| random::rules(3, 0.8, rng)).collect();
    let mut accepted = 0;
    for set in sets {
        assert_eq!(RuleSet::decode(&set.encode()).as_ref(), Ok(&set));
        for _ in 0..200 {
            let mut bytes = set.encode();
            let at = rng.random_range(..bytes.len());
            match rng.random_range(0..5) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, rng.random()),
                _ => bytes[at] ^= 1 << rng.random_range(0..8),
            }
            let Ok(other) = RuleSet::decode(&bytes) else { continue };
            assert!(other != set && other.encode() == bytes);
            accepted += 1;
        }
    }
    assert!((1000..50_000).contains(&accepted), "{accepted}");
}

#[test]
fn decoding_keeps_to_the_limits() {
    let repeated = |fields: &str, count| [vec![1], dropping(&[fields]).encode()[1..].repeat(count)].concat();
    assert_eq!(RuleSet::decode(&repeated("", MAX_RULES)).unwrap().rules().len(), MAX_RULES);
    assert_eq!(RuleSet::decode(&repeated("", MAX_RULES + 1)), Err(Invalid::TooManyRules));
    let ports: Vec<_> = (0..4000).map(|port| port * 2).collect();
    assert_eq!(RuleSet::decode(&repeated(&format!("source-port: {ports:?}"), 501)), Err(Invalid::TooManyRanges));
}
