//! The ways in which routers write a route into a table dump.

use ixward_bgp::{AsnWidth, Attributes, Family, Origin, RibEntry};

use crate::wire::*;

fn entry(attributes: &[&str], family: Family, peer: &str) -> Result<Attributes, String> {
    let entry = RibEntry::decode(&hex(&attributes.concat()), family, AsnWidth::Four, address(peer));
    entry.map(|entry| entry.attributes).map_err(|defect| defect.to_string())
}

#[test]
fn mp_reach_is_abbreviated_or_whole() {
    for reach in ["800e11 10 20010db8000000000000000000000001", MP_REACH] {
        for family in [Family::Ipv6, Family::Ipv4] {
            assert_eq!(entry(&[ORIGIN, PATH, reach], family, "::"), Ok(route(&[64500], "2001:db8::1")));
        }
    }
}

#[test]
fn missing_attributes_are_filled_in() {
    let bare = |next_hop| Ok(Attributes::new(Origin::Incomplete, &[], address(next_hop)));
    assert_eq!(entry(&[], Family::Ipv4, "192.0.2.9"), bare("192.0.2.9"));
    assert_eq!(entry(&[NEXT_HOP], Family::Ipv6, "192.0.2.9"), bare("::ffff:192.0.2.9"));
    assert_eq!(entry(&[], Family::Ipv4, "0.0.0.0"), Err("NEXT_HOP: it is missing, and the peer has no address".into()));
}

#[test]
fn flags_and_the_aggregators_width_may_be_the_routers_own() {
    let stored = ["000101 00", PATH, "000304 c0000201", "000706 fbf4 c0000209"];
    let due = decoded(&[ORIGIN, PATH, NEXT_HOP, "c00708 0000fbf4 c0000209"], WIDE);
    assert_eq!(entry(&stored, Family::Ipv4, "192.0.2.9"), Ok(due));
}

#[test]
fn a_malformed_attribute_is_not_taken_for_a_missing_one() {
    let outcome = entry(&[ORIGIN, "400202 0200", NEXT_HOP], Family::Ipv4, "192.0.2.9");
    assert_eq!(outcome, Err("AS_PATH: a segment is empty".into()));
}

#[test]
fn an_unspecified_next_hop_is_the_peer() {
    let reach = "800e11 10 00000000000000000000000000000000";
    assert_eq!(entry(&[ORIGIN, PATH, "400304 00000000"], Family::Ipv4, "192.0.2.9"), Ok(route(&[64500], "192.0.2.9")));
    assert_eq!(entry(&[ORIGIN, PATH, reach], Family::Ipv6, "2001:db8::9"), Ok(route(&[64500], "2001:db8::9")));
}

#[test]
fn entries_are_written_as_they_are_read() {
    let reach = "800e11 10 20010db8000000000000000000000001";
    for (carrier, next_hop, family) in [
        (NEXT_HOP, "192.0.2.1", Family::Ipv4),
        (reach, "2001:db8::1", Family::Ipv4),
        (reach, "2001:db8::1", Family::Ipv6),
    ] {
        let (route, list) = (route(&[64500], next_hop), [ORIGIN, PATH, carrier]);
        assert_eq!(RibEntry::encode(&route, family), hex(&list.concat()));
        assert_eq!(entry(&list, family, "::"), Ok(route));
    }
}
