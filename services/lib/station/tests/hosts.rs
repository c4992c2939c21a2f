//! Hosts that hand each other their frames.

#![cfg(test)]

use std::net::IpAddr;
use std::time::{Duration, Instant};

use ixward_station::{Hop, Host, Interface, Sorted};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const PORT: u16 = 4000;

fn addresses(number: u8) -> [IpAddr; 2] {
    [[192, 0, 2, number].into(), [0x2001, 0xdb8, 0, 0, 0, 0, 0, number.into()].into()]
}

fn host(number: u8, mac: u8, is_trunk: bool, now: Instant) -> Host {
    let addresses = addresses(number).map(Into::into).to_vec();
    Host::new(Interface { mac: [2, 0, 0, 0, 0, mac], addresses, mtu: 1500, is_trunk, udp_port: Some(PORT) }, now)
}

fn frames(host: &mut Host) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    host.drain(|frame| frames.push(frame.to_vec()));
    frames
}

fn send(host: &mut Host, to: IpAddr, payload: &[u8]) {
    let flow = host.interface().flow((to, PORT).into(), to).unwrap();
    host.send_datagram(&flow, 1, payload);
}

/// Lets them talk until both are silent, and gives each payload or packet that `b` got, with its VLAN.
fn talk(a: &mut Host, b: &mut Host) -> Vec<(Vec<u8>, Option<u16>)> {
    let mut got = Vec::new();
    loop {
        let (from_a, from_b) = (frames(a), frames(b));
        if from_a.is_empty() && from_b.is_empty() {
            return got;
        }
        from_b.iter().for_each(|frame| assert_eq!(a.sort(frame), Sorted::Handled));
        got.extend(from_a.iter().filter_map(|frame| match b.sort(frame) {
            Sorted::Datagram(payload) => Some((frame[payload].to_vec(), None)),
            Sorted::Packet(packet, vlan) => Some((frame[packet.ip].to_vec(), vlan)),
            Sorted::Handled => None,
        }));
    }
}

#[test]
fn datagrams_wait_in_order_for_their_next_hop_and_fit_the_mtu() {
    for (to, longest) in addresses(2).into_iter().zip([1472, 1452]) {
        let now = Instant::now();
        let (mut a, mut b) = (host(1, 1, false, now), host(2, 2, false, now));
        let payloads = [vec![], vec![1], vec![2; longest], vec![3; longest + 1]];
        payloads.iter().for_each(|payload| send(&mut a, to, payload));
        assert!(talk(&mut a, &mut b).iter().map(|got| &got.0).eq(&payloads[..3]));
        assert_eq!((a.counts().too_long, a.counts().received), (1, 1));

        // The one that was asked has learned the asker.
        send(&mut b, a.interface().source_for(to).unwrap(), b"back");
        assert!(matches!(a.sort(&frames(&mut b)[0]), Sorted::Datagram(_)));
    }
}

#[test]
fn each_vlan_has_its_own_neighbours_and_only_a_trunk_hears_tags() {
    let mut packet = vec![0x45, 0, 0, 20, 0, 0, 0, 0, 64, 253, 0, 0];
    packet.extend([10; 8]);
    for address in addresses(2) {
        let now = Instant::now();
        let mut a = host(1, 1, true, now);
        for (vlan, mac) in [(None, 2), (Some(7), 3), (Some(8), 4)] {
            a.send_packet(Hop { address, vlan }, &packet);
            assert_eq!(talk(&mut a, &mut host(2, mac, true, now)), [(packet.clone(), vlan)]);
        }
        for vlan in [Some(7), Some(9)] {
            let mut untagged = host(2, 3, false, now);
            a.send_packet(Hop { address, vlan }, &packet);
            assert_eq!((talk(&mut a, &mut untagged), untagged.counts().ignored), (vec![], 1));
        }
    }
}

#[test]
fn a_changed_mac_is_learned_from_an_announcement_or_by_asking_again() {
    for to in addresses(2) {
        let start = Instant::now();
        let mut a = host(1, 1, false, start);
        send(&mut a, to, b"first");
        assert_eq!(talk(&mut a, &mut host(2, 2, false, start)).len(), 1);

        let mut announcer = host(2, 3, false, start);
        announcer.announce();
        talk(&mut a, &mut announcer);
        send(&mut a, to, b"second");
        assert_eq!(talk(&mut a, &mut announcer).len(), 1);

        // The first question goes to the old MAC, and the second to everyone.
        let mut silent = host(2, 4, false, start);
        let arrived = [29, 30, 31].map(|seconds| {
            a.advance(start + Duration::from_secs(seconds));
            talk(&mut a, &mut silent);
            send(&mut a, to, b"third");
            talk(&mut a, &mut silent).len()
        });
        assert_eq!(arrived, [0, 0, 1]);
    }
}

#[test]
fn a_neighbour_is_kept_fresh_without_a_broadcast_until_it_is_idle() {
    let start = Instant::now();
    let (mut a, mut b) = (host(1, 1, false, start), host(2, 2, false, start));
    send(&mut a, addresses(2)[1], b"once");
    talk(&mut a, &mut b);
    let mut questions = 0;
    for seconds in 0..2000 {
        a.advance(start + Duration::from_secs(seconds));
        for question in frames(&mut a) {
            assert_eq!(question[..6], b.interface().mac);
            b.sort(&question);
            questions += 1;
        }
        talk(&mut a, &mut b);
    }
    assert_eq!(questions, 600 / 30);
}

#[test]
fn silent_neighbours_take_bounded_room_and_leave_the_others_theirs() {
    let start = Instant::now();
    let (mut a, mut b) = (host(1, 1, false, start), host(2, 2, false, start));
    (0..10_000).for_each(|_| send(&mut a, addresses(9)[0], b"lost"));
    assert_eq!((frames(&mut a).len(), a.counts().unresolved), (1, 10_000 - 4096));
    send(&mut a, addresses(2)[0], b"kept");
    assert_eq!(talk(&mut a, &mut b).len(), 1);

    (0..50_000u16).for_each(|scanned| send(&mut a, [0x2001, 0xdb8, 1, 0, 0, 0, 0, scanned].into(), b"lost"));
    assert_eq!(frames(&mut a).len(), 1023);
    send(&mut a, addresses(2)[0], b"kept");
    assert_eq!(talk(&mut a, &mut b).len(), 1);

    (1..=3).for_each(|seconds| a.advance(start + Duration::from_secs(seconds)));
    assert_eq!((frames(&mut a).len(), a.counts().unresolved), (2 * 1024, 60_000));
    send(&mut a, addresses(2)[1], b"kept");
    assert_eq!(talk(&mut a, &mut b).len(), 1);
}

#[test]
fn a_scan_shuts_out_no_host_that_asks_is_idle_or_is_new() {
    let start = Instant::now();
    let [mut a, mut idle, mut asker, mut new] = [1, 2, 3, 4].map(|number| host(number, number, false, start));
    let mut unused = (0..).map(|number| IpAddr::from([0x2001, 0xdb8, 1, 0, 0, 0, 0, number]));
    let mut scan = |a: &mut Host, count| {
        unused.by_ref().take(count).for_each(|address| send(a, address, b"lost"));
        frames(a).len()
    };
    send(&mut a, addresses(2)[1], b"once");
    talk(&mut a, &mut idle);
    let later = start + Duration::from_secs(3600);
    a.advance(later);
    assert_eq!(scan(&mut a, 2000), 1024);

    send(&mut a, addresses(2)[1], b"kept");
    assert_eq!(talk(&mut a, &mut idle).len(), 1);
    send(&mut asker, addresses(1)[1], b"request");
    assert_eq!(talk(&mut asker, &mut a).len(), 1);
    send(&mut a, addresses(3)[1], b"reply");
    assert_eq!(talk(&mut a, &mut asker).len(), 1);

    a.advance(later + Duration::from_millis(300));
    talk(&mut a, &mut idle);
    assert_eq!(scan(&mut a, 1000), 1000);
    send(&mut a, addresses(4)[1], b"first");
    assert_eq!(talk(&mut a, &mut new).len(), 1);
    assert_eq!(scan(&mut a, 1000), 24);
    (1..=4).for_each(|seconds| a.advance(later + Duration::from_secs(seconds)));
    assert_eq!(a.counts().unresolved, 4000);
}

#[test]
fn no_damaged_frame_panics_or_yields_bytes_outside_it() {
    let (now, rng) = (Instant::now(), &mut StdRng::seed_from_u64(1));
    let (mut a, mut b) = (host(1, 1, true, now), host(2, 2, true, now));
    let mut samples = Vec::new();
    for address in addresses(2) {
        a.announce();
        send(&mut a, address, b"payload");
        a.send_packet(Hop { address, vlan: Some(7) }, &[0x45; 69]);
        for _ in 0..2 {
            samples.extend(frames(&mut a).into_iter().inspect(|frame| _ = b.sort(frame)));
            samples.extend(frames(&mut b).into_iter().inspect(|frame| _ = a.sort(frame)));
        }
    }
    let mut taken = 0;
    for _ in 0..200_000 {
        let mut frame = samples[rng.random_range(0..samples.len())].clone();
        for _ in 0..rng.random_range(0..4) {
            let place = rng.random_range(0..frame.len());
            frame[place] = rng.random();
        }
        frame.truncate(rng.random_range(0..200));
        for host in [&mut a, &mut b] {
            match host.sort(&frame) {
                Sorted::Datagram(range) => taken += usize::from(&frame[range] == b"payload"),
                Sorted::Packet(packet, _) => assert!(packet.ip.end <= frame.len()),
                Sorted::Handled => host.drain(|_| ()),
            }
        }
    }
    assert!(taken > 1000 && b.counts().malformed > 1000);
}
