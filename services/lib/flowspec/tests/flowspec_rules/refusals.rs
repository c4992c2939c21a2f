//! Actions, and all that is refused.

use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_flowspec::{Rate, merge};
use ixward_rules::Action;

use crate::wire::*;

const BYTES_9600: &str = "8006 fbf4 46160000";
const PACKETS_1000: &str = "800c 0000 447a0000";
const CONTINUE: &str = "8007 0000 00000001";

#[test]
fn each_action_has_its_meaning() {
    for (communities, action, limit) in [
        ("", Action::Pass, None),
        ("0002 fbf4 00000001 8007 0000 00000000", Action::Pass, None),
        ("8006 0000 7f800000", Action::Pass, None),
        (DISCARD, Action::Drop, None),
        ("800c 0000 00000000", Action::Drop, None),
        ("8006 0000 c2c80000", Action::Drop, None),
        (&format!("{DISCARD} {CONTINUE} {PACKETS_1000}"), Action::Drop, None),
        (BYTES_9600, Action::Pass, Some(Rate::Bytes(9600.0))),
        (PACKETS_1000, Action::Pass, Some(Rate::Packets(1000.0))),
        (&format!("8006 0000 447a0000 {BYTES_9600}"), Action::Pass, Some(Rate::Bytes(1000.0))),
    ] {
        let wanted = outcome(Ipv4, &hex(TO_V4), communities).expect(communities);
        assert_eq!((wanted.rules[0].action, wanted.limit), (action, limit), "{communities}");
    }
}

#[test]
fn to_accept_and_go_on_shields_nothing() {
    let mut table = table("router");
    receive(&mut table, &announcement(Ipv4, &hex(TO_V4), CONTINUE));
    assert_eq!(merge(&[table], |_| true), Default::default());
}

#[test]
fn an_action_that_the_filter_lacks_is_refused() {
    for (communities, reason) in [
        ("8008 fbf4 00000001", "redirects"),
        ("8108 c0000201 0001", "redirects"),
        ("8208 0000fbf4 0001", "redirects"),
        ("0800 0000 00000000", "redirects"),
        ("010c c0000201 0000", "redirects"),
        ("000d 20010db8000000000000000000000001 0001", "redirects"),
        (&format!("{DISCARD} 8009 0000 0000000a"), "sets the DSCP"),
        (&format!("{DISCARD} 8007 0000 00000002"), "samples"),
        (&format!("{DISCARD} 0702 0000fbf4 4001"), "interfaces"),
        ("80ff 0000 00000000", "0x80ff is unknown"),
        ("8006 0000 7fc00000", "not a number"),
        (&format!("{BYTES_9600} {CONTINUE}"), "terminal-action"),
        (&format!("{BYTES_9600} {PACKETS_1000}"), "both bytes and packets"),
    ] {
        let refused = outcome(Ipv4, &hex(TO_V4), communities).expect_err(communities);
        assert!(refused.name == "destination 192.0.2.0/24" && refused.reason.contains(reason), "{refused:?}");
    }
}

#[test]
fn conditions_that_the_filter_lacks_are_refused() {
    // Each value of the flags that has an even number of them set.
    let even = (0..=255u8).filter(|flags| flags.count_ones() % 2 == 0);
    let parity: String = even.map(|flags| format!("01{flags:02x} 42{:02x}", !flags)).collect();
    for (family, flow, reason) in [
        (Ipv4, "02 08 0a".into(), "no destination"),
        (Ipv4, format!("{TO_V4} 0c8005"), "don't-fragment"),
        (Ipv4, format!("{TO_V4} 0c8008"), "last fragment"),
        (Ipv4, format!("{TO_V4} 09910100"), "reserved bits"),
        (Ipv4, format!("{TO_V4} 09{parity} 8000"), "needs 128 rules"),
        (Ipv4, format!("{TO_V4} 038101 058150"), "no packet can"),
        (Ipv4, format!("{TO_V4} 068135 0c8002"), "no packet can"),
        (Ipv6, format!("{TO_V6} 03812c"), "no packet can"),
        (Ipv6, format!("{TO_V6} 0da100000006"), "flow label"),
        (Ipv6, format!("{TO_V6} 026840123456789a"), "source has an offset"),
        (Ipv4, String::new(), "no component"),
        (Ipv4, format!("{TO_V4} 0d8106"), "type 13 is unknown"),
        (Ipv4, format!("{TO_V4} 058150 038106"), "protocol is repeated or out of order"),
        (Ipv4, format!("{TO_V4} {TO_V4}"), "destination is repeated"),
        (Ipv4, format!("{TO_V4} 030106"), "protocol is cut short"),
        (Ipv4, format!("{TO_V4} 0b910001"), "dscp has too wide a value"),
        (Ipv4, "01 21 c000020100".into(), "longer than an address"),
        (Ipv6, "01 20 20".into(), "offset that is not less"),
    ] {
        let refused = outcome(family, &hex(&flow), DISCARD).expect_err(&flow);
        assert!(refused.reason.contains(reason), "{refused:?}");
    }
}

#[test]
fn only_an_authorised_destination_is_filtered() {
    let mut table = table("router");
    for flow in ["01 20 c0000201", TO_V4, "01 17 c00002", "01 18 c63364"] {
        receive(&mut table, &announcement(Ipv4, &hex(flow), DISCARD));
    }
    let own: ipnet::IpNet = "192.0.2.0/24".parse().expect("a prefix");
    let (wanted, refused) = merge(&[table], |prefix| own.contains(prefix));
    assert_eq!(wanted.iter().map(|flow| flow.destination.prefix_len()).collect::<Vec<_>>(), [32, 24]);
    assert!(refused.len() == 2 && refused.iter().all(|flow| flow.reason.contains("authorises")), "{refused:?}");
}
