//! What receiving agents check.

use ixward_bgp::{Attributes, Community, Origin};
use ixward_vetting::{Aspas, Filters, RouteKind, as_delivered, kind_of};

use crate::*;

const IPV4: &str = "11.0.0.0/16";
const IPV6: &str = "2a00::/32";

fn route(path: &[u32], next_hop: &str) -> Attributes {
    Attributes::new(Origin::Igp, path, next_hop.parse().unwrap())
}

pub fn own(path: &[u32]) -> Attributes {
    route(path, "80.0.0.1")
}

/// `100 {101}`.
fn with_set() -> Attributes {
    let bytes = [4, 80, 0, 0, 1, 0x40, 1, 1, 0, 0x40, 2, 12, 2, 1, 0, 0, 0, 100, 1, 1, 0, 0, 0, 101];
    Attributes::from_bytes(&bytes).unwrap()
}

fn check_with(filters: &Filters, aspas: &Aspas, announcer: u32, prefix: &str, route: &Attributes) -> &'static str {
    let directory = directory();
    let announcer = directory.members().iter().find(|member| member.asn == announcer).unwrap();
    verdict(filters.check_sealed(&directory, aspas, announcer, &prefix.parse().unwrap(), route))
}

pub fn check(filters: &Filters, route: &Attributes) -> &'static str {
    check_with(filters, &Aspas::default(), MEMBER, IPV4, route)
}

fn from(announcer: u32, prefix: &str, route: &Attributes) -> &'static str {
    check_with(&Filters::default(), &Aspas::default(), announcer, prefix, route)
}

#[test]
fn each_fault_has_its_reason_and_its_switch() {
    let bogons = [23456, 64496, 64512, 65535, 65536, 131_071, 4_200_000_000, u32::MAX, ROUTE_SERVER];
    let faults = [
        (own(&[MEMBER; 33]), "path-length"),
        (with_set(), "as-set"),
        (own(&[]), "first-as"),
        (own(&[OTHER, MEMBER]), "first-as"),
        (route(&[MEMBER], "80.0.0.4"), "next-hop"),
        (own(&[MEMBER, 174, CUSTOMER]), "transit-free"),
        (own(&[MEMBER, TRANSIT_FREE]), "transit-free"),
        (own(&[MEMBER]).with_otc(MEMBER), "only-to-customer"),
        (own(&[MEMBER]).with_otc(ROUTE_SERVER), "only-to-customer"),
    ];
    for (route, reason) in faults.into_iter().chain(bogons.map(|asn| (own(&[MEMBER, asn, CUSTOMER]), "bogon-asn"))) {
        let verdicts = [Filters::default(), without(reason), Filters::none()].map(|filters| check(&filters, &route));
        assert_eq!(verdicts, [reason, "ok", "ok"], "{route:?}");
    }
    for route in [own(&[MEMBER; 32]), own(&[MEMBER, 23455, 64495, 131_072, 4_199_999_999])] {
        assert_eq!(check(&Filters::default(), &route), "ok", "{route:?}");
    }
}

#[test]
fn a_transit_free_member_may_announce_its_customers_but_not_its_peers() {
    assert_eq!(from(TRANSIT_FREE, IPV4, &route(&[TRANSIT_FREE, TRANSIT_FREE, CUSTOMER], "80.0.0.5")), "ok");
    assert_eq!(from(TRANSIT_FREE, IPV4, &route(&[TRANSIT_FREE, 174, CUSTOMER], "80.0.0.5")), "transit-free");
}

#[test]
fn the_next_hop_is_any_port_of_the_same_as() {
    for (expected, prefix, next_hops) in [
        ("ok", IPV4, "80.0.0.1 80.0.0.2 80.0.0.3 2001:7f8::1 2001:7f8::2"),
        ("ok", IPV6, "2001:7f8::1 2001:7f8::3"),
        ("next-hop", IPV4, "80.0.0.4 80.0.0.7 80.0.0.9 80.0.0.66 2001:7f8::4"),
        ("next-hop", IPV6, "::ffff:80.0.0.1 2001:7f8::4 fe80::1"),
    ] {
        for next_hop in next_hops.split(' ') {
            assert_eq!(from(MEMBER, prefix, &route(&[MEMBER], next_hop)), expected, "{prefix} via {next_hop}");
        }
    }
}

#[test]
fn a_relayed_route_is_checked_against_its_classic_port() {
    let (classic, discarded) = (route(&[CLASSIC], "80.0.0.7"), route(&[CLASSIC], "80.0.0.66"));
    for (route, expected) in [
        (classic.clone(), "ok"),
        (classic.with_otc(ROUTE_SERVER), "ok"),
        (discarded.with_community(Community::BLACKHOLE), "ok"),
        (discarded, "next-hop"),
        (classic.with_otc(OTHER), "only-to-customer"),
        (route(&[CLASSIC], "80.0.0.6"), "next-hop"),
        (route(&[CLASSIC], "80.0.0.3"), "next-hop"),
        (route(&[OTHER], "80.0.0.4"), "first-as"),
        (route(&[GATEWAY], "80.0.0.6"), "first-as"),
        (route(&[], "80.0.0.7"), "first-as"),
    ] {
        assert_eq!(from(GATEWAY, IPV4, &route), expected, "{route:?}");
    }
    assert_eq!(from(MEMBER, IPV4, &route(&[MEMBER], "80.0.0.66").with_community(Community::BLACKHOLE)), "next-hop");
}

#[test]
fn aspa_refuses_a_step_that_the_customer_denies() {
    let aspas: Aspas = [(1, vec![2]), (2, vec![MEMBER]), (1, vec![3, 2]), (4, vec![0])].into_iter().collect();
    assert_eq!(aspas.iter().next(), Some((1, &[2, 3][..])));
    for (path, expected) in [
        (&[MEMBER][..], "ok"),
        (&[MEMBER, 2, 1], "ok"),
        (&[MEMBER, MEMBER, 2, 2, 1, 1], "ok"),
        (&[MEMBER, 3, 1], "ok"),
        (&[MEMBER, 2, 9], "ok"),
        (&[MEMBER, 1], "aspa-invalid"),
        (&[MEMBER, 1, 2], "aspa-invalid"),
        (&[MEMBER, 9, 2, 1], "aspa-invalid"),
        (&[MEMBER, 2, 1, 9, 4], "aspa-invalid"),
    ] {
        assert_eq!(check_with(&Filters::default(), &aspas, MEMBER, IPV4, &own(path)), expected, "{path:?}");
        assert_eq!(check_with(&without("aspa"), &aspas, MEMBER, IPV4, &own(path)), "ok");
    }
    assert_eq!(check_with(&without("as-set"), &aspas, MEMBER, IPV4, &with_set()), "aspa-invalid");
}

#[test]
fn only_a_blackhole_is_rewritten_and_only_where_there_is_a_discard_address() {
    let (plain, blackhole) = (own(&[MEMBER]), own(&[MEMBER]).with_community(Community::BLACKHOLE));
    assert_eq!([&plain, &blackhole].map(kind_of), [RouteKind::Unspecified, RouteKind::Blackhole]);
    for (prefix, address) in [(IPV4, "80.0.0.66"), (IPV6, "2001:7f8::66")] {
        let prefix = prefix.parse().unwrap();
        let expected =
            route(&[MEMBER], address).with_community(Community::BLACKHOLE).with_community(Community::NO_EXPORT);
        assert_eq!(as_delivered(&directory(), &prefix, blackhole.clone()), expected);
        assert_eq!(as_delivered(&directory(), &prefix, plain.clone()), plain);
        let without_addresses = directory_with(|roster| roster.blackhole_next_hops.clear());
        assert_eq!(as_delivered(&without_addresses, &prefix, blackhole.clone()), blackhole);
    }
}
