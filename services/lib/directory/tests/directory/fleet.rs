//! Placement and the filter hosts.

use std::net::IpAddr;

use ixward_directory::{ClassicPort, FilterFleet, FilterHost, MAX_FILTER_HOSTS, Roster, Server, SignedDirectory};

use crate::{draft, key, roster, rules::assert_refused};

fn address(text: &str) -> IpAddr {
    text.parse().unwrap()
}

/// Two hosts with one key, out of order.
fn fleet() -> FilterFleet {
    let host = |n| FilterHost {
        server: Server { key: key(200), endpoint: format!("filter{n}.example:1") },
        addresses: vec![address(&format!("2001:db8::{n}")), address(&format!("10.0.1.{n}"))],
    };
    FilterFleet {
        placement: Server { key: key(100), endpoint: "placement.example:1".into() },
        hosts: [2, 1].map(host).into(),
    }
}

#[track_caller]
fn refused(change: impl FnOnce(&mut FilterFleet, &mut Roster), cause: &str) {
    let with_fleet = |roster: &mut Roster| {
        let mut fleet = fleet();
        change(&mut fleet, roster);
        roster.filter_fleet = Some(fleet);
    };
    assert_refused(with_fleet, cause);
}

#[test]
fn the_fleet_survives_the_file_in_order_and_is_indexed() {
    let file = SignedDirectory::new(&draft(Roster { filter_fleet: Some(fleet()), ..roster(1..=2) }, None)).encode();
    let directory = SignedDirectory::decode(&file).unwrap().unverified().unwrap();
    let mut due = fleet();
    due.hosts.reverse();
    due.hosts.iter_mut().for_each(|host| host.addresses.reverse());
    assert_eq!(directory.filter_fleet(), Some(&due));
    let found =
        ["10.0.1.1", "2001:db8::2", "::ffff:10.0.1.1", "10.0.0.1"].map(|at| directory.filter_host_at(address(at)));
    assert_eq!(found, [Some(&due.hosts[0]), Some(&due.hosts[1]), None, None]);
    assert_eq!([100, 200, 300].map(|number| directory.lists(&key(number))), [true, true, false]);
}

#[test]
fn the_fleet_takes_nobody_elses_key_or_endpoint() {
    refused(|f, _| f.placement.key = key(1), "AS64501 at 10.0.0.1 and placement have the same key");
    refused(|f, _| f.hosts[0].server.key = key(100), "placement and the filter host filter2.example:1 have");
    refused(|f, _| f.hosts[0].server.key = key(2), "AS64502 at 10.0.0.2 and the filter host");
    refused(|f, _| f.hosts[1].server.key = key(u32::MAX), "server A of pair 0 and the filter host");
    refused(|f, _| f.hosts[0].server.endpoint = "FILTER1.example:1".into(), "two servers have the endpoint");
    refused(|f, _| f.placement.endpoint = "a.example.net:7179".into(), "two servers have the endpoint");
    refused(|f, _| f.hosts[0].server.endpoint = "filter".into(), "not a host and port");
    refused(|f, _| f.hosts.resize(MAX_FILTER_HOSTS + 1, f.hosts[0].clone()), "the limit is 1024");
}

#[test]
fn a_host_has_addresses_of_its_own() {
    for addresses in [&[][..], &["10.0.1.8", "10.0.1.9"], &["::ffff:10.0.0.1"]] {
        refused(
            |f, _| f.hosts[0].addresses = addresses.iter().map(|text| address(text)).collect(),
            "must have one address",
        );
    }
    refused(|f, _| f.hosts[0].addresses = vec![address("10.0.0.1")], "for AS64501 at 10.0.0.1 and for the filter host");
    refused(|f, _| f.hosts[0].addresses = vec![address("2001:db8::1")], "2001:db8::1 is listed twice");
    refused(|_, r| r.blackhole_next_hops.push(address("10.0.1.1")), "for the blackhole next hop and");
    let classic = ClassicPort { asn: 1, name: String::new(), addresses: vec![address("10.0.1.2")] };
    refused(|_, r| r.classic_ports.push(classic), "for the classic port of AS1");
}
