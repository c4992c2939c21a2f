//! An operator that tampers with reports and enclaves.

use ixward_audit::{Cause, Outcome, Role, SignedReport, Tally};

use crate::exchange::{DEADLINE_MS, Enclave, Exchange, RULES, VICTIM, honest, mac};
use crate::{verified, violated};

const NEW_RULES: [u8; 32] = [2; 32];

/// Every verifier's next round is unverified for this cause.
#[track_caller]
fn expect(exchange: &mut Exchange, cause: Cause) {
    assert_eq!(exchange.round(20), [(); 3].map(|()| Outcome::Unverified(cause.clone())));
}

fn expect_verified(exchange: &mut Exchange) {
    exchange.round(20).iter().for_each(|outcome| _ = verified(outcome));
}

#[test]
fn a_missing_report_only_puts_off_the_comparison() {
    let mut exchange = Exchange::new(1, 0.0);
    let post = std::mem::replace(&mut exchange.post, Box::new(|_, _| None));
    exchange.after_filter = Box::new(|_, _, _| Vec::new());
    exchange.run_for(200);
    exchange.after_filter = honest();
    expect(&mut exchange, Cause::Missing(mac(0)));
    exchange.post = post;
    assert!(violated(&exchange.round(20)[VICTIM]).lost > 2000);
}

#[test]
fn one_instance_cannot_answer_for_another() {
    let mut exchange = Exchange::new(2, 0.0);
    exchange.asked = [0, 0];
    expect(&mut exchange, Cause::Missing(mac(1)));
}

#[test]
fn a_late_report_is_unverified() {
    let mut exchange = Exchange::new(3, 0.0);
    exchange.post = Box::new(|_, report| Some((report, DEADLINE_MS + 1)));
    expect(&mut exchange, Cause::Late(mac(0)));
}

#[test]
fn a_replayed_report_is_unverified() {
    let mut exchange = Exchange::new(4, 0.0);
    let (mut kept, mut turn) = (Vec::<SignedReport>::new(), 0);
    exchange.post = Box::new(move |_, report| {
        kept.push(report);
        turn += 1;
        Some((kept[(turn - 1) % 6].clone(), 0))
    });
    expect_verified(&mut exchange);
    expect(&mut exchange, Cause::Replayed(mac(0)));
}

#[test]
fn an_edited_report_is_unverified() {
    let mut exchange = Exchange::new(5, 0.0);
    exchange.post = Box::new(|_, mut report| {
        report.0[1000] ^= 1;
        Some((report, 0))
    });
    for outcome in exchange.round(20) {
        let Outcome::Unverified(cause) = outcome else { panic!("{outcome:?}") };
        assert_eq!(cause.to_string(), "not a valid ixward audit report 1: its signature is wrong");
    }
}

#[test]
fn a_restarted_or_cloned_enclave_is_unverified() {
    let mut exchange = Exchange::new(6, 0.0);
    exchange.enclaves.push(Enclave::boot(mac(1), 2));
    exchange.asked = [0, 2];
    expect(&mut exchange, Cause::RestartedOrCloned(mac(1)));
    exchange.asked = [0, 1];
    exchange.enclaves[0] = Enclave::boot(mac(0), 3);
    expect(&mut exchange, Cause::RestartedOrCloned(mac(0)));
}

#[test]
fn an_instance_outside_the_roster_is_unverified() {
    let mut exchange = Exchange::new(7, 0.0);
    exchange.enclaves.push(Enclave::boot(mac(2), 2));
    exchange.asked = [0, 2];
    expect(&mut exchange, Cause::OutsideRoster(mac(2)));
}

#[test]
fn forgotten_counters_cost_one_window() {
    let mut exchange = Exchange::new(8, 0.0);
    exchange.enclaves[0].tallies = [Role::Neighbour, Role::Neighbour, Role::Victim].map(|role| Tally::new(role, 2));
    expect(&mut exchange, Cause::CountersReset);
    expect_verified(&mut exchange);
}

#[test]
fn old_rules_are_unverified_even_if_only_between_reports() {
    let mut exchange = Exchange::new(9, 0.0);
    exchange.agree(&[(1, NEW_RULES)]);
    exchange.enclaves[0].install(NEW_RULES);
    expect(&mut exchange, Cause::WrongRules(mac(1)));
    exchange.enclaves[1].install(NEW_RULES);
    expect_verified(&mut exchange);

    exchange.enclaves[1].install(RULES);
    exchange.run_for(20);
    exchange.enclaves[1].install(NEW_RULES);
    expect(&mut exchange, Cause::WrongRules(mac(1)));
    expect_verified(&mut exchange);
}

#[test]
fn an_instance_cannot_go_back_to_old_rules_while_others_still_have_them() {
    let mut exchange = Exchange::new(10, 0.0);
    exchange.agree(&[(0, RULES), (1, NEW_RULES)]);
    exchange.enclaves[0].install(NEW_RULES);
    expect_verified(&mut exchange);
    exchange.enclaves[0].install(RULES);
    expect(&mut exchange, Cause::WrongRules(mac(0)));
}
