//! What is sent and kept.

use std::time::Duration;

use ixward_audit::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::exchange::{Exchange, RULES};
use crate::violated;

fn evidence_of_loss() -> (Outcome, Evidence) {
    let mut exchange = Exchange::new(1, 0.0);
    exchange.round(20);
    exchange.before_filter = Box::new(|_, _, _| Vec::new());
    let [outcome, ..] = exchange.round(200);
    (outcome, exchange.verifiers[0].evidence.take().expect("a round was closed"))
}

#[test]
fn kept_evidence_gives_the_same_verdict() {
    let (outcome, evidence) = evidence_of_loss();
    assert!(violated(&outcome).lost > 0);
    let mut bytes = evidence.encode();
    let kept = Evidence::decode(&bytes).expect("its own encoding");
    assert_eq!((kept.judge().outcome, &kept.terms().attestation[..]), (outcome, &b"quotes"[..]));

    assert!(bytes.starts_with(b"ixward audit evidence 1\n"));
    bytes[22] = b'2';
    let refusal = Evidence::decode(&bytes).expect_err("another version");
    assert_eq!(refusal.to_string(), "not a valid ixward audit evidence 1: it has another format or version");
}

#[test]
fn damaged_evidence_is_refused_or_judged() {
    let bytes = evidence_of_loss().1.encode();
    // Counters are most of the bytes, and the structure lies where they are not.
    let structure: Vec<_> = (0..bytes.len() - 4).filter(|at| !bytes[*at..at + 4].contains(&0)).collect();
    let (mut rng, mut refused) = (StdRng::seed_from_u64(2), 0);
    for _ in 0..400 {
        let (mut damaged, at) = (bytes.clone(), structure[rng.random_range(0..structure.len())]);
        match rng.random_range(0..4) {
            0 => damaged.truncate(at),
            1 => _ = damaged.splice(at..=at, [0xff; 9]),
            _ => damaged[at + rng.random_range(0..4)] = rng.random(),
        }
        refused += usize::from(Evidence::decode(&damaged).map(|evidence| evidence.judge()).is_err());
    }
    assert!((100..400).contains(&refused), "{refused}");
}

#[test]
fn a_request_has_one_key_or_two() {
    let mut rng = StdRng::seed_from_u64(3);
    let [a, b, c] = [(); 3].map(|()| AuditKey::random(&mut rng));
    let scope = Scope { prefix: "2001:db8::/32".parse().expect("a prefix"), neighbour: Some([2; 6]) };
    let accepts = |keys: &[&AuditKey]| {
        let keys = keys.iter().copied().cloned().collect();
        Request::decode(&Request { nonce: [0xff; 32], scope, keys }.encode()).is_ok()
    };
    assert!(accepts(&[&a]) && accepts(&[&a, &b]));
    assert!(!accepts(&[]) && !accepts(&[&a, &a]) && !accepts(&[&a, &b, &c]));
}

#[test]
fn impossible_terms_are_refused() {
    let terms = evidence_of_loss().1.terms().clone();
    let refusal = |terms| Auditor::new(terms, RULES).err();
    assert_eq!(refusal(Terms { roster: vec![], ..terms.clone() }), Some(InvalidTerms::Roster));
    assert_eq!(refusal(Terms { roster: vec![terms.roster[0]; 2], ..terms.clone() }), Some(InvalidTerms::Roster));
    assert_eq!(refusal(Terms { loss_budget: f64::NAN, ..terms.clone() }), Some(InvalidTerms::LossBudget));
    assert_eq!(refusal(Terms { max_delay: Duration::ZERO, ..terms }), Some(InvalidTerms::Wait));
}

#[test]
fn a_snapshot_that_does_not_wait_for_the_path_accuses_nobody() {
    let key = SigningKey::from_bytes(&[0; 32]);
    let instance = Instance { key: key.verifying_key().to_bytes(), mac: [2; 6] };
    let mut terms = Terms { roster: vec![instance], ..evidence_of_loss().1.terms().clone() };
    terms.scope.neighbour = None;
    let mut auditor = Auditor::new(terms, RULES).expect("valid terms");
    let request = auditor.request(&mut StdRng::seed_from_u64(4));
    let counters = Tally::new(Role::Victim, 1).with_keys(&request.keys).snapshot();
    let mut round = auditor.open(&request, Snapshot::default());
    let Request { nonce, scope, .. } = request;
    let report = Report { instance, nonce, scope, rules: RULES, rule_changes: 0, counters, totals: None };
    round.answer(report.sign(&key), Duration::ZERO);
    assert_eq!(auditor.close(round, Snapshot::default()).0.outcome, Outcome::Unverified(Cause::NarrowBracket));
}
