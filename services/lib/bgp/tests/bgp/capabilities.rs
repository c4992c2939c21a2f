//! Roles, graceful restart, extended next hops and ADD-PATH in the OPEN.

use std::time::{Duration, Instant};

use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_bgp::{Event, Families, Negotiated, PeerRestart, Restart, Role, Session, Settings};

use crate::session::{CAPABILITIES, Peer, SETTINGS, open};
use crate::wire::hex;

const SERVER: Settings = Settings { role: Some(Role::RouteServer), ..SETTINGS };
const STRICT: Settings = Settings { requires_role: true, ..SERVER };
const CLIENT: Settings = Settings { role: Some(Role::Client), ..SETTINGS };
const GRACEFUL: Settings = Settings { restart: Some(Restart { time: 120, is_restarting: true }), ..SETTINGS };

fn offer(more: &str) -> Vec<u8> {
    open(&format!("{CAPABILITIES} {more}"))
}

#[track_caller]
fn agreed(settings: Settings, more: &str) -> Negotiated {
    let events = Peer::to(settings).send(&offer(more)).expect("an acceptable OPEN");
    let [Event::Opened(negotiated)] = events[..] else { panic!("{events:?}") };
    negotiated
}

#[test]
fn our_role_and_restart_are_offered() {
    let running = Settings { restart: Some(Restart { time: 4095, is_restarting: false }), ..SETTINGS };
    for (settings, last) in [
        (SERVER, "0901 01"),
        (CLIENT, "0901 02"),
        (GRACEFUL, "400a 8078 00010180 00020180"),
        (running, "400a 0fff 00010180 00020180"),
    ] {
        assert!(Session::new(settings, Instant::now()).output().ends_with(&hex(last)), "{last}");
    }
}

#[test]
fn a_stated_role_must_be_our_counterpart() {
    for (settings, more) in
        [(SERVER, ""), (STRICT, "090102"), (SERVER, "090102 090102"), (CLIENT, "090101"), (SETTINGS, "090104")]
    {
        agreed(settings, more);
    }
    for (settings, more, notification, text) in [
        (SERVER, "090104", "020b", "role is peer, but it must be rs-client"),
        (SERVER, "090102 090103", "020b", "role is customer"),
        (SERVER, "0901c8", "020b", "role is unassigned"),
        (CLIENT, "090102", "020b", "role is rs-client, but it must be rs"),
        (STRICT, "", "020b", "states no role"),
        (SERVER, "0900", "0200", "not 1 byte long"),
    ] {
        Peer::to(settings).assert_refuses(&offer(more), notification, text);
    }
}

#[test]
fn a_peers_restart_counts_for_the_families_that_it_lists() {
    let restart = |families, preserved| Some(PeerRestart { time: Duration::from_secs(120), families, preserved });
    for (more, due) in [
        ("", None),
        ("4002 4078", restart(Families::NONE, Families::NONE)),
        ("400a 8078 00010180 00020100", restart(Families::BOTH, Ipv4.into())),
        ("400a 0078 00194680 00020180", restart(Ipv6.into(), Ipv6.into())),
        ("4006 0001 00010180 4002 0078", restart(Families::NONE, Families::NONE)),
    ] {
        assert_eq!((agreed(GRACEFUL, more).restart, agreed(SETTINGS, more).restart), (due, None), "{more}");
    }
}

#[test]
fn ipv6_next_hops_go_only_to_a_peer_that_offers_to_take_them() {
    let offers = ["", "0506 000100800002", "0506 000100010002", "050c 001900460002 000100010002"];
    assert_eq!(offers.map(|more| agreed(SETTINGS, more).outbound.extended_next_hop), [false, false, true, true]);
}

#[test]
fn add_path_can_be_required_in_both_directions() {
    let settings = Settings { requires_add_path: true, ..SETTINGS };
    agreed(settings, "4508 00010103 00020103");
    Peer::to(settings).assert_refuses(&offer(""), "0207 4508 00010103 00020103", "for ipv4,ipv6 paths would be hidden");
    Peer::to(settings).assert_refuses(&offer("4508 00010103 00020102"), "0207 4504 00020103", "for ipv6 paths");
}
