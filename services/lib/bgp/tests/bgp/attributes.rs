//! The canonical form, and changes to it.

use ixward_bgp::{Attributes, Community, LargeCommunity, Update};

use crate::wire::*;

#[test]
fn order_flags_and_internal_attributes_leave_no_trace() {
    let untidy = [
        "50030004 c0000201",
        "400504 00000064",
        "800904 c0000209",
        "800a04 c0000209",
        "80c801 00",
        "c01a01 00",
        "6f0101 00",
        "50020006 0201 0000fbf4",
    ];
    assert_eq!(decoded(&untidy, WIDE), route(&[64500], "192.0.2.1"));
}

#[test]
fn host_bits_and_a_second_next_hop_that_is_not_link_local_are_dropped() {
    let reach = "800e2c 000201 20 20010db8000000000000000000000001 00000000000000000000000000000000 00 2f 20010db80003";
    let update = Update::decode(&body("", &[reach, ORIGIN, PATH], ""), WIDE).unwrap();
    assert_eq!(update.announced, [(route(&[64500], "2001:db8::1"), vec![nlri("2001:db8:2::/47")])]);
}

#[test]
fn removed_communities_leave_no_trace() {
    let plain = route(&[64500], "192.0.2.1").with_med(1);
    let tagged = plain.with_community(Community(0, 7)).with_large_community(LargeCommunity(1, 0, 7));
    assert_eq!(tagged.retain_communities(|_| false, |_| false).as_bytes(), plain.as_bytes());
    assert_eq!(tagged.with_community(Community(0, 7)), tagged);

    let many = (0..100).fold(plain.clone(), |route, low| route.with_community(Community(5, low)));
    assert_eq!(many.communities().count(), 100);
    assert_eq!(many.retain_communities(|c| c.1 == 9, |_| true), plain.with_community(Community(5, 9)));
}

#[test]
fn paths_have_a_length_and_two_ends() {
    for (path, text, length, first, origin) in [
        ("400200", "", 0, None, None),
        ("40020a 0202 00000001 00000002", "1 2", 2, Some(1), Some(2)),
        ("400210 0201 00000001 0102 00000002 00000003", "1 {2,3}", 2, Some(1), None),
        ("40020c 0101 00000001 0201 00000002", "{1} 2", 2, None, Some(2)),
    ] {
        let attributes = decoded(&[ORIGIN, path, NEXT_HOP], WIDE);
        let path = attributes.as_path();
        assert_eq!((&*path.to_string(), path.length(), path.first(), path.origin()), (text, length, first, origin));
    }
}

#[test]
fn prepending_overflows_into_a_new_segment() {
    for length in [0, 1, 63, 252, 253, 255, 510] {
        let path: Vec<u32> = (1..=length).collect();
        let prepended = route(&path, "192.0.2.1").with_prepend(9, 3);
        let due: Vec<String> = [9, 9, 9].iter().chain(&path).map(u32::to_string).collect();
        assert_eq!(prepended.as_path().to_string(), due.join(" "));
        assert_eq!(Attributes::from_bytes(prepended.as_bytes()), Ok(prepended));
    }
    let set = decoded(&[ORIGIN, "40020a 0102 00000001 00000002", NEXT_HOP], WIDE);
    assert_eq!(set.with_prepend(9, 2).as_path().to_string(), "9 9 {1,2}");
    assert_eq!(set.with_prepend(9, 0), set);
}

#[test]
fn the_largest_attributes_still_fit_after_prepends_and_communities() {
    // A leading set just under 256 bytes makes the prepends cost a new segment and a longer length field.
    let hop = "20 20010db8000000000000000000000001 fe800000000000000000000000000001";
    let start = hex(&format!("{hop} {ORIGIN} 4002fe 013f {}", "00000001".repeat(63)));
    let sized = |size: usize| {
        let padding = size - start.len() - 4;
        Attributes::from_bytes(&[&start[..], &[0xd0, 200], &(padding as u16).to_be_bytes(), &vec![0; padding]].concat())
    };
    assert!(sized(Attributes::MAX_SIZE + 1).unwrap_err().to_string().contains("the limit is 4000"));
    let largest = sized(Attributes::MAX_SIZE).unwrap().with_prepend(9, 3);
    let largest = largest.with_community(Community::NO_EXPORT).with_community(Community::NO_ADVERTISE);
    assert_eq!(messages(&sent(nlri("2001:db8::1/128"), &largest, ADD_PATH)).len(), 1);
}

#[test]
fn another_members_bytes_are_refused_unless_safe_and_canonical() {
    let with = |rest: &str| format!("04 c0000201 {ORIGIN} {PATH} {rest}");
    assert!(Attributes::from_bytes(&hex(&with(""))).is_ok());
    for (bytes, cause) in [
        (String::new(), "next hop: it is cut short"),
        (format!("03 c00002 {ORIGIN} {PATH}"), "3 bytes is no address"),
        (format!("04 e0000001 {ORIGIN} {PATH}"), "224.0.0.1 is not a host's address"),
        (format!("20 {0} {0} {ORIGIN} {PATH}", "20".repeat(16)), "not link-local"),
        (format!("04 c0000201 {ORIGIN}"), "missing"),
        (format!("04 c0000201 {PATH} {ORIGIN}"), "ORIGIN: its place"),
        (format!("04 c0000201 {ORIGIN} 400206 0301 00000001"), "confederation"),
        (with(PATH), "AS_PATH: its place"),
        (with("d0080004 00010001"), "COMMUNITIES: its place or its flags"),
        (with("400804 00010001"), "COMMUNITIES: its flags"),
        (with("c00805 0001"), "COMMUNITIES: it runs past"),
        (with("c00706 0001 c0000209"), "AGGREGATOR: its length is 6"),
        (with("c01000"), "EXTENDED_COMMUNITIES: its length is 0"),
        (with(NEXT_HOP), "NEXT_HOP: it may not"),
        (with("400504 00000064"), "LOCAL_PREF: it may not"),
        (with(MP_REACH), "MP_REACH_NLRI: it may not"),
        (with("c01106 0201 00000001"), "AS4_PATH: it may not"),
        (with("c02801 00"), "PREFIX_SID: it may not"),
        (with("40c800"), "attribute 200: it is neither"),
        (with("80c800"), "attribute 200: it is neither"),
    ] {
        let error = Attributes::from_bytes(&hex(&bytes)).expect_err(&bytes).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn otc_and_the_next_hop_can_be_changed() {
    let (plain, marked) = (route(&[64500], "192.0.2.1"), decoded(&[ORIGIN, PATH, NEXT_HOP, "c02304 0000fde7"], WIDE));
    assert_eq!((plain.otc(), marked.otc()), (None, Some(64999)));
    assert_eq!((plain.with_otc(64999), marked.without_otc()), (marked, plain.clone()));
    assert_eq!(plain.with_next_hop(address("2001:db8::1")), route(&[64500], "2001:db8::1"));
}

#[test]
fn a_path_is_read_from_either_end() {
    let route = decoded(&[ORIGIN, "400214 0202 00000001 00000002 0102 00000003 00000004", NEXT_HOP], WIDE);
    let path = route.as_path();
    assert!(path.asns().eq([1, 2, 3, 4]) && path.asns().rev().eq([4, 3, 2, 1]) && path.has_set());
    assert!(!decoded(&[ORIGIN, PATH, NEXT_HOP], WIDE).as_path().has_set());
}
