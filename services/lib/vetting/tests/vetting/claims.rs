//! What the servers check.

use ixward_bgp::Family;
use ixward_directory::Directory;
use ixward_vetting::{Claim, Filters, Roa, RouteKind};

use crate::*;

pub fn claim(prefix: &str) -> Claim {
    Claim { asn: MEMBER, prefix: prefix.parse().unwrap(), origin_asn: MEMBER, kind: RouteKind::Unspecified }
}

fn blackhole(prefix: &str) -> Claim {
    Claim { kind: RouteKind::Blackhole, ..claim(prefix) }
}

fn check_in(directory: &Directory, filters: &Filters, claim: Claim) -> &'static str {
    let roa = Roa { prefix: "12.0.128.0/17".parse().unwrap(), max_length: 22, asn: CUSTOMER };
    verdict(filters.check_claim(directory, &[roa].into_iter().collect(), &claim))
}

pub fn check(filters: &Filters, claim: Claim) -> &'static str {
    check_in(&directory(), filters, claim)
}

#[test]
fn lengths_bogons_and_the_peering_lan() {
    let filters = without("irr");
    for (expected, prefixes) in [
        ("ok", "14.0.0.0/8 14.0.0.0/24 2a00::/12 2a00::/48 2001::/32 80.0.0.0/21 80.0.4.0/24 2001:7f8::/48"),
        (
            "ok",
            "9.255.255.0/24 100.128.0.0/10 172.32.0.0/12 192.0.1.0/24 198.20.0.0/15 223.255.255.0/24 3fff:1000::/20",
        ),
        ("prefix-length", "14.0.0.0/7 14.0.0.0/25 2a00::/11 2a00::/49"),
        ("bogon-prefix", "0.0.0.0/0 0.1.0.0/16 10.0.0.0/8 100.127.0.0/16 127.0.0.0/8 169.254.1.0/24 172.31.0.0/16"),
        ("bogon-prefix", "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.9.0/24 198.19.0.0/16 198.51.100.0/24"),
        ("bogon-prefix", "203.0.113.0/24 224.0.0.0/8 239.0.0.0/8 255.0.0.0/8 ::/0 1fff::/16 4000::/16 fc00::/32"),
        ("bogon-prefix", "2001::/33 2001:2::/48 2001:1f::/32 2001:db8:1::/48 2002::/16 3ffe::/16 3fff:fff::/32"),
        ("peering-lan", "80.0.0.0/22 80.0.3.0/24 80.0.0.1/32 2001:7f8::/64"),
    ] {
        for prefix in prefixes.split(' ') {
            assert_eq!(check(&filters, claim(prefix)), expected, "{prefix}");
            assert_eq!(check(&Filters::none(), claim(prefix)), "ok", "{prefix}");
            if expected != "ok" {
                assert_ne!(check(&without(&format!("irr, {expected}")), claim(prefix)), expected, "{prefix}");
            }
        }
    }
}

#[test]
fn the_irr_filter_needs_both_prefix_and_origin() {
    for (claim, expected) in [
        (claim("11.0.0.0/16"), "ok"),
        (claim("12.0.0.0/20"), "ok"),
        (claim("12.0.1.0/24"), "ok"),
        (claim("2a00:0:1::/48"), "ok"),
        (Claim { origin_asn: CUSTOMER, ..claim("11.0.0.0/16") }, "ok"),
        (claim("11.0.0.0/17"), "irr-prefix"),
        (claim("11.0.0.0/15"), "irr-prefix"),
        (claim("12.0.0.0/19"), "irr-prefix"),
        (claim("13.0.0.0/16"), "irr-prefix"),
        (Claim { origin_asn: OTHER, ..claim("11.0.0.0/16") }, "irr-origin"),
        (Claim { origin_asn: 0, ..claim("11.0.0.0/16") }, "irr-origin"),
        (Claim { asn: OTHER, ..claim("11.0.0.0/16") }, "irr-prefix"),
        (Claim { asn: CLASSIC, ..claim("11.0.0.0/16") }, "irr-prefix"),
    ] {
        assert_eq!(check(&Filters::default(), claim), expected, "{claim:?}");
        assert_eq!(check(&without("irr"), claim), "ok", "{claim:?}");
    }
}

#[test]
fn an_irr_record_does_not_save_an_invalid_route() {
    let from = |origin_asn, prefix| Claim { origin_asn, ..claim(prefix) };
    assert_eq!(check(&Filters::default(), from(CUSTOMER, "12.0.128.0/22")), "ok");
    for claim in [from(CUSTOMER, "12.0.128.0/23"), from(MEMBER, "12.0.128.0/22")] {
        assert_eq!(check(&Filters::default(), claim), "rpki-invalid");
        assert_eq!(check(&without("rpki"), claim), "ok");
    }
}

#[test]
fn a_blackhole_must_be_inside_an_authorised_prefix_even_without_the_irr_filter() {
    for (claim, expected) in [
        (blackhole("11.0.0.1/32"), "ok"),
        (blackhole("11.0.0.0/16"), "ok"),
        (blackhole("12.0.128.1/32"), "ok"),
        (blackhole("2a00::1/128"), "ok"),
        (blackhole("11.0.0.0/15"), "blackhole"),
        (blackhole("12.0.0.0/19"), "blackhole"),
        (blackhole("13.0.0.1/32"), "blackhole"),
        (blackhole("13.0.0.0/24"), "blackhole"),
        (Claim { asn: OTHER, origin_asn: OTHER, ..blackhole("11.0.0.1/32") }, "blackhole"),
        (Claim { origin_asn: OTHER, ..blackhole("11.0.0.1/32") }, "irr-origin"),
        (blackhole("80.0.0.4/32"), "peering-lan"),
        (blackhole("10.0.0.1/32"), "bogon-prefix"),
    ] {
        for filters in [Filters::default(), without("irr")] {
            assert_eq!(check(&filters, claim), expected, "{claim:?}");
        }
    }
}

#[test]
fn without_blackholing_the_community_relaxes_nothing() {
    let only_ipv6 = directory_with(|roster| roster.blackhole_next_hops.retain(|address| address.is_ipv6()));
    assert_eq!(check_in(&only_ipv6, &Filters::default(), blackhole("2a00::1/128")), "ok");
    for (directory, filters, too_long) in
        [(only_ipv6, Filters::default(), "blackhole"), (directory(), without("blackhole"), "prefix-length")]
    {
        let prefixes = ["11.0.0.1/32", "11.0.0.0/24", "12.0.128.0/24", "11.0.0.0/16"];
        let verdicts = prefixes.map(|prefix| check_in(&directory, &filters, blackhole(prefix)));
        assert_eq!(verdicts, [too_long, "irr-prefix", "rpki-invalid", "ok"]);
    }
}

#[test]
fn a_limit_comes_from_the_directory_or_else_the_settings() {
    let limits =
        |filters: Filters, asn| [Family::Ipv4, Family::Ipv6].map(|f| filters.prefix_limit(&directory(), asn, f));
    assert_eq!(limits(Filters::default(), CLASSIC), [170_000, 12_000]);
    assert_eq!(limits(load("{ipv4-prefix-limit: 50, ipv6-prefix-limit: 5}").unwrap(), OTHER), [50, 7]);
    assert_eq!(limits(without("prefix-limit"), OTHER), [u32::MAX; 2]);
}

#[test]
fn a_limit_from_one_operator_only_lowers_the_default() {
    let directory = crate::directory_with(|roster| {
        let listed = roster.authorisations.iter_mut().find(|listed| listed.asn == OTHER).unwrap();
        (listed.max_prefixes, listed.one_sided) = ([Some(u32::MAX), Some(7)], [true; 2]);
    });
    let filters = load("{ipv4-prefix-limit: 50}").unwrap();
    assert_eq!([Family::Ipv4, Family::Ipv6].map(|family| filters.prefix_limit(&directory, OTHER, family)), [50, 7]);
}
