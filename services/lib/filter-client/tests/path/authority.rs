//! What one member may and may not do.

use ixward_audit::{Cause, Outcome};
use ixward_directory::SecretKey;
use ixward_enclave::{Grant, HostError, Setup};
use ixward_filter_client::Refusal;
use ixward_rules::{Rule, RuleSet};

use crate::{exchange::*, traffic::*};

#[tokio::test]
async fn rules_are_taken_only_for_a_members_own_prefixes_and_macs() {
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let (mut victim, mut other) = (exchange.session(&host, VICTIM).await, exchange.session(&host, OTHER).await);
    let rules = dropping([53]);
    victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();

    for prefix in [protected(), net("10.10.20.0/24"), net("10.0.0.0/8"), net("0.0.0.0/0"), net("2001:db8::/48")] {
        assert_eq!(refusal(other.apply(prefix, mac(OTHER), &rules, SAMPLING).await), Refusal::NotAuthorised(prefix));
    }
    let own = net("10.30.0.0/24");
    assert_eq!(refusal(other.apply(own, mac(VICTIM), &rules, SAMPLING).await), Refusal::ForeignMac(mac(VICTIM)));
    let smuggled = RuleSet::new(vec![from_port(1), Rule { destination: Some(protected()), ..from_port(80) }]).unwrap();
    assert_eq!(refusal(other.apply(own, mac(OTHER), &smuggled, SAMPLING).await), Refusal::Outside(2));
    assert_eq!(refusal(other.stop(protected()).await), Refusal::NotOwner(protected()));
    let inside = victim.apply(net("10.10.10.10/32"), mac(VICTIM), &rules, SAMPLING).await;
    assert_eq!(refusal(inside), Refusal::Overlap(protected()));
    let sloppy = net("10.10.10.1/24");
    assert_eq!(refusal(victim.apply(sloppy, mac(VICTIM), &rules, SAMPLING).await), Refusal::HostBits(sloppy));
    let stranger = exchange.open(host.link(), &host.evidence, &SecretKey::generate()).await;
    assert_eq!(refusal(stranger), Refusal::Stranger(1));
    assert_eq!(host.judge(&[udp("10.10.10.1", 53, 0), udp("10.10.10.1", 80, 0)]), [None, Some(mac(VICTIM))]);
}

#[tokio::test]
async fn a_wider_slice_replaces_only_its_owners_slices_inside_it() {
    let mut exchange = Exchange::new();
    let mut roster = exchange.directory.roster();
    roster.authorisations[OTHER].prefixes = roster.authorisations[VICTIM].prefixes.clone();
    exchange.directory = draft(roster, None);
    let mut host = exchange.boot();
    let (mut victim, mut other) = (exchange.session(&host, VICTIM).await, exchange.session(&host, OTHER).await);
    let (wider, beside, foreign) = (net("10.10.8.0/22"), net("10.10.12.0/24"), net("10.10.20.0/24"));
    for prefix in [net("10.10.8.0/24"), protected(), beside] {
        victim.apply(prefix, mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    }
    other.apply(foreign, mac(OTHER), &dropping([53]), SAMPLING).await.unwrap();

    let around_all = victim.apply(net("10.10.0.0/16"), mac(VICTIM), &dropping([123]), SAMPLING).await;
    assert_eq!(refusal(around_all), Refusal::Overlap(foreign));
    victim.apply(wider, mac(VICTIM), &dropping([123]), SAMPLING).await.unwrap();
    assert_eq!(Vec::from_iter(host.enclave().load().slices.iter().map(|it| it.prefix)), [wider, beside, foreign]);
    assert_eq!(host.judge(&[udp("10.10.10.1", 53, 0), udp("10.10.9.1", 123, 0)]), [Some(mac(VICTIM)), None]);
}

#[tokio::test]
async fn a_grant_restricts_a_member_and_never_empowers_one() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut victim, mut other) = (exchange.session(&host, VICTIM).await, exchange.session(&host, OTHER).await);
    let grant = |member: usize, rules| Grant { member: member as u32, prefix: protected(), rules };
    let (rules, not_granted) = (dropping([53, 123]), Refusal::NotGranted(protected()));
    for grants in [grant(OTHER, 2), grant(VICTIM, 1)] {
        host.enclave().grant(&[grants]);
        assert_eq!(refusal(victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await), not_granted);
        let stolen = other.apply(protected(), mac(OTHER), &rules, SAMPLING).await;
        assert_eq!(refusal(stolen), Refusal::NotAuthorised(protected()));
    }
    host.enclave().grant(&[grant(VICTIM, 2)]);
    victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    host.enclave().grant(&[grant(VICTIM, 1)]);
    assert_eq!(host.enclave().load().slices[0].rules, 2);
}

#[tokio::test]
async fn rules_beyond_the_grant_are_refused_before_they_are_compiled() {
    let exchange = Exchange::new();
    let host = exchange.boot_with(Setup { member_memory: 1 << 20, ..exchange.setup() });
    host.enclave().grant(&[Grant { member: VICTIM as u32, prefix: protected(), rules: 1 }]);
    let (mut victim, beyond_quota) = (exchange.session(&host, VICTIM).await, dropping(100..50_000));
    let refused = refusal(victim.apply(protected(), mac(VICTIM), &beyond_quota, SAMPLING).await);
    assert_eq!(refused, Refusal::NotGranted(protected()));
}

#[tokio::test]
async fn neighbours_audits_make_way_for_newer_ones_and_for_slices() {
    const MEMORY: usize = 2 << 20;
    let (mut exchange, macs) = (Exchange::new(), Vec::from_iter((0..8).map(|n| [2, 0, 0, 0, 9, n])));
    let mut roster = exchange.directory.roster();
    roster.members[NEIGHBOUR].macs = macs.iter().copied().map(ixward_directory::Mac).collect();
    exchange.directory = draft(roster, None);
    // With eight cores a slice takes over 1.25 MiB and an audit over 160 KiB, so four audits fit beside one slice.
    let host = exchange.boot_with(Setup { cores: 8, memory: MEMORY, member_memory: MEMORY, ..exchange.setup() });
    let (mut victim, mut neighbour) = (exchange.session(&host, VICTIM).await, exchange.session(&host, NEIGHBOUR).await);
    let (rules, instance) = (dropping([53]), victim.instance());
    victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    let mut verifiers = Vec::from_iter(macs.iter().map(|mac| Verifier::new(Some(*mac), instance, &rules)));
    verifiers[0].round(&mut neighbour).await;
    for place in 1..macs.len() {
        assert_eq!(verifiers[place].round(&mut neighbour).await, Outcome::Unverified(Cause::FirstReport));
        verified_packets(verifiers[0].round(&mut neighbour).await);
    }
    assert_eq!(verifiers[1].round(&mut neighbour).await, Outcome::Unverified(Cause::CountersReset));

    let free = MEMORY - host.enclave().load().memory;
    let more = dropping(1..=(free / 128 + 100) as u16);
    victim.apply(protected(), mac(VICTIM), &more, SAMPLING).await.unwrap();
    assert!(host.enclave().load().memory <= MEMORY);
}

#[tokio::test]
async fn a_member_audits_only_what_is_its_own() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut other, rules) = (exchange.session(&host, OTHER).await, dropping([53]));
    let instance = other.instance();
    let request = |neighbour| Verifier::new(neighbour, instance, &rules).request();
    assert_eq!(refusal(other.report(&request(Some(mac(OTHER)))).await), Refusal::NoSlice(protected()));
    exchange.session(&host, VICTIM).await.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    assert_eq!(refusal(other.report(&request(None)).await), Refusal::NotOwner(protected()));
    assert_eq!(refusal(other.report(&request(Some(mac(NEIGHBOUR)))).await), Refusal::ForeignMac(mac(NEIGHBOUR)));
    other.report(&request(Some(mac(OTHER)))).await.unwrap();
}

#[tokio::test]
async fn a_member_at_its_quota_leaves_room_for_another_and_keeps_its_rules() {
    let exchange = Exchange::new();
    let mut host = exchange.boot_with(Setup { memory: 3 << 20, member_memory: 2 << 20, ..exchange.setup() });
    let rules = dropping([53]);
    for (member, expected) in [(VICTIM, Refusal::Quota(2 << 20)), (OTHER, Refusal::Full)] {
        let mut session = exchange.session(&host, member).await;
        let prefix = |n| net(&format!("10.{}.{}.0/24", 10 + 10 * member, 10 + n));
        let mut held = 0;
        let refused = loop {
            match session.apply(prefix(held), mac(member), &rules, SAMPLING).await {
                Ok(()) => held += 1,
                refused => break refusal(refused),
            }
        };
        assert_eq!((refused, held > 1), (expected.clone(), true));
        assert_eq!(refusal(session.apply(prefix(0), mac(member), &dropping(100..50_000), SAMPLING).await), expected);
        session.apply(prefix(1), mac(member), &dropping([123]), SAMPLING).await.unwrap();
        session.stop(prefix(1)).await.unwrap();
        session.apply(prefix(held), mac(member), &rules, SAMPLING).await.unwrap();
    }
    assert!((2 << 20..=3 << 20).contains(&host.enclave().load().memory));
    assert_eq!(host.judge(&[udp("10.10.10.1", 53, 0), udp("10.10.10.1", 100, 0)]), [None, Some(mac(VICTIM))]);
}

#[tokio::test]
async fn a_directory_needs_both_roots_never_goes_back_and_binds_open_channels() {
    let exchange = Exchange::new();
    let host = exchange.boot();
    let (mut victim, mut other) = (exchange.session(&host, VICTIM).await, exchange.session(&host, OTHER).await);
    let (rules, kept) = (dropping([53]), net("2001:db8::/48"));
    for prefix in [protected(), kept] {
        victim.apply(prefix, mac(VICTIM), &rules, SAMPLING).await.unwrap();
    }
    let mut roster = exchange.directory.roster();
    roster.authorisations[VICTIM].prefixes.remove(0);
    roster.members.remove(OTHER);
    let next = draft(roster, Some(&exchange.directory));

    assert!(matches!(host.offer(&signed(&next, &exchange.roots[..1])), Err(HostError::Directory(_))));
    assert_eq!(host.enclave().load().slices.len(), 2);
    host.offer(&signed(&next, &exchange.roots)).unwrap();
    assert!(matches!(host.offer(&signed(&exchange.directory, &exchange.roots)), Err(HostError::Directory(_))));

    assert_eq!(Vec::from_iter(host.enclave().load().slices.iter().map(|slice| slice.prefix)), [kept]);
    let again = victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await;
    assert_eq!(refusal(again), Refusal::NotAuthorised(protected()));
    assert_eq!(refusal(other.stop(net("10.30.0.0/24")).await), Refusal::Stranger(2));
}

#[tokio::test]
async fn neighbours_audits_take_at_most_half_of_the_memory() {
    const MEMORY: usize = 1 << 20;
    let (mut exchange, macs) = (Exchange::new(), Vec::from_iter((0..16).map(|n| [2, 0, 0, 0, 9, n])));
    let mut roster = exchange.directory.roster();
    roster.members[NEIGHBOUR].macs = macs.iter().copied().map(ixward_directory::Mac).collect();
    exchange.directory = draft(roster, None);
    let host = exchange.boot_with(Setup { memory: MEMORY, member_memory: MEMORY, ..exchange.setup() });
    let (mut neighbour, rules) = (exchange.session(&host, NEIGHBOUR).await, dropping([53]));
    exchange.session(&host, VICTIM).await.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    let before = host.enclave().load().memory;
    for mac in macs {
        let request = Verifier::new(Some(mac), neighbour.instance(), &rules).request();
        neighbour.report(&request).await.unwrap();
    }
    assert!((MEMORY / 3..=MEMORY / 2).contains(&(host.enclave().load().memory - before)));
}
