//! An operator that tampers with one packet in a thousand, in windows of 100,000.

use std::cell::Cell;
use std::rc::Rc;

use ixward_audit::{Cause, Evidence, Outcome};
use rand::RngExt;
use rand::rngs::StdRng;

use crate::exchange::{Enclave, Exchange, Link, Packet, VICTIM, honest, mac};
use crate::packets::{TTL, forged};
use crate::{verified, violated};

const WINDOW_MS: u64 = 5000;
const SHARE: f64 = 0.001;
const TOLERATED: f64 = 0.005;

type Trick = fn(&mut StdRng, Packet) -> Vec<Packet>;

const DROP: Trick = |_, _| Vec::new();
const INJECT: Trick = |rng, packet| vec![Packet { bytes: forged(rng), ..packet }, packet];
const SWAP: Trick = |rng, packet| vec![Packet { bytes: forged(rng), ..packet }];

/// Plays the trick on a share of the packets, and counts how often.
fn sometimes(share: f64, trick: Trick) -> (Link, Rc<Cell<u64>>) {
    let count = Rc::new(Cell::new(0));
    let counter = count.clone();
    let link = move |rng: &mut StdRng, packet, _| {
        if !rng.random_bool(share) {
            return vec![packet];
        }
        counter.update(|count| count + 1);
        trick(rng, packet)
    };
    (Box::new(link), count)
}

fn lossy(loss: f64, mut link: Link) -> Link {
    Box::new(move |rng, packet, reporting| if rng.random_bool(loss) { vec![] } else { link(rng, packet, reporting) })
}

/// The victim's bounds on loss and injection, which never exceed the truth. Neighbours are not concerned.
fn after_filter(trick: Trick) -> (u64, u64) {
    let mut exchange = Exchange::new(1, 0.0);
    let (link, count) = sometimes(SHARE, trick);
    exchange.after_filter = link;
    let [first, second, victim] = exchange.round(WINDOW_MS);
    [first, second].iter().for_each(|outcome| _ = verified(outcome));
    let findings = violated(&victim);
    assert!(findings.lost.max(findings.injected) <= count.get(), "{findings:?} from {count:?}");
    (findings.lost, findings.injected)
}

#[test]
fn drops_after_the_filter_show_as_loss() {
    assert!(matches!(after_filter(DROP), (1.., 0)));
}

#[test]
fn forged_and_repeated_packets_show_as_injection() {
    assert!(matches!(after_filter(INJECT), (0, 1..)));
    assert!(matches!(after_filter(|_, packet| vec![packet.clone(), packet]), (0, 1..)));
}

#[test]
fn swapped_and_altered_packets_show_as_both() {
    let alter: Trick = |_, mut packet| {
        *packet.bytes.last_mut().expect("a payload") ^= 1;
        vec![packet]
    };
    let expire: Trick = |_, mut packet| {
        packet.bytes[TTL] = 1;
        vec![packet]
    };
    for trick in [SWAP, alter, expire] {
        assert!(matches!(after_filter(trick), (1.., 1..)));
    }
}

#[test]
fn tampering_before_the_filter_shows_to_neighbours() {
    for (trick, expected) in [(DROP, (true, false)), (INJECT, (false, true)), (SWAP, (true, true))] {
        let mut exchange = Exchange::new(2, 0.0);
        exchange.before_filter = sometimes(SHARE, trick).0;
        let [first, second, victim] = exchange.round(WINDOW_MS);
        for findings in [violated(&first), violated(&second)] {
            assert_eq!((findings.lost > 0, findings.injected > 0), expected);
        }
        verified(&victim);
    }
}

#[test]
fn a_swap_shows_under_tolerated_loss() {
    for seed in 0..10 {
        let mut exchange = Exchange::new(seed, TOLERATED + 2.0 * SHARE);
        (exchange.before_filter, exchange.after_filter) = (lossy(TOLERATED, honest()), lossy(TOLERATED, honest()));
        exchange.round(WINDOW_MS).iter().for_each(|outcome| _ = verified(outcome));
        exchange.before_filter = lossy(TOLERATED, sometimes(SHARE, SWAP).0);
        exchange.after_filter = lossy(TOLERATED, sometimes(SHARE, SWAP).0);
        for findings in exchange.round(WINDOW_MS).iter().map(violated) {
            assert!(findings.injected > 0 && findings.lost <= findings.tolerated, "{findings:?}");
        }
    }
}

#[test]
fn loss_beyond_the_budget_is_a_violation() {
    let mut exchange = Exchange::new(3, TOLERATED);
    (exchange.before_filter, exchange.after_filter) = (lossy(0.015, honest()), lossy(0.015, honest()));
    for findings in exchange.round(WINDOW_MS).iter().map(violated) {
        assert!(findings.lost > findings.tolerated && findings.injected == 0, "{findings:?}");
    }
}

#[test]
fn a_neighbour_that_is_treated_differently_sees_it() {
    let drop_second: Trick = |_, packet| if packet.neighbour == 1 { vec![] } else { vec![packet] };
    let steer_second: Trick = |_, packet| {
        let instance = if packet.neighbour == 1 { 2 } else { packet.instance };
        vec![Packet { instance, ..packet }]
    };
    for trick in [drop_second, steer_second] {
        let mut exchange = Exchange::new(4, 0.0);
        exchange.enclaves.push(Enclave::boot(mac(2), 2));
        exchange.before_filter = sometimes(SHARE, trick).0;
        let [first, second, _] = exchange.round(WINDOW_MS);
        verified(&first);
        assert!(violated(&second).lost > 0);
    }
}

#[test]
fn what_a_clone_passes_shows_to_everyone() {
    let mut exchange = Exchange::new(5, 0.0);
    exchange.enclaves.push(Enclave::boot(mac(0), 2));
    exchange.before_filter = sometimes(SHARE, |_, packet| vec![Packet { instance: 2, ..packet }]).0;
    let [first, second, victim] = exchange.round(WINDOW_MS).each_ref().map(violated);
    assert!(first.lost > 0 && second.lost > 0 && victim.injected > 0);
}

/// The operator holds the victim's reports back, within the deadline, and injects meanwhile.
fn inject_during_brackets(exchange: &mut Exchange) {
    exchange.after_filter =
        Box::new(|rng, packet, reporting| if reporting { INJECT(rng, packet) } else { vec![packet] });
    exchange.post = Box::new(|_, report| Some((report, 15)));
}

#[test]
fn what_is_injected_during_a_bracket_shows_in_the_next_verdict() {
    let mut exchange = Exchange::new(6, 0.0);
    inject_during_brackets(&mut exchange);
    verified(&exchange.round(100)[VICTIM]);
    exchange.after_filter = honest();
    assert!(violated(&exchange.round(100)[VICTIM]).injected > 100);
    verified(&exchange.round(100)[VICTIM]);
}

#[test]
fn no_bracket_of_a_key_rotation_hides_an_injection() {
    // A violation clears the earlier round, so it takes two runs to try every bracket.
    for start in [56, 57] {
        let mut exchange = Exchange::new(7, 0.0);
        (0..start).for_each(|_| _ = exchange.round(0));
        inject_during_brackets(&mut exchange);
        for _ in 0..4 {
            verified(&exchange.round(0)[VICTIM]);
            violated(&exchange.round(0)[VICTIM]);
        }
        let keys = &exchange.verifiers[VICTIM].keys_seen;
        assert_ne!(keys[start + 2], keys[start + 7]);
    }
}

#[test]
fn the_smallest_forgery_that_a_verdict_claims_is_seen() {
    let mut exchange = Exchange::new(8, 0.05);
    exchange.before_filter = lossy(0.02, honest());
    let claimed = verified(&exchange.round(1000)[0]).smallest_forgery;
    assert!((5..50).contains(&claimed), "{claimed}");
    let mut seen = 0;
    for _ in 0..40 {
        exchange.run_for(50);
        let mut left = claimed;
        let forge = move |rng: &mut StdRng, packet: Packet, _| {
            let due = packet.neighbour == 0 && left > 0;
            left -= u64::from(due);
            if due { INJECT(rng, packet) } else { vec![packet] }
        };
        exchange.before_filter = lossy(0.02, Box::new(forge));
        seen += u32::from(matches!(exchange.round(950)[0], Outcome::Violated(_)));
    }
    assert!(seen >= 38, "{seen} of 40");
}

#[test]
fn loss_that_late_reports_hide_in_each_window_adds_up_to_a_violation() {
    let mut exchange = Exchange::new(9, 0.03);
    exchange.post = Box::new(|verifier, report| Some((report, if verifier == VICTIM { 20 } else { 0 })));
    exchange.round(100);
    exchange.after_filter = lossy(0.037, honest());
    let is_verified = |outcome: &Outcome| matches!(outcome, Outcome::Verified(_));
    let outcome = (0..55).map(|_| exchange.round(100)[VICTIM].clone()).find(|outcome| !is_verified(outcome));
    let findings = violated(&outcome.expect("every window was verified"));
    // Two windows have fewer packets.
    assert!(findings.packets > 10_000 && findings.injected == 0, "{findings:?}");
    let kept = exchange.verifiers[VICTIM].evidence.take().expect("a round was closed").encode();
    assert_eq!(Evidence::decode(&kept).expect("its own encoding").judge().outcome, Outcome::Violated(findings));
    exchange.after_filter = honest();
    verified(&exchange.round(100)[VICTIM]);
}

#[test]
fn a_burst_of_the_operators_own_inside_each_bracket_is_not_verified() {
    let mut exchange = Exchange::new(10, 0.0);
    exchange.post = Box::new(|verifier, report| Some((report, if verifier == VICTIM { 20 } else { 0 })));
    exchange.before_filter = Box::new(|rng, packet, reporting| {
        let own = (0..if reporting { 30 } else { 0 }).map(|_| Packet { bytes: forged(rng), ..packet });
        own.chain([packet.clone()]).collect()
    });
    for _ in 0..3 {
        let outcome = &exchange.round(300)[VICTIM];
        assert!(matches!(outcome, Outcome::Unverified(Cause::Doubt(_))), "{outcome:?}");
    }
}
