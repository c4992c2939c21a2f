//! An honest operator is never blamed.

use std::time::Duration;

use ixward_audit::{Cause, Faults, Outcome};
use rand::RngExt;

use crate::exchange::{Exchange, Link, Packet, RULES, VICTIM};
use crate::packets::forged;
use crate::{verified, violated};

#[test]
fn a_thousand_rounds_with_no_loss_allowed_raise_no_alarm() {
    let mut exchange = Exchange::new(1, 0.0);
    for round in 0..1000 {
        if round % 100 == 99 {
            let rules = [round as u8; 32];
            exchange.agree(&[(round / 100 + 1, rules)]);
            exchange.enclaves.iter_mut().for_each(|enclave| enclave.install(rules));
        }
        for findings in exchange.round(round % 50).iter().map(verified) {
            assert!(findings.packets > 0 && (findings.lost, findings.injected) == (0, 0), "{findings:?}");
        }
    }
    let keys = &mut exchange.verifiers[VICTIM].keys_seen;
    keys.dedup();
    assert_eq!(keys.len(), 17);
}

#[test]
fn rules_that_change_in_every_round_and_on_one_instance_first_are_verified() {
    let mut exchange = Exchange::new(3, 0.0);
    let rules = |version: u64| if version.is_multiple_of(2) { RULES } else { [2; 32] };
    for version in 1..20 {
        exchange.enclaves[1].install(rules(version - 1));
        exchange.enclaves[0].install(rules(version));
        exchange.agree(&[(version - 1, rules(version - 1)), (version, rules(version))]);
        exchange.round(20).iter().for_each(|outcome| _ = verified(outcome));
    }
}

#[test]
fn a_tap_that_sees_nothing_of_its_port_accuses_nobody() {
    let mut exchange = Exchange::new(4, 0.0);
    exchange.verifiers[VICTIM].port_packets = Some(7);
    exchange.round(20);
    exchange.after_filter = Box::new(|_, _, _| Vec::new());
    assert_eq!(exchange.round(200)[VICTIM], Outcome::Unverified(Cause::BlindTap));
    exchange.verifiers[VICTIM].port_packets = Some(8);
    assert!(violated(&exchange.round(200)[VICTIM]).lost > 0);
}

fn loses() -> Link {
    Box::new(|rng, packet, _| if rng.random_bool(0.1) { vec![] } else { vec![packet] })
}

fn injects() -> Link {
    Box::new(|rng, packet, _| vec![Packet { bytes: forged(rng), ..packet }, packet])
}

/// The outcomes of a neighbour and the victim, when both links behave so and both taps have these faults.
fn outcomes(link: fn() -> Link, faults: Faults, inexact: bool) -> [Outcome; 2] {
    let mut exchange = Exchange::new(2, 0.0);
    (exchange.before_filter, exchange.after_filter) = (link(), link());
    exchange.verifiers.iter_mut().for_each(|verifier| (verifier.faults, verifier.inexact) = (faults, inexact));
    let [neighbour, _, victim] = exchange.round(500);
    [neighbour, victim]
}

#[test]
fn missed_frames_excuse_only_what_they_can_explain() {
    let missed = |missed| Faults { missed, ..Faults::default() };
    let interrupted = Faults { interruptions: 1, ..Faults::default() };
    for (faults, cause) in [(missed(7000), Cause::TapMissed(7000)), (interrupted, Cause::TapInterrupted)] {
        let excused = Outcome::Unverified(cause);
        assert_eq!(outcomes(crate::exchange::honest, faults, false), [excused.clone(), excused.clone()]);
        let [neighbour, victim] = outcomes(loses, faults, false);
        assert!(violated(&neighbour).lost > 0 && victim == excused);
        let [neighbour, victim] = outcomes(injects, faults, false);
        assert!(neighbour == excused && violated(&victim).injected > 0);
    }
    let lost = |faults| violated(&outcomes(loses, faults, false)[1]).lost;
    assert_eq!(lost(missed(7)), lost(missed(0)) - 7);
    assert!(violated(&outcomes(injects, missed(7), false)[0]).injected > 0);
}

#[test]
fn a_full_port_excuses_loss_by_its_time_and_no_injection() {
    let full = |port_full| Faults { port_full, ..Faults::default() };
    let (long, short) = (Duration::from_millis(100), Duration::from_millis(1));
    assert_eq!(outcomes(loses, full(long), false), [Cause::PortFull, Cause::PortFull].map(Outcome::Unverified));
    assert_eq!(outcomes(loses, full(short), false), [short; 2].map(Cause::UnlikelyLoss).map(Outcome::Unverified));
    assert!(outcomes(loses, full(Duration::from_nanos(100)), false).iter().all(|outcome| violated(outcome).lost > 0));
    assert!(outcomes(injects, full(long), false).iter().all(|outcome| violated(outcome).injected > 0));
}

#[test]
fn frames_that_the_own_interface_dropped_excuse_as_many() {
    let neighbour = |unsent| outcomes(loses, Faults { unsent, ..Faults::default() }, false)[0].clone();
    assert_eq!(neighbour(1000), Outcome::Unverified(Cause::PortFull));
    assert!(violated(&neighbour(1)).lost > 1);
}

#[test]
fn offloads_excuse_everything() {
    for link in [loses, injects] {
        let outcomes = outcomes(link, Faults { offloaded: 3, ..Faults::default() }, false);
        assert_eq!(outcomes, [Cause::Offloaded(3), Cause::Offloaded(3)].map(Outcome::Unverified));
    }
}

#[test]
fn an_inexact_tap_can_verify_but_not_accuse() {
    outcomes(crate::exchange::honest, Faults::default(), true).iter().for_each(|outcome| _ = verified(outcome));
    let outcomes = outcomes(loses, Faults::default(), true);
    assert_eq!(outcomes, [Cause::InexactTap, Cause::InexactTap].map(Outcome::Unverified));
}
