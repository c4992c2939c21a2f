//! The verdicts of RFC 7606.

use ixward_bgp::{Consequence, Encoding, Family, Update};

use crate::wire::*;

/// The mandatory attributes, with `attribute` in the place of the one of its type or else at the end.
fn announcement(attribute: &str) -> Vec<u8> {
    let mandatory = [ORIGIN, PATH, NEXT_HOP].into_iter().filter(|other| other.get(2..4) != attribute.get(2..4));
    body("", &mandatory.chain([attribute]).collect::<Vec<_>>(), PREFIX)
}

#[track_caller]
fn faulty(body: &[u8], encoding: Encoding, consequence: Consequence, text: &str) -> Update {
    let update = Update::decode(body, encoding).expect(text);
    let [fault] = &update.faults[..] else { panic!("{text}: {:?}", update.faults) };
    assert!(fault.consequence == consequence && fault.to_string().starts_with(text), "{fault}");
    update
}

#[track_caller]
fn assert_withdrawn(body: &[u8], text: &str) {
    let update = faulty(body, WIDE, Consequence::Withdraw, text);
    assert_eq!((update.withdrawn, update.announced), (vec![nlri("198.51.100.0/24")], vec![]), "{text}");
}

#[test]
fn treat_as_withdraw() {
    let oversized = format!("d0c80fa0 {}", "00".repeat(4000));
    for (attribute, text) in [
        ("400102 0000", "ORIGIN: its length is 2, not 1"),
        ("400101 03", "ORIGIN: the value 3 is undefined"),
        ("c00101 00", "ORIGIN: its flags are 0xc0, not 0x40"),
        ("400206 0501 00000001", "AS_PATH: a segment is of an unknown type"),
        ("400206 0202 00000001", "AS_PATH: a segment runs past"),
        ("400207 0201 00000001 02", "AS_PATH: a stray byte"),
        ("400202 0200", "AS_PATH: a segment is empty"),
        ("400206 0201 00000000", "AS_PATH: it holds AS 0"),
        ("400206 0301 00000001", "AS_PATH: it has a confederation segment"),
        ("400305 c000020100", "NEXT_HOP: its length is 5, not 4"),
        ("800304 c0000201", "NEXT_HOP: its flags"),
        ("400304 00000000", "NEXT_HOP: the next hop 0.0.0.0 is not"),
        ("400304 ffffffff", "NEXT_HOP: the next hop 255.255.255.255 is not"),
        ("800402 0000", "MULTI_EXIT_DISC: its length is 2"),
        ("c00404 00000000", "MULTI_EXIT_DISC: its flags"),
        ("800600", "ATOMIC_AGGREGATE: its flags"),
        ("c00800", "COMMUNITIES: its length is 0, not a positive multiple of 4"),
        ("c00805 0000000000", "COMMUNITIES: its length is 5"),
        ("c01004 00000000", "EXTENDED_COMMUNITIES: its length is 4"),
        ("c01908 0000000000000000", "IPV6_EXTENDED_COMMUNITIES: its length is 8"),
        ("c02008 0000000000000000", "LARGE_COMMUNITIES: its length is 8"),
        ("c02302 0000", "ONLY_TO_CUSTOMER: its length is 2"),
        ("c08002 0000", "ATTR_SET: its length is 2"),
        ("c08008 00000001 400101 09", "ATTR_SET: within it, ORIGIN: the value 9"),
        ("c0800a 00000001 800f03 000201", "ATTR_SET: within it, MP_UNREACH_NLRI"),
        ("c0800b 00000001 c08004 00000001", "ATTR_SET: within it, ATTR_SET"),
        ("c0c805 00", "attribute 200: it runs past the end"),
        ("d0c800", "attribute 200: it runs past the end"),
        ("c0", "path attributes: a stray byte"),
        (&oversized, "path attributes: they take 4022 bytes"),
    ] {
        assert_withdrawn(&announcement(attribute), text);
    }
    assert_withdrawn(&body("", &[PATH, NEXT_HOP], PREFIX), "ORIGIN: it is missing");
    assert_withdrawn(&body("", &[ORIGIN, NEXT_HOP], PREFIX), "AS_PATH: it is missing");
    assert_withdrawn(&body("", &[ORIGIN, PATH], PREFIX), "NEXT_HOP: it is missing");
}

#[test]
fn a_withdrawal_covers_every_route_and_outranks_a_discard() {
    let body = body("08 0a", &[MP_REACH, ORIGIN, PATH, NEXT_HOP, "400601 00", "c00800"], PREFIX);
    let update = Update::decode(&body, WIDE).unwrap();
    assert_eq!(update.withdrawn, ["10.0.0.0/8", "198.51.100.0/24", "2001:db8:1::/48"].map(nlri));
    assert_eq!((update.announced.len(), update.faults.len()), (0, 2));
}

#[test]
fn attribute_discard() {
    let narrow_path = "400204 0201 fbf4";
    for (encoding, attribute, text) in [
        (WIDE, "400601 00", "ATOMIC_AGGREGATE: its length is 1"),
        (WIDE, "c00706 0001 c0000209", "AGGREGATOR: its length is 6, not 8"),
        (WIDE, "c00708 00000000 c0000209", "AGGREGATOR: it holds AS 0"),
        (WIDE, "400101 09", "ORIGIN: it appears again"),
        (WIDE, "c01106 0201 00000009", "AS4_PATH: it comes from a speaker of 4-byte ASNs"),
        (WIDE, "c01208 00000009 c0000209", "AS4_AGGREGATOR: it comes from"),
        (WIDE, "c01c00", "ENTROPY_LABEL_CAPABILITY: it may not cross"),
        (WIDE, "e02803 000000", "PREFIX_SID: it may not cross"),
        (NARROW, "c00708 00000001 c0000209", "AGGREGATOR: its length is 8, not 6"),
        (NARROW, "c01100", "AS4_PATH: it is empty"),
        (NARROW, "c01106 0202 00000009", "AS4_PATH: a segment runs past"),
        (NARROW, "c01106 0201 00000000", "AS4_PATH: it holds AS 0"),
        (NARROW, "c01206 0009 c0000209", "AS4_AGGREGATOR: its length is 6"),
    ] {
        let body = body("", &[ORIGIN, if encoding == WIDE { PATH } else { narrow_path }, NEXT_HOP, attribute], PREFIX);
        let update = faulty(&body, encoding, Consequence::Discard, text);
        assert_eq!(update.announced, [(route(&[64500], "192.0.2.1"), vec![nlri("198.51.100.0/24")])], "{text}");
    }
}

#[test]
fn attributes_that_do_not_count_may_be_malformed() {
    for attribute in ["400501 00", "800900", "c00a03 000000", "400301 00"] {
        let update = Update::decode(&body("", &[MP_REACH, ORIGIN, PATH, attribute], ""), WIDE).unwrap();
        assert_eq!((&update.announced[0].0, update.faults), (&route(&[64500], "2001:db8::1"), vec![]));
    }
}

#[test]
fn other_families_are_ignored() {
    let only = |family: Family| Encoding { families: family.into(), ..WIDE };
    for (body, encoding, text) in [
        (
            body("", &[MP_REACH, ORIGIN, PATH], ""),
            only(Family::Ipv4),
            "MP_REACH_NLRI: the session does not carry AFI 2",
        ),
        (announcement(""), only(Family::Ipv6), "NLRI: the session does not carry ipv4"),
        (body("", &["800f04 001946 ff"], ""), WIDE, "MP_UNREACH_NLRI: the session does not carry AFI 25, SAFI 70"),
    ] {
        let update = faulty(&body, encoding, Consequence::Ignore, text);
        assert_eq!(Update { faults: Vec::new(), ..update }, Update::default());
    }
}

/// UPDATEs that reset the session, with the NOTIFICATION's subcode and the start of the text.
pub fn resets() -> Vec<(Vec<u8>, u8, &'static str)> {
    let multiprotocol = |attribute| body("", &[ORIGIN, PATH, attribute], "");
    vec![
        (hex("0005 00 0000"), 1, "withdrawn routes: they run past"),
        (hex("0000 0005 400101 00"), 1, "path attributes: they run past"),
        (body("21 0a00000000", &[], ""), 10, "withdrawn routes: the prefix at byte 0"),
        (body("", &[ORIGIN, PATH, NEXT_HOP], "08 0a 18 c633"), 10, "NLRI: the prefix at byte 2"),
        (body("", &["400101 09", PATH, NEXT_HOP], "ff"), 10, "NLRI: the prefix at byte 0"),
        (announcement("40c800"), 2, "attribute 200: it is flagged as well-known"),
        (body("", &[MP_REACH, MP_REACH, ORIGIN, PATH], ""), 1, "MP_REACH_NLRI: it appears again"),
        (body("", &["800f03 000201", "800f03 000201"], ""), 1, "MP_UNREACH_NLRI: it appears again"),
        (multiprotocol("c00f03 000201"), 4, "MP_UNREACH_NLRI: its flags"),
        (multiprotocol("800f02 0002"), 9, "MP_UNREACH_NLRI: its length is 2"),
        (multiprotocol("800f04 000201 81"), 9, "MP_UNREACH_NLRI: the prefix at byte 0"),
        (multiprotocol("800e04 000201 00"), 9, "MP_REACH_NLRI: its length is 4"),
        (multiprotocol("800e06 000201 10 0000"), 9, "MP_REACH_NLRI: its next hop runs past"),
        (multiprotocol("800e0a 000201 04 c0000201 00 00"), 9, "MP_REACH_NLRI: a next hop of 4 bytes"),
        (multiprotocol("800e0e 000101 08 20010db800000001 00 00"), 9, "MP_REACH_NLRI: a next hop of 8 bytes"),
        (announcement("800e30 000201"), 1, "MP_REACH_NLRI: it runs past"),
        (body("", &[ORIGIN, "c0c8ff", MP_REACH], ""), 1, "attribute 200: it runs past"),
        (body(PREFIX, &["400101 09"], ""), 1, "ORIGIN: the value 9"),
    ]
}

#[test]
fn session_reset() {
    for (body, _, text) in resets() {
        let reset = Update::decode(&body, WIDE).expect_err(text).to_string();
        assert!(reset.starts_with(text), "{reset}");
    }
}
