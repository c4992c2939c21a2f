//! Damaged input never panics, and whatever is accepted from it is safe to pass on.

use ixward_bgp::{AsnWidth, Attributes, Family, Nlri, RibEntry, Update};
use rand::prelude::*;

use crate::session::{CAPABILITIES, Peer, open};
use crate::wire::*;

const ROUNDS: usize = 30_000;
const OPTIONAL: &str = "800404 00000032 400600 c00808 fbf40002 fbf40001 c01008 4002fbf400000001 \
    c0200c 0000fbf4 00000001 00000002 c02304 0000fbf4 c08008 0000fbf4 400101 00 e0c803 010203";
const WIDE_PATH: &str = "400210 0201 0000fbf4 0102 0000fbf5 fa56ea00 c00708 fa56ea00 c0000209";
const NARROW_PATH: &str = "40020c 0202 0001 5ba0 0102 0002 0003 c00706 5ba0 c0000209 c0110c 0201 fa56ea00 0101 00000002 c01208 fa56ea00 c0000209";

/// Runs `accepts` on mutants of `valid`, of which a fair part must be accepted and a fair part refused.
fn mutate(valid: &[u8], mut accepts: impl FnMut(&[u8]) -> bool) {
    assert!(accepts(valid));
    let mut rng = StdRng::seed_from_u64(valid.len() as u64);
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let mut bytes = valid.to_vec();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, rng.random()),
                2 if bytes.len() > 1 => drop(bytes.remove(at)),
                3 => bytes[at] = rng.random(),
                4 => bytes[at] = [0, 1, 2, 4, 14, 16, 32, 128, 255][rng.random_range(0..9)],
                _ => bytes[at] ^= 1 << rng.random_range(0..8),
            }
        }
        accepted += usize::from(accepts(&bytes));
    }
    assert!((ROUNDS / 50..ROUNDS * 49 / 50).contains(&accepted), "{accepted} mutants were accepted");
}

/// Another member accepts the attributes, and either kind of router reads them back unchanged and without a fault.
fn assert_safe(attributes: &Attributes) {
    assert_eq!(Attributes::from_bytes(attributes.as_bytes()).as_ref(), Ok(attributes));
    assert_eq!(attributes.with_prepend(9, 2).as_path().length(), attributes.as_path().length() + 2);
    let prefix: Nlri = nlri(if attributes.next_hop().is_ipv4() { "10.0.0.0/8" } else { "2001:db8::/32" });
    for encoding in [WIDE, NARROW] {
        let read = updates(&sent(prefix, attributes, encoding), encoding);
        assert_eq!(read[0].announced, [(attributes.clone(), vec![prefix])]);
    }
}

#[test]
fn updates_from_routers() {
    let with_path_id = "800e20 000201 10 20010db8000000000000000000000001 00 00000007 30 20010db80001";
    for (encoding, body) in [
        (WIDE, body("08 0a", &[MP_REACH, ORIGIN, WIDE_PATH, NEXT_HOP, OPTIONAL, "800f05 000201 08 20"], PREFIX)),
        (NARROW, body("", &[ORIGIN, NARROW_PATH, NEXT_HOP], PREFIX)),
        (ADD_PATH, body("00000001 08 0a", &[with_path_id, ORIGIN, PATH], "")),
    ] {
        mutate(&body, |bytes| {
            let announced = Update::decode(bytes, encoding).unwrap_or_default().announced;
            announced.iter().inspect(|(attributes, _)| assert_safe(attributes)).count() > 0
        });
    }
}

#[test]
fn attributes_from_members() {
    let valid = decoded(&[ORIGIN, WIDE_PATH, NEXT_HOP, OPTIONAL], WIDE);
    mutate(valid.as_bytes(), |bytes| Attributes::from_bytes(bytes).inspect(assert_safe).is_ok());
}

#[test]
fn entries_from_dumps() {
    for (list, family, width) in [
        ([ORIGIN, NARROW_PATH, NEXT_HOP, OPTIONAL], Family::Ipv4, AsnWidth::Two),
        ([ORIGIN, WIDE_PATH, MP_REACH, OPTIONAL], Family::Ipv6, AsnWidth::Four),
    ] {
        mutate(&hex(&list.concat()), |bytes| {
            let entry = RibEntry::decode(bytes, family, width, address("192.0.2.9"));
            entry.inspect(|entry| assert_safe(&entry.attributes)).is_ok()
        });
    }
}

#[test]
fn whole_sessions() {
    let others = "0200 4508 00010101 00020101 4006 0078 00010180 0506 000100010002 090103 0600";
    let stream = [
        open(&format!("{CAPABILITIES} {others}")),
        message(4, &[]),
        message(2, &body("", &[ORIGIN, PATH, NEXT_HOP], PREFIX)),
        message(5, &hex("00010001")),
        message(3, b"\x06\x02\x04back"),
    ];
    mutate(&stream.concat(), |bytes| {
        let mut peer = Peer::connected();
        let Err(ended) = peer.send(bytes) else { return false };
        assert!(!ended.to_string().contains(char::is_control), "{ended}");
        let is_peers_own = ended.to_string().starts_with("the peer sent NOTIFICATION");
        assert_eq!(peer.read().iter().filter(|(kind, _)| *kind == 3).count(), usize::from(!is_peers_own));
        is_peers_own
    });
}
