//! An operator that cheats. Nothing that it tries takes effect unseen.

use std::{io, time::SystemTime};

use ixward_attest::{Policy, Refusal as Distrust};
use ixward_audit::{Cause, Outcome};
use ixward_enclave::{Grant, HostError, channel::Opening, protocol::Proof};
use ixward_filter_client::{Error, Refusal, Session, Trust};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{exchange::*, traffic::*};

fn traffic() -> Vec<Vec<u8>> {
    (0..1000).map(|number| udp("10.10.10.10", 52 + number as u16 % 2, number)).collect()
}

/// A victim whose rules are in force and whose first round is over.
async fn audited(exchange: &Exchange, host: &Host) -> (Session<Link>, Link, Verifier) {
    let link = host.link();
    let mut victim = exchange.open(link.clone(), &host.evidence, &exchange.members[VICTIM]).await.unwrap();
    victim.apply(protected(), mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    let mut verifier = Verifier::new(None, victim.instance(), &dropping([53]));
    assert_eq!(verifier.round(&mut victim).await, Outcome::Unverified(Cause::FirstReport));
    (victim, link, verifier)
}

#[tokio::test]
async fn old_rules_cannot_be_replayed_or_delivered_late() {
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let (mut first, link, _) = audited(&exchange, &host).await;
    link.tap.lock().unwrap().intercept = Some(Err(io::ErrorKind::TimedOut.into()));
    let held_back = first.apply(protected(), mac(VICTIM), &dropping([19]), SAMPLING).await;
    assert!(matches!(held_back, Err(Error::Transport(_))));
    assert!(matches!(first.stop(protected()).await, Err(Error::Closed)));
    exchange.session(&host, VICTIM).await.apply(protected(), mac(VICTIM), &dropping([123]), SAMPLING).await.unwrap();

    let sent = link.tap.lock().unwrap().sent.clone();
    let [handshake, proof, applied, _audit, held_back] = &sent[..] else { panic!() };
    host.enclave().receive(link.id, held_back).unwrap();
    assert_eq!(host.enclave().receive(link.id, applied), Err(HostError::Broken));
    let fresh = host.link().id;
    host.enclave().receive(fresh, handshake).unwrap();
    assert_eq!(host.enclave().receive(fresh, proof), Err(HostError::Broken));
    let verdicts = host.judge(&[19, 53, 123].map(|port| udp("10.10.10.10", port, 0)));
    assert_eq!(verdicts, [Some(mac(VICTIM)), Some(mac(VICTIM)), None]);
}

#[tokio::test]
async fn an_older_channel_may_audit_but_not_change() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut older, _, mut verifier) = audited(&exchange, &host).await;
    exchange.session(&host, VICTIM).await.apply(protected(), mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    assert_eq!(refusal(older.stop(protected()).await), Refusal::Superseded);
    assert_eq!(verified_packets(verifier.round(&mut older).await), 0);
}

#[tokio::test]
async fn the_same_rules_with_another_sampling_key_or_mac_are_other_rules() {
    let (mut exchange, second) = (Exchange::new(), [2, 0, 0, 0, 9, 9]);
    let mut roster = exchange.directory.roster();
    roster.members[VICTIM].macs.push(ixward_directory::Mac(second));
    exchange.directory = draft(roster, None);
    for (deliver_to, sampling_key) in [(mac(VICTIM), [8; 16]), (second, SAMPLING)] {
        let host = exchange.boot();
        let (mut victim, _, mut verifier) = audited(&exchange, &host).await;
        for (deliver_to, sampling_key) in [(deliver_to, sampling_key), (mac(VICTIM), SAMPLING)] {
            victim.apply(protected(), deliver_to, &dropping([53]), sampling_key).await.unwrap();
            assert_eq!(verifier.round(&mut victim).await, Outcome::Unverified(Cause::WrongRules(FILTER_MAC)));
        }
    }
}

#[tokio::test]
async fn a_report_cannot_be_replayed() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut victim, link, mut verifier) = audited(&exchange, &host).await;
    let (request, old) = (verifier.request(), verifier.last.clone());
    assert_eq!(verifier.conclude(&request, old), Outcome::Unverified(Cause::Replayed(FILTER_MAC)));
    let old = link.tap.lock().unwrap().answers.pop().unwrap();
    link.tap.lock().unwrap().intercept = Some(Ok(old));
    assert!(matches!(victim.report(&verifier.request()).await, Err(Error::Broken(_))));
}

#[tokio::test]
async fn a_restarted_or_cloned_enclave_is_another_instance() {
    let exchange = Exchange::new();
    let (host, mut clone) = (exchange.boot(), exchange.boot());
    let (mut victim, link, mut verifier) = audited(&exchange, &host).await;
    let posing = exchange.open(clone.link(), &host.evidence, &exchange.members[VICTIM]).await;
    assert!(matches!(posing, Err(Error::Transport(_))));
    for message in &link.tap.lock().unwrap().sent {
        assert_eq!(clone.enclave().receive(link.id, message), Err(HostError::Broken));
    }
    assert_eq!(clone.judge(&traffic()[..1]), [None]);

    // Even with the same rules, what the clone passes is not what the roster's instance counted.
    let (mut to_clone, ..) = audited(&exchange, &clone).await;
    let frames = traffic();
    verifier.see(passed(&frames, &clone.judge(&frames)));
    assert!(matches!(verifier.round(&mut victim).await, Outcome::Violated(found) if found.injected == 500));
    assert_eq!(verifier.round(&mut to_clone).await, Outcome::Unverified(Cause::RestartedOrCloned(FILTER_MAC)));
}

#[tokio::test]
async fn an_eviction_shows_even_if_the_rules_come_back() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut victim, _, mut verifier) = audited(&exchange, &host).await;
    host.enclave().grant(&[]);
    assert_eq!(verifier.round(&mut victim).await, Outcome::Unverified(Cause::Missing(FILTER_MAC)));
    host.enclave().grant(&[Grant { member: VICTIM as u32, prefix: protected(), rules: 1 }]);
    victim.apply(protected(), mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    assert_eq!(verifier.round(&mut victim).await, Outcome::Unverified(Cause::CountersReset));
}

#[tokio::test]
async fn a_drop_before_the_filter_shows_to_the_neighbour_and_a_change_after_it_to_the_victim() {
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let (mut victim, _, mut received) = audited(&exchange, &host).await;
    let mut neighbour = exchange.session(&host, NEIGHBOUR).await;
    let mut sent = Verifier::new(Some(mac(NEIGHBOUR)), neighbour.instance(), &dropping([53]));
    sent.round(&mut neighbour).await;

    let mut frames = traffic();
    sent.see(&frames);
    frames.pop();
    let verdicts = host.judge(&frames);
    frames[..10].iter_mut().for_each(|frame| frame[42] ^= 1);
    received.see(passed(&frames, &verdicts));
    assert!(matches!(sent.round(&mut neighbour).await, Outcome::Violated(found) if found.lost == 1));
    assert!(matches!(received.round(&mut victim).await, Outcome::Violated(found) if found.injected >= 1));
}

#[tokio::test]
async fn nothing_is_sent_to_an_enclave_that_is_not_trusted() {
    let (exchange, impostors) = (Exchange::new(), Exchange::new());
    let host = exchange.boot();
    let by_default =
        Trust { policy: Policy { measurements: vec![MEASUREMENT], ..Policy::default() }, ..exchange.trust() };
    let other_roots = Trust { operators: impostors.trust().operators, ..exchange.trust() };
    for (trust, simulated) in [(by_default, true), (other_roots, false)] {
        let link = host.link();
        let opened = Session::open(link.clone(), &host.evidence, &trust, &exchange.members[VICTIM], SystemTime::now());
        let Err(Error::Attestation(why)) = opened.await else { panic!("it was trusted") };
        assert_eq!(matches!(why, Distrust::Simulated), simulated, "{why}");
        assert!(link.tap.lock().unwrap().sent.is_empty());
    }
}

#[test]
fn a_proof_counts_on_its_own_channel_alone_and_any_damage_closes_that() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let key = &exchange.members[VICTIM];
    let open = |id| {
        let (opening, first) = Opening::new(&host.evidence.binding.channel_key).unwrap();
        opening.finish(&host.enclave().receive(id, &first).unwrap()).unwrap()
    };
    let proof = |handshake: &[u8]| Proof { key: *key.public().as_bytes(), signature: key.prove_channel(handshake) };
    let (mut own, mut operators) = (open(0), open(1));
    let proof_of_own = proof(own.handshake());
    assert_eq!(host.enclave().receive(1, &operators.seal(&proof_of_own).unwrap()), Err(HostError::Broken));
    host.enclave().receive(0, &own.seal(&proof_of_own).unwrap()).unwrap();

    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..60 {
        let mut channel = open(1);
        let mut message = channel.seal(&proof(channel.handshake())).unwrap();
        let at = rng.random_range(0..message.len());
        match rng.random_range(0..3) {
            0 => message[at] ^= 1 << rng.random_range(0..8),
            1 => message.truncate(at),
            _ => message.insert(at, rng.random()),
        }
        assert_eq!(host.enclave().receive(1, &message), Err(HostError::Broken));
    }
}
