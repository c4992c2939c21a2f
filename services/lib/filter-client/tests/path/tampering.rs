//! An operator that tampers with one packet in a thousand around real enclaves, or swaps the enclaves themselves.

use std::io;

use ixward_audit::{Cause, Findings, Outcome};
use ixward_enclave::Setup;
use ixward_filter_client::Session;

use crate::{exchange::*, traffic::*};

const PACKETS: u32 = 50_000;
const PAYLOAD: usize = 42;

type Frames = Vec<Vec<u8>>;

/// One instance, which the victim and both neighbours audit.
struct Audited {
    exchange: Exchange,
    host: Host,
    verifiers: Vec<(Verifier, Session<Link>)>,
}

/// Half from each neighbour. The rules drop one in four.
fn traffic() -> Frames {
    let frame = |number: u32| {
        let mut frame = udp("10.10.10.10", if number % 8 < 2 { 53 } else { 443 }, number);
        frame[6..12].copy_from_slice(&mac([NEIGHBOUR, OTHER][number as usize % 2]));
        frame
    };
    (0..PACKETS).map(frame).collect()
}

fn is_from(frame: &[u8], member: usize) -> bool {
    frame[6..12] == mac(member)
}

/// Takes out every `step`th of the frames that a member sent.
fn take(frames: &mut Frames, member: usize, step: usize) -> Frames {
    let mut places = 0..;
    frames.extract_if(.., |it| is_from(it, member) && places.next().is_some_and(|place| place % step == 7)).collect()
}

fn forged(mut frames: Frames) -> Frames {
    frames.iter_mut().for_each(|frame| frame[PAYLOAD] ^= 0x80);
    frames
}

fn forward(host: &mut Host, frames: &Frames) -> Frames {
    passed(frames, &host.judge(frames)).into_iter().cloned().collect()
}

/// What a violation found to be lost and injected, or nothing for a verified round.
fn found(outcome: &Outcome) -> Option<(u64, u64)> {
    match outcome {
        Outcome::Verified(_) => None,
        Outcome::Violated(Findings { lost, injected, .. }) => Some((*lost, *injected)),
        Outcome::Unverified(cause) => panic!("{cause}"),
    }
}

async fn protect(exchange: &Exchange, host: &Host) -> Session<Link> {
    let mut victim = exchange.session(host, VICTIM).await;
    victim.apply(protected(), mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    victim
}

impl Audited {
    async fn new(loss_budget: f64) -> Self {
        let exchange = Exchange::new();
        let (host, mut verifiers) = (exchange.boot(), Vec::new());
        protect(&exchange, &host).await;
        for member in [VICTIM, NEIGHBOUR, OTHER] {
            let (session, neighbour) = (exchange.session(&host, member).await, (member != VICTIM).then(|| mac(member)));
            verifiers
                .push((Verifier::tolerating(loss_budget, neighbour, session.instance(), &dropping([53])), session));
        }
        let mut audited = Self { exchange, host, verifiers };
        assert_eq!(audited.round().await, vec![Outcome::Unverified(Cause::FirstReport); 3]);
        audited
    }

    async fn round(&mut self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for (verifier, session) in &mut self.verifiers {
            outcomes.push(verifier.round(session).await);
        }
        outcomes
    }

    /// What the victim and the two neighbours find, when the operator does `before` and `after` the filter.
    async fn window(&mut self, before: impl FnOnce(&mut Frames), after: impl FnOnce(&mut Frames)) -> Vec<Outcome> {
        let mut frames = traffic();
        for member in [NEIGHBOUR, OTHER] {
            self.verifiers[member].0.see(frames.iter().filter(|frame| is_from(frame, member)));
        }
        before(&mut frames);
        frames = forward(&mut self.host, &frames);
        after(&mut frames);
        self.verifiers[VICTIM].0.see(&frames);
        self.round().await
    }
}

#[tokio::test]
async fn each_trick_shows_to_the_side_that_it_is_played_on_and_to_no_other() {
    let drop: fn(&mut Frames) = |frames| _ = take(frames, OTHER, 1000);
    let inject: fn(&mut Frames) = |frames| frames.extend(forged(take(&mut frames.clone(), OTHER, 1000)));
    let swap: fn(&mut Frames) = |frames| {
        let taken = take(frames, OTHER, 1000);
        frames.extend(forged(taken));
    };
    for (trick, expected) in [(drop, (true, false)), (inject, (false, true)), (swap, (true, true))] {
        let kinds = |outcomes: Vec<Outcome>| -> Vec<_> {
            outcomes.iter().map(|it| found(it).map(|(lost, injected)| (lost > 0, injected > 0))).collect()
        };
        let mut audited = Audited::new(0.0).await;
        assert_eq!(kinds(audited.window(|_| (), |_| ()).await), [None; 3]);
        assert_eq!(kinds(audited.window(trick, |_| ()).await), [None, None, Some(expected)]);
        assert_eq!(kinds(audited.window(|_| (), trick).await), [Some(expected), None, None]);
    }
}

#[tokio::test]
async fn a_swap_shows_while_half_a_percent_is_lost_and_tolerated() {
    let lose = |frames: &mut Frames| [NEIGHBOUR, OTHER].iter().for_each(|member| _ = take(frames, *member, 201));
    let lose_and_swap = |frames: &mut Frames| {
        let taken = [NEIGHBOUR, OTHER].map(|member| take(frames, member, 1000)).concat();
        lose(frames);
        frames.extend(forged(taken));
    };
    let mut audited = Audited::new(0.0051).await;
    assert!(audited.window(lose, lose).await.iter().all(|outcome| found(outcome).is_none()));
    let outcomes = audited.window(lose_and_swap, lose_and_swap).await;
    assert!(outcomes.iter().all(|outcome| matches!(found(outcome), Some((_, 1..)))), "{outcomes:?}");
}

#[tokio::test]
async fn packets_steered_to_another_instance_show_even_if_it_has_the_same_rules() {
    let mut audited = Audited::new(0.0).await;
    let mut wrong = audited.exchange.boot_with(Setup { mac: [2, 0, 0, 0, 1, 1], ..audited.exchange.setup() });
    let mut to_wrong = protect(&audited.exchange, &wrong).await;
    let detour = forward(&mut wrong, &take(&mut traffic(), OTHER, 1000));
    let passed = detour.len() as u64;
    let outcomes = audited.window(|frames| _ = take(frames, OTHER, 1000), |frames| frames.extend(detour)).await;
    assert_eq!(outcomes.iter().map(found).collect::<Vec<_>>(), [Some((0, passed)), None, Some((25, 0))]);
    let outcome = audited.verifiers[VICTIM].0.round(&mut to_wrong).await;
    assert_eq!(outcome, Outcome::Unverified(Cause::OutsideRoster(to_wrong.instance().mac)));
}

#[tokio::test]
async fn old_rules_that_stay_because_the_new_were_held_back_are_verified_by_nobody() {
    let mut audited = Audited::new(0.0).await;
    let (link, exchange) = (audited.host.link(), &audited.exchange);
    let mut victim = exchange.open(link.clone(), &audited.host.evidence, &exchange.members[VICTIM]).await.unwrap();
    audited.verifiers.iter_mut().for_each(|(verifier, _)| verifier.expect_rules(&dropping([443])));
    link.tap.lock().unwrap().intercept = Some(Err(io::ErrorKind::TimedOut.into()));
    assert!(victim.apply(protected(), mac(VICTIM), &dropping([443]), SAMPLING).await.is_err());
    let outcomes = audited.window(|_| (), |_| ()).await;
    assert_eq!(outcomes, vec![Outcome::Unverified(Cause::WrongRules(FILTER_MAC)); 3]);
}

#[tokio::test]
async fn a_restart_is_verified_by_nobody_even_once_the_rules_are_back() {
    let mut audited = Audited::new(0.0).await;
    audited.host = audited.exchange.boot();
    protect(&audited.exchange, &audited.host).await;
    for (member, (_, session)) in audited.verifiers.iter_mut().enumerate() {
        *session = audited.exchange.session(&audited.host, member).await;
    }
    for _ in 0..2 {
        let outcomes = audited.window(|_| (), |_| ()).await;
        assert_eq!(outcomes, vec![Outcome::Unverified(Cause::RestartedOrCloned(FILTER_MAC)); 3]);
    }
}
