//! Each pair of bytes and meaning is tested in both directions.

use ixward_bgp::{AdjRibOut, Attributes, Community, Encoding, Family, LargeCommunity, Nlri, Update};

use crate::wire::*;

#[track_caller]
fn pair(body: &[u8], encoding: Encoding, nlri: Nlri, attributes: &Attributes) {
    let meaning = Update { announced: vec![(attributes.clone(), vec![nlri])], ..Update::default() };
    assert_eq!(Update::decode(body, encoding), Ok(meaning));
    assert_eq!(sent(nlri, attributes, encoding), message(2, body));
    assert_eq!(Attributes::from_bytes(attributes.as_bytes()).as_ref(), Ok(attributes));
}

#[test]
fn ipv4_with_med_and_communities() {
    let attributes = route(&[64500, 4_200_000_000], "192.0.2.1")
        .with_large_community(LargeCommunity(64500, 1, 2))
        .with_community(Community(64500, 7))
        .with_med(50);
    let list = [
        ORIGIN,
        "40020a 0202 0000fbf4 fa56ea00",
        NEXT_HOP,
        "800404 00000032",
        "c00804 fbf40007",
        "c0200c 0000fbf4 00000001 00000002",
    ];
    pair(&body("", &list, PREFIX), WIDE, nlri("198.51.100.0/24"), &attributes);
}

#[test]
fn default_route_with_an_empty_path() {
    pair(&body("", &[ORIGIN, "400200", NEXT_HOP], "00"), WIDE, nlri("0.0.0.0/0"), &route(&[], "192.0.2.1"));
}

#[test]
fn ipv6() {
    pair(&body("", &[MP_REACH, ORIGIN, PATH], ""), WIDE, nlri("2001:db8:1::/48"), &route(&[64500], "2001:db8::1"));
    let mapped = "800e16 000201 10 00000000000000000000ffffc0000201 00 00";
    pair(&body("", &[mapped, ORIGIN, PATH], ""), WIDE, nlri("::/0"), &route(&[64500], "::ffff:192.0.2.1"));
}

#[test]
fn ipv6_with_a_link_local_next_hop() {
    let reach = "800e2c 000201 20 20010db8000000000000000000000001 fe800000000000000000000000000001 00 30 20010db80001";
    let body = body("", &[reach, ORIGIN, PATH], "");
    let attributes = Update::decode(&body, WIDE).unwrap().announced.remove(0).0;
    assert_eq!(attributes.next_hop(), address("2001:db8::1"));
    assert_eq!(attributes.link_local_next_hop(), "fe80::1".parse().ok());
    pair(&body, WIDE, nlri("2001:db8:1::/48"), &attributes);
}

#[test]
fn add_path() {
    let body = body("", &[ORIGIN, PATH, NEXT_HOP], "00000001 18 c63364");
    pair(&body, ADD_PATH, Nlri { path_id: 1, ..nlri("198.51.100.0/24") }, &route(&[64500], "192.0.2.1"));
}

#[test]
fn every_passed_attribute_keeps_its_bytes_and_partial_bit() {
    let long = format!("d0ca0100 {}", "ab".repeat(256));
    let list = [
        "400101 02",
        "400210 0201 0000fbf4 0102 0000fbf5 0000fbf6",
        NEXT_HOP,
        "400600",
        "c00708 0000fbf5 c0000209",
        "e00808 fbf40002 fbf40001",
        "c01008 4002fbf400000001",
        "c01914 0002 20010db8000000000000000000000001 0001",
        "c02304 0000fbf4",
        "c0800f 0000fbf4 400101 00 400504 00000064",
        "c0c803 010203",
        "e0c900",
        &long,
    ];
    let attributes = decoded(&list, WIDE);
    assert_eq!(attributes.as_path().to_string(), "64500 {64501,64502}");
    pair(&body("", &list, PREFIX), WIDE, nlri("198.51.100.0/24"), &attributes);
}

#[test]
fn two_byte_speaker_gets_as4_attributes_only_when_needed() {
    let prefix = nlri("198.51.100.0/24");
    pair(&body("", &[ORIGIN, "400204 0201 fbf4", NEXT_HOP], PREFIX), NARROW, prefix, &route(&[64500], "192.0.2.1"));

    let wide = [ORIGIN, "40020a 0202 0000fbf4 fa56ea00", NEXT_HOP, "c00708 fa56ea00 c0000209"];
    let narrow = [
        ORIGIN,
        "400206 0202 fbf4 5ba0",
        NEXT_HOP,
        "c00706 5ba0 c0000209",
        "c0110a 0202 0000fbf4 fa56ea00",
        "c01208 fa56ea00 c0000209",
    ];
    pair(&body("", &narrow, PREFIX), NARROW, prefix, &decoded(&wide, WIDE));
}

#[test]
fn as4_path_is_merged_as_rfc_6793_says() {
    let path = |rest: &[&str]| decoded(&[&[ORIGIN, NEXT_HOP], rest].concat(), NARROW).as_path().to_string();
    let (three, as4) = ("400208 0203 0001 0002 5ba0", "c0110a 0202 00000002 fa56ea00");
    assert_eq!(path(&[three, as4]), "1 2 4200000000");
    assert_eq!(path(&["400204 0201 5ba0", as4]), "23456", "a longer AS4_PATH is ignored");
    assert_eq!(path(&["40020c 0102 0007 0008 0202 0002 5ba0", as4]), "{7,8} 2 4200000000");
    assert_eq!(path(&[three, "c0110c 0301 00000009 0201 fa56ea00"]), "1 2 4200000000", "without the confederation");
    assert_eq!(path(&[three, as4, "c00706 0001 c0000209"]), "1 2 4200000000");
    assert_eq!(path(&[three, as4, "c00706 0001 c0000209", "c01208 fa56ea00 c0000209"]), "1 2 23456");
}

#[test]
fn withdrawals() {
    let cases = [
        ("198.51.100.0/24", "192.0.2.1", body(PREFIX, &[], "")),
        ("2001:db8:1::/48", "2001:db8::1", body("", &["800f0a 000201 30 20010db80001"], "")),
    ];
    for (prefix, next_hop, body) in cases {
        assert_eq!(Update::decode(&body, WIDE), Ok(Update { withdrawn: vec![nlri(prefix)], ..Update::default() }));
        let mut rib = AdjRibOut::new(WIDE, false);
        rib.update(vec![nlri(prefix).prefix], |_| [route(&[1], next_hop)]);
        assert_eq!(rib.update(vec![nlri(prefix).prefix], |_| Vec::new()).messages, message(2, &body));
    }
}

#[test]
fn end_of_rib() {
    let (ipv4, ipv6) = (body("", &[], ""), body("", &["800f03 000201"], ""));
    assert_eq!(AdjRibOut::new(WIDE, false).end_of_rib().messages, [message(2, &ipv4), message(2, &ipv6)].concat());
    for (body, family) in [(ipv4, Family::Ipv4), (ipv6, Family::Ipv6)] {
        assert_eq!(Update::decode(&body, WIDE), Ok(Update { end_of_rib: Some(family), ..Update::default() }));
    }
}

#[test]
fn an_ipv4_route_with_an_ipv6_next_hop() {
    let encoding = Encoding { extended_next_hop: true, ..WIDE };
    let reach = "800e19 000101 10 20010db8000000000000000000000001 00 18 c63364";
    let (body, prefix, route) =
        (body("", &[reach, ORIGIN, PATH], ""), nlri("198.51.100.0/24"), route(&[64500], "2001:db8::1"));
    assert_eq!(sent(prefix, &route, encoding), message(2, &body));
    assert_eq!(Update::decode(&body, encoding).unwrap().announced, [(route, vec![prefix])]);
}
