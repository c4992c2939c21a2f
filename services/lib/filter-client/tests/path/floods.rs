//! An honest operator.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{fs::File, sync::Arc, thread};

use ixward_packet::capture::{Frame, Reader};
use ixward_rules::{Action, Fragments, Rule, RuleSet};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{exchange::*, traffic::*};

/// Every capture, as the neighbour would send it. What a snap length cut off is zeros.
fn captured() -> Option<Vec<Vec<u8>>> {
    let mut frames = Vec::new();
    for entry in ixward_lab::shared_data("ddos")?.read_dir().unwrap() {
        let (mut reader, mut frame) =
            (Reader::new(File::open(entry.unwrap().path()).unwrap()).unwrap(), Frame::default());
        while reader.read(&mut frame).unwrap() {
            let mut bytes = [&FILTER_MAC[..], &mac(NEIGHBOUR), &frame.bytes[12..]].concat();
            bytes.resize(frame.length as usize, 0);
            frames.push(bytes);
        }
    }
    Some(frames)
}

#[tokio::test]
async fn captured_floods_are_judged_as_by_a_linear_scan_and_both_audits_verify() {
    let Some(frames) = captured() else { return };
    let later = Fragments { none: false, first: false, later: true };
    let rules = RuleSet::new(vec![
        from_port(53),
        from_port(4500),
        Rule { fragment: Some(later), action: Action::Drop, ..Rule::default() },
        Rule { protocol: Some(6.into()), source: Some(net("0.0.0.0/1")), action: Action::Pass, ..Rule::default() },
        Rule { protocol: Some(6.into()), action: Action::Drop, ..Rule::default() },
    ])
    .unwrap();
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let (mut victim, mut neighbour) = (exchange.session(&host, VICTIM).await, exchange.session(&host, NEIGHBOUR).await);
    assert!(victim.attested().simulated);
    victim.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    let mut received = Verifier::new(None, victim.instance(), &rules);
    let mut sent = Verifier::new(Some(mac(NEIGHBOUR)), neighbour.instance(), &rules);
    received.round(&mut victim).await;
    sent.round(&mut neighbour).await;

    let verdicts = host.judge(&frames);
    let (mut hits, mut bytes) = (vec![0; 6], 0);
    for (frame, verdict) in frames.iter().zip(&verdicts) {
        let header = ixward_packet::parse(frame).ok().map(|packet| packet.header);
        let rule = header.filter(|it| protected().contains(&it.destination_address())).map(|it| rules.first_match(&it));
        assert_eq!(*verdict, matches!(rule, Some(None | Some(3))).then_some(mac(VICTIM)));
        if let Some(rule) = rule {
            hits[rule.unwrap_or(5) as usize] += 1;
            bytes += frame.len() as u64;
        }
    }
    assert!(hits[..5].iter().all(|&hits| hits > 100), "{hits:?}");
    let passed = passed(&frames, &verdicts);
    sent.see(&frames);
    received.see(passed.iter().copied());
    assert_eq!(verified_packets(received.round(&mut victim).await), passed.len());
    assert_eq!(verified_packets(sent.round(&mut neighbour).await) as u64, hits.iter().sum::<u64>());
    let counts = victim.counts(protected()).await.unwrap();
    assert_eq!(Vec::from_iter(counts.matched.iter().chain([&counts.unmatched]).map(|it| it.packets)), hits);
    assert_eq!(sent.report().totals, None);
    let load = host.enclave().load().slices;
    assert_eq!((load[0].prefix, load[0].rules, load[0].bytes), (protected(), 5, bytes));
}

#[tokio::test]
async fn a_burst_may_mix_slices_strays_and_damage() {
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let (mut victim, mut other) = (exchange.session(&host, VICTIM).await, exchange.session(&host, OTHER).await);
    victim.apply(protected(), mac(VICTIM), &dropping([53]), SAMPLING).await.unwrap();
    victim.apply(net("2001:db8:1::/48"), mac(VICTIM), &dropping([123]), SAMPLING).await.unwrap();
    other.apply(net("10.30.0.1/32"), mac(OTHER), &dropping([19]), SAMPLING).await.unwrap();
    let slices = [
        ("10.10.10.0", Some((53, VICTIM))),
        ("10.10.10.255", Some((53, VICTIM))),
        ("2001:db8:1::1", Some((123, VICTIM))),
        ("10.30.0.1", Some((19, OTHER))),
        ("10.10.9.255", None),
        ("10.10.11.0", None),
        ("10.30.0.2", None),
        ("::10.10.10.1", None),
    ];
    let mut rng = StdRng::seed_from_u64(1);
    let (mut frames, mut expected, mut misrouted, mut malformed) = (Vec::new(), Vec::new(), 0, 0);
    for number in 0..5000 {
        let ((destination, slice), port) = (slices[rng.random_range(0..8)], [19, 53, 123][rng.random_range(0..3)]);
        let mut frame = udp(destination, port, number);
        let cut = rng.random_bool(0.1);
        frame.truncate(if cut { rng.random_range(0..frame.len()) } else { frame.len() });
        malformed += u64::from(cut);
        misrouted += u64::from(!cut && slice.is_none());
        expected.push(slice.filter(|&(dropped, _)| !cut && dropped != port).map(|(_, member)| mac(member)));
        frames.push(frame);
    }
    assert_eq!(host.judge(&frames), expected);
    let mut received = Verifier::new(None, victim.instance(), &dropping([53]));
    received.round(&mut victim).await;
    let totals = received.report().totals.unwrap();
    assert_eq!((totals.misrouted, totals.malformed), (misrouted, malformed));

    // What a rule drops changes no report's length.
    let length = received.last.as_ref().unwrap().0.len();
    host.judge(&vec![udp("10.10.10.1", 53, 0); 20_000]);
    received.round(&mut victim).await;
    assert_eq!(received.last.as_ref().unwrap().0.len(), length);

    victim.stop(protected()).await.unwrap();
    assert_eq!(host.judge(&[udp("10.10.10.1", 1, 0), udp("10.30.0.1", 1, 0)]), [None, Some(mac(OTHER))]);
}

#[tokio::test]
async fn rules_change_under_load_with_no_packet_lost_or_misjudged() {
    const VERSIONS: u32 = 60;
    // Version n drops the ports from 1 to n, so each packet shows which version judged it.
    let version = |n: u32| dropping(1..=n as u16);
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    let mut victim = exchange.session(&host, VICTIM).await;
    victim.apply(protected(), mac(VICTIM), &version(0), SAMPLING).await.unwrap();
    let mut verifier = Verifier::new(None, victim.instance(), &version(0));
    verifier.round(&mut victim).await;

    let frames: Arc<Vec<_>> = Arc::new((1..=64).map(|port| udp("10.10.10.10", port, 0)).collect());
    let in_force = Arc::new(AtomicU32::new(0));
    let start = |mut core: ixward_enclave::Core| {
        let (frames, in_force) = (frames.clone(), in_force.clone());
        thread::spawn(move || {
            let frames: Vec<_> = frames.iter().map(Vec::as_slice).collect();
            let mut versions = Vec::new();
            while versions.last() != Some(&VERSIONS) {
                let (mut verdicts, before) = ([None; 64], in_force.load(SeqCst));
                core.judge(&frames, &mut verdicts);
                let dropped = verdicts.iter().take_while(|verdict| verdict.is_none()).count();
                assert!(verdicts[dropped..].iter().all(|&verdict| verdict == Some(mac(VICTIM))));
                assert!((before..=in_force.load(SeqCst) + 1).contains(&(dropped as u32)));
                versions.push(dropped as u32);
                thread::yield_now();
            }
            versions
        })
    };
    let cores: Vec<_> = host.cores.drain(..).map(start).collect();
    for n in 1..=VERSIONS {
        verifier.expect_rules(&version(n));
        victim.apply(protected(), mac(VICTIM), &version(n), SAMPLING).await.unwrap();
        in_force.store(n, SeqCst);
        thread::yield_now();
    }
    let mut forwarded = 0;
    for dropped in cores.into_iter().flat_map(|core| core.join().unwrap()) {
        verifier.see(&frames[dropped as usize..]);
        forwarded += 64 - dropped as usize;
    }
    let mut reconnected = exchange.session(&host, VICTIM).await;
    assert_eq!(verified_packets(verifier.round(&mut reconnected).await), forwarded);
}

#[tokio::test]
async fn the_most_rules_that_members_bring_fit_one_message_and_the_quota() {
    let source = |n: u32| format!("{}/32", std::net::Ipv4Addr::from_bits(0xc633_6401 - n * 977)).parse().ok();
    let rules = RuleSet::new((0..150_000).map(|n| Rule { source: source(n), ..from_port(53) }).collect()).unwrap();
    let exchange = Exchange::new();
    let mut host = exchange.boot();
    exchange.session(&host, VICTIM).await.apply(protected(), mac(VICTIM), &rules, SAMPLING).await.unwrap();
    assert_eq!(host.judge(&[udp("10.10.10.1", 53, 0), udp("10.10.10.1", 54, 0)]), [None, Some(mac(VICTIM))]);
}
