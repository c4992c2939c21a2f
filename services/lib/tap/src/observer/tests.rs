use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::fixtures::*;

fn observe(port: Port, prefixes: &[IpNet], frames: &[Vec<u8>]) -> Snapshot {
    let mut observer = Observer::new(port);
    prefixes.iter().for_each(|prefix| observer.watch(*prefix, &[FILTER], &keys()));
    for (index, bytes) in frames.iter().enumerate() {
        let time = Duration::from_millis(index as u64);
        observer.observe(&Frame { bytes, time, stripped_tag: None, offloaded: false });
    }
    observer.snapshot(prefixes[0], Duration::ZERO..Duration::ZERO).expect("it is watched")
}

#[test]
fn only_what_the_router_would_take_counts_as_passed() {
    let frames = [
        frame(FILTER, MEMBER, &[7], &packet(1, 0)),
        frame(FILTER, MEMBER, &[0, 7], &packet(2, 0)),
        frame(FILTER, MEMBER, &[], &packet(3, 0)),
        frame(FILTER, MEMBER, &[8], &packet(4, 0)),
        frame(FILTER, MEMBER, &[7, 7], &packet(5, 0)),
        frame(FILTER, OTHER, &[7], &packet(6, 0)),
        frame(FILTER, [0xff; 6], &[7], &packet(7, 0)),
        frame(OTHER, MEMBER, &[7], &packet(8, 100)),
    ];
    let snapshot = observe(Port { vlan: Some(7), ..port(Role::Victim) }, &[prefix()], &frames);
    assert_counted(&snapshot.counters, Role::Victim, &[packet(1, 0)]);
    let bypass = [(FILTER, Traffic { packets: 2, bytes: 120 }), (OTHER, Traffic { packets: 1, bytes: 146 })];
    assert_eq!(snapshot.bypass, bypass.into());
}

#[test]
fn a_neighbours_own_priority_tag_counts_as_sent() {
    let frames = [frame(MEMBER, FILTER, &[0], &packet(1, 0))];
    assert_counted(&observe(port(Role::Neighbour), &[prefix()], &frames).counters, Role::Neighbour, &[packet(1, 0)]);
}

#[test]
fn a_packet_counts_for_every_prefix_that_contains_it() {
    let [outer, inner, six] =
        ["203.0.0.0/16", "203.0.113.8/30", "2001:db8::/32"].map(|it| it.parse().expect("a prefix"));
    let ipv6 = [&[0x60, 0, 0, 0, 0, 8, 17, 64][..], &[1; 16], &[0x20, 1, 0xd, 0xb8], &[1; 12], &[0; 8]].concat();
    let frames = [packet(1, 0), ipv6.clone()].map(|packet| frame(MEMBER, FILTER, &[], &packet));
    for (prefixes, packets) in [
        ([outer, inner, six], vec![packet(1, 0)]),
        ([inner, outer, six], vec![packet(1, 0)]),
        ([six, outer, inner], vec![ipv6]),
    ] {
        assert_counted(&observe(port(Role::Neighbour), &prefixes, &frames).counters, Role::Neighbour, &packets);
    }
}

#[test]
fn a_survey_counts_what_goes_to_each_prefixs_own_instances() {
    let [outer, elsewhere] = ["203.0.0.0/16", "198.51.100.0/24"].map(|it| it.parse().expect("a prefix"));
    let mut observer = Observer::new(port(Role::Neighbour));
    [(prefix(), FILTER), (outer, OTHER), (elsewhere, FILTER)].iter().for_each(|it| observer.survey.add(it.0, it.1));
    for to in [FILTER, FILTER, OTHER, [2; 6]] {
        let bytes = &frame(MEMBER, to, &[], &packet(1, 0));
        observer.observe(&Frame { bytes, time: Duration::ZERO, stripped_tag: None, offloaded: false });
    }
    let counted = [(prefix(), (FILTER, 2)), (outer, (OTHER, 1)), (elsewhere, (FILTER, 0))];
    assert_eq!(observer.survey.into_packets(), counted.map(|(prefix, count)| (prefix, [count].into())).into());
}

#[test]
fn a_malformed_packet_counts_only_against_the_filter() {
    let mut overlapping = packet(1, 40);
    (overlapping[7], overlapping[9]) = (1, 6);
    let frames = [frame(FILTER, MEMBER, &[], &overlapping), frame(MEMBER, FILTER, &[], &overlapping)];
    assert_counted(&observe(port(Role::Victim), &[prefix()], &frames).counters, Role::Victim, &[overlapping]);
    assert_counted(&observe(port(Role::Neighbour), &[prefix()], &frames).counters, Role::Neighbour, &[]);
}

#[test]
fn a_port_is_full_at_nine_tenths_of_its_speed() {
    // 1,000 bytes on the wire in each millisecond.
    let frames = vec![frame(OTHER, MEMBER, &[], &packet(1, 934)); 30];
    let full = |bits_per_second| observe(Port { bits_per_second, ..port(Role::Victim) }, &[prefix()], &frames);
    assert_eq!([8_800_000, 9_000_000].map(|speed| full(speed).faults.port_full.as_millis()), [30, 0]);
}

#[test]
fn many_missed_frames_may_hide_a_full_port_and_a_few_do_not() {
    let full = |missed| {
        let mut observer = Observer::new(Port { bits_per_second: 10_000_000_000, ..port(Role::Victim) });
        observer.miss(missed, Duration::from_secs(10));
        assert_eq!(observer.faults.missed, missed);
        observer.faults.port_full.as_millis()
    };
    assert_eq!([500, 1000, 118_800_000].map(full), [0, 10, 10_000]);
}

#[test]
fn forged_sources_do_not_grow_the_bypass_list() {
    let source = |number: u16| [2, 1, 0, 0, (number >> 8) as u8, number as u8];
    let frames: Vec<_> = (0..5000).map(|number| frame(source(number), MEMBER, &[], &packet(1, 0))).collect();
    let bypass = observe(port(Role::Victim), &[prefix()], &frames).bypass;
    assert_eq!((bypass.len(), bypass[&OTHER_PEERS].packets), (4097, 904));
}

#[test]
fn damaged_frames_count_at_most_once() {
    let mut rng = StdRng::seed_from_u64(1);
    let damage = |_| {
        let mut frame = frame(FILTER, MEMBER, &[0; 6][rng.random_range(0..=12).min(6)..], &packet(1, 20));
        frame[rng.random_range(0..60)] = rng.random();
        frame.truncate(rng.random_range(0..200));
        frame
    };
    let snapshot = observe(port(Role::Victim), &[prefix()], &(0..20_000).map(damage).collect::<Vec<_>>());
    let counted = snapshot.counters[0].packets() + snapshot.bypass.values().map(|it| it.packets).sum::<u64>();
    assert!((5_000..20_000).contains(&counted), "{counted}");
}
