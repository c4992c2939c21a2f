//! A replay with its import filters on.

use std::collections::BTreeMap;
use std::path::Path;

use ixward_lab::shared_data;

use crate::build::*;
use crate::recorded::{NAMEX, assert_same};
use crate::{Outcome, Scratch, oracle};

fn replay(file: &Path) -> Outcome {
    let scratch = Scratch::new();
    scratch.run(&mut scratch.command(file, "196959"))
}

/// The summary's count for each reason.
fn refusals(outcome: &Outcome) -> BTreeMap<&str, usize> {
    let rows = outcome.stdout.lines().filter(|line| line.starts_with("    ")).map(str::split_whitespace);
    rows.map(|mut row| (row.next().unwrap(), row.next().unwrap().parse().unwrap())).collect()
}

#[test]
fn namex_loses_exactly_the_routes_that_a_route_server_refuses() {
    let Some(file) = shared_data(NAMEX) else { return };
    let mut exchange = oracle::Exchange::read(&file);
    let refused = exchange.filter();
    assert!(!refused.is_empty() && exchange.routes() > 3000, "{refused:?}");
    let outcome = replay(&file);
    assert_eq!(refusals(&outcome), refused);
    assert!(outcome.stderr.contains("no IRR or RPKI data"), "{}", outcome.stderr);
    assert_same(&outcome.whole(), &exchange.due(196959), &file);
}

/// An UPDATE with the route in MP_REACH_NLRI.
fn via(peer: Peer, destination: &str, next_hop: &str) -> Vec<u8> {
    let (family, next_hop) = (if destination.contains(':') { 2 } else { 1 }, octets(next_hop));
    let reach = [&[0, family, 1, next_hop.len() as u8][..], &next_hop, &[0], &prefix(destination)].concat();
    message(peer, MESSAGE_AS4, UPDATE, &update(&[], &[path(&[peer.1]), attribute(0x80, 14, &reach)].concat(), &[]))
}

#[test]
fn a_port_is_known_by_both_of_its_addresses() {
    let (one_session, ipv4, ipv6) = (("192.0.2.1", 100), ("192.0.2.2", 200), ("2001:db8::2", 200));
    let file = [
        via(one_session, "2a00:1::/32", "2001:db8::9"),
        via(one_session, "2a00:2::/32", "2001:db8::1"),
        via(one_session, "2a00:3::/32", "2001:db8::1"),
        via(one_session, "11.0.0.0/16", "192.0.2.9"),
        via(ipv4, "2a00:4::/32", "2001:db8::2"),
        via(ipv6, "12.0.0.0/16", "2001:db8::2"),
        via(("192.0.2.3", 300), "2a00:5::/32", "2001:db8::2"),
        via(ipv4, "10.0.0.0/16", "192.0.2.2"),
        via(ipv4, "10.1.0.0/16", "192.0.2.2"),
        withdraw(ipv4, "10.1.0.0/16"),
        state_change(("192.0.2.4", 400), 1, 2),
    ];
    let scratch = Scratch::new();
    let outcome = replay(&scratch.input(&file.concat()));
    assert_eq!(refusals(&outcome), [("bogon-prefix", 1), ("next-hop", 3)].into());
    let expected = [
        "12.0.0.0/16|2001:db8::2|200",
        "2a00:2::/32|192.0.2.1|100",
        "2a00:3::/32|192.0.2.1|100",
        "2a00:4::/32|192.0.2.2|200",
    ];
    assert_eq!(outcome.whole()["192.0.2.4"], expected);
}
