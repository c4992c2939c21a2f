//! Each test runs again in a network namespace of its own, which holds one veth pair and nothing else.

use std::env;
use std::net::UdpSocket;
use std::process::Command;

use ixward_audit::{Faults, Traffic};

use super::*;
use crate::fixtures::*;

const INSIDE: &str = "IXWARD_TAP_TEST";
const SETUP: &str = "PATH=$PATH:/usr/sbin:/sbin
    echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
    ip link add member address 02:00:00:00:00:01 type veth peer name fabric address 02:00:00:00:00:02
    ip link set member up
    ip link set fabric up
    until ip link show member | grep -q 'state UP' && ip link show fabric | grep -q 'state UP'; do sleep 0.05; done
    exec \"$@\"";

fn in_namespace(test: fn()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut command = Command::new("unshare");
    command.args(["-rn", "timeout", "120", "sh", "-ec", SETUP, "sh"]).arg(env::current_exe().expect("a path"));
    command.args(["--exact", thread::current().name().expect("the test's name")]).env(INSIDE, "1");
    let output = command.output().expect("unshare is installed");
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

fn ip(arguments: &str) {
    assert!(Command::new("ip").args(arguments.split(' ')).status().expect("ip is installed").success());
}

fn tap(interface: &str, attachment: Attachment, port: Port) -> Tap {
    let tap = Tap::open(interface, attachment, port).expect("the interface is there");
    tap.watch(prefix(), &[FILTER], &keys());
    tap
}

fn send(interface: &str, frames: impl IntoIterator<Item = Vec<u8>>) {
    let socket = PacketSocket::new().expect("a socket");
    socket.bind(interface, false).expect("the interface is there");
    frames.into_iter().for_each(|frame| _ = socket.0.send(&frame).expect("the link is up"));
}

/// A veth hands a frame to its peer in a soft interrupt, which a busy kernel may put off.
fn snapshot_when(tap: &Tap, ready: impl Fn(&Snapshot) -> bool) -> Snapshot {
    let deadline = now() + Duration::from_secs(30);
    loop {
        let snapshot = tap.snapshot(prefix()).expect("a snapshot");
        if ready(&snapshot) {
            return snapshot;
        }
        assert!(now() < deadline, "{} packets, {:?}", snapshot.counters[0].packets(), snapshot.faults);
        thread::yield_now();
    }
}

fn packets() -> Vec<Vec<u8>> {
    (0..900).map(|number| packet(number, number as usize)).collect()
}

#[test]
fn a_victim_counts_what_arrives_and_names_who_bypasses() {
    in_namespace(|| {
        let tap = tap("member", Attachment::Direct, port(Role::Victim));
        send("member", [frame(FILTER, MEMBER, &[], &packet(1, 0))]);
        send("fabric", [frame(OTHER, MEMBER, &[], &packet(2, 0)), frame(FILTER, MEMBER, &[7], &packet(3, 0))]);
        send("fabric", packets().iter().map(|packet| frame(FILTER, MEMBER, &[], packet)));
        let snapshot = snapshot_when(&tap, |it| it.counters[0].packets() >= 900 && !it.bypass.is_empty());
        assert_counted(&snapshot.counters, Role::Victim, &packets());
        assert_eq!(snapshot.bypass, [(OTHER, Traffic { packets: 1, bytes: 60 })].into());
        assert_eq!(snapshot.faults, Faults::default());
        tap.forget(prefix());
        assert!(matches!(tap.snapshot(prefix()), Err(Error::NotWatched(_))));
    });
}

#[test]
fn a_frame_with_any_tag_but_the_ports_own_is_not_received() {
    in_namespace(|| {
        for (vlan, id) in [(None, 0), (Some(7), 7)] {
            let tap = tap("member", Attachment::Direct, Port { vlan, ..port(Role::Victim) });
            let own = if vlan.is_some() { vec![id] } else { Vec::new() };
            let retagged = [[0x88, 0xa8], [0x91, 0]].map(|protocol| {
                let mut frame = frame(FILTER, MEMBER, &[id], &packet(1, 0));
                frame[12..14].copy_from_slice(&protocol);
                frame
            });
            send("fabric", retagged);
            send("fabric", [frame(FILTER, MEMBER, &[&[0], &own[..]].concat(), &packet(2, 0))]);
            send("fabric", [frame(FILTER, MEMBER, &own, &packet(3, 0))]);
            let bypassed = |it: &Snapshot| it.bypass.values().map(|traffic| traffic.packets).sum::<u64>();
            let snapshot = snapshot_when(&tap, |it| it.counters[0].packets() + bypassed(it) == 4);
            assert_counted(&snapshot.counters, Role::Victim, &[packet(3, 0)]);
        }
    });
}

#[test]
fn a_snapshot_holds_all_that_a_neighbour_has_sent_and_no_reflection() {
    in_namespace(|| {
        let tap = tap("member", Attachment::Direct, port(Role::Neighbour));
        send("fabric", [frame(MEMBER, FILTER, &[], &packet(1, 0))]);
        // Together these go round the ring.
        let mut sent = Vec::new();
        for _ in 0..80 {
            send("member", packets().iter().map(|packet| frame(MEMBER, FILTER, &[], packet)));
            sent.extend(packets());
            assert_eq!(tap.snapshot(prefix()).expect("a snapshot").counters[0].packets(), sent.len() as u64);
        }
        assert_counted(&tap.snapshot(prefix()).expect("a snapshot").counters, Role::Neighbour, &sent);
    });
}

#[test]
fn the_speed_and_the_neighbours_addresses_come_from_the_kernel_and_from_arp() {
    in_namespace(|| {
        assert_eq!(speed("member").expect("a veth has a speed"), 10_000_000_000);
        assert!(matches!(speed("lo"), Err(Error::NoSpeed(_))));
        ip("neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev member");
        let tap = tap("member", Attachment::Direct, port(Role::Victim));
        let request = [&[0xff; 6][..], &OTHER, &[8, 6, 0, 1, 8, 0, 6, 4, 0, 1], &OTHER, &[192, 0, 2, 3], &[0; 28]];
        send("fabric", [request.concat()]);
        snapshot_when(&tap, |_| tap.address_of(&OTHER).is_some());
        assert_eq!([FILTER, OTHER].map(|mac| tap.address_of(&mac)), [2, 3].map(|it| Some([192, 0, 2, it].into())));
    });
}

#[test]
fn a_mirror_counts_tagged_frames_for_another_mac() {
    in_namespace(|| {
        let port = Port { mac: OTHER, vlan: Some(7), ..port(Role::Neighbour) };
        assert!(matches!(Tap::open("member", Attachment::Direct, port), Err(Error::WrongInterface(_))));
        assert!(matches!(Tap::open("absent", Attachment::Mirror, port), Err(Error::Open { .. })));
        let tap = tap("member", Attachment::Mirror, port);
        send("fabric", packets().iter().map(|packet| frame(OTHER, FILTER, &[7], packet)));
        let snapshot = snapshot_when(&tap, |it| it.counters[0].packets() >= 900);
        assert_counted(&snapshot.counters, Role::Neighbour, &packets());
    });
}

#[test]
fn every_frame_is_counted_or_known_to_be_missed() {
    in_namespace(|| {
        let tap = tap("member", Attachment::Direct, port(Role::Victim));
        let stalled = tap.state.lock();
        send("fabric", (0..40_000).map(|number| frame(FILTER, MEMBER, &[], &packet(number, 1400))));
        drop(stalled);
        let snapshot = snapshot_when(&tap, |it| it.counters[0].packets() + it.faults.missed == 40_000);
        assert!(snapshot.faults.missed > 10_000, "{:?}", snapshot.faults);
    });
}

#[test]
fn a_link_that_was_down_is_a_fault_and_counting_resumes() {
    in_namespace(|| {
        let tap = tap("member", Attachment::Direct, port(Role::Victim));
        ip("link set member down");
        ip("link set member up");
        assert!(tap.snapshot(prefix()).expect("a snapshot").faults.interruptions > 0);
        snapshot_when(&tap, |snapshot| {
            let socket = PacketSocket::new().expect("a socket");
            socket.bind("fabric", false).expect("the interface is there");
            // Sending fails until the carrier is back.
            _ = socket.0.send(&frame(FILTER, MEMBER, &[], &packet(1, 0)));
            snapshot.counters[0].packets() > 0
        });
    });
}

#[test]
fn packets_that_the_interface_will_still_change_are_noticed() {
    in_namespace(|| {
        ip("address add 203.0.113.1/24 dev member");
        ip("neighbour add 203.0.113.9 lladdr 02:00:00:00:00:02 dev member");
        let tap = tap("member", Attachment::Direct, port(Role::Neighbour));
        let socket = UdpSocket::bind("203.0.113.1:0").expect("the address is there");
        socket.send_to(b"a veth leaves the checksum for later", "203.0.113.9:9").expect("the link is up");
        let snapshot = snapshot_when(&tap, |it| it.faults.offloaded > 0);
        assert_eq!((snapshot.faults.offloaded, snapshot.counters[0].packets()), (1, 0));
    });
}
