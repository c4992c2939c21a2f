//! Small files that the tests write, with their results spelled out.

use std::fs;

use crate::build::*;
use crate::{Outcome, Scratch, Tables};

const ONE: Peer = ("192.0.2.1", 64501);
const TWO: Peer = ("192.0.2.2", 64502);
const WIDE: Peer = ("2001:db8::3", 4_200_000_003);
const RS: u32 = 64496;

fn replay(file: &[u8]) -> Outcome {
    let scratch = Scratch::new();
    scratch.replay(&scratch.input(file), "AS64496")
}

fn tables<const N: usize>(tables: [(Peer, &[&str]); N]) -> Tables {
    tables.map(|((address, _), lines)| (address.into(), lines.iter().map(ToString::to_string).collect())).into()
}

/// Two members with a route each.
fn pair() -> [Vec<u8>; 2] {
    [announce(ONE, "10.1.0.0/16", &path(&[64501])), announce(TWO, "10.2.0.0/16", &path(&[64502, 70000]))]
}

fn pair_tables() -> Tables {
    tables([(ONE, &["10.2.0.0/16|192.0.2.2|64502 70000"]), (TWO, &["10.1.0.0/16|192.0.2.1|64501"])])
}

#[test]
fn plain_gzip_and_bzip2_give_the_same_tables() {
    let plain = pair().concat();
    for file in [gzip(&plain), bzip2(&plain), plain] {
        assert_eq!(replay(&file).whole(), pair_tables());
    }
}

#[test]
fn a_lost_session_takes_its_routes_along() {
    let from = |peer: Peer, destination| announce(peer, destination, &path(&[peer.1]));
    let file = [
        from(ONE, "10.1.0.0/16"),
        from(TWO, "10.2.0.0/16"),
        from(WIDE, "10.3.0.0/16"),
        state_change(ONE, 6, 1),
        message(TWO, MESSAGE_AS4, NOTIFICATION, &[6, 2]),
        message(WIDE, MESSAGE_AS4, OPEN, &[]),
        from(ONE, "10.4.0.0/16"),
        from(ONE, "10.5.0.0/16"),
        withdraw(ONE, "10.5.0.0/16"),
    ];
    let left = ["10.4.0.0/16|192.0.2.1|64501"];
    assert_eq!(replay(&file.concat()).whole(), tables([(ONE, &[]), (TWO, &left), (WIDE, &left)]));
}

#[test]
fn a_later_dump_replaces_an_earlier_one() {
    let (index, own) = (peer_index("main", &[ONE, TWO, ("0.0.0.0", 0)]), ("0.0.0.0", 0));
    let attributes = path(&[64501]);
    let first = [index.clone(), rib(0, "10.1.0.0/16", &attributes)].concat();
    let second = [index, rib(0, "2001:db8::/32", &attributes), rib(2, "0.0.0.0/0", &[])].concat();
    let (from_own, from_one) = ("0.0.0.0/0|0.0.0.0|", "2001:db8::/32|192.0.2.1|64501");
    let expected = tables([(own, &[from_one]), (ONE, &[from_own]), (TWO, &[from_own, from_one])]);
    assert_eq!(replay(&[first, second].concat()).whole(), expected);
}

#[test]
fn a_peer_recorded_as_23456_takes_its_asn_from_its_paths() {
    let hidden = ("192.0.2.3", 70003);
    let from_one = |sequence, destination, large| {
        table_dump(ONE, sequence, destination, &[old_path(&[64501]), communities(&[], &[large])].concat())
    };
    let file = [
        from_one(0, "10.1.0.0/16", [RS, 0, 70003]),
        from_one(1, "10.2.0.0/16", [RS, 0, 23456]),
        table_dump(hidden, 2, "10.3.0.0/16", &old_path(&[70003, 64999])),
    ];
    let expected = tables([(ONE, &["10.3.0.0/16|192.0.2.3|70003 64999"]), (hidden, &["10.2.0.0/16|192.0.2.1|64501"])]);
    assert_eq!(replay(&file.concat()).whole(), expected);
}

#[test]
fn communities_choose_the_receivers_and_the_prepends() {
    let second_port = ("192.0.2.11", 64501);
    let tagged = |destination, standard: &[_], large: &[_]| {
        announce(ONE, destination, &[path(&[64501, 7]), communities(standard, large)].concat())
    };
    let file = [
        peer_index("", &[TWO, WIDE, second_port]),
        tagged("10.1.0.0/16", &[[0, 64502], [RS, 64502]], &[[RS, 102, WIDE.1]]),
        tagged("10.2.0.0/16", &[[0, RS]], &[[RS, 1, WIDE.1]]),
        tagged("10.3.0.0/16", &[[65501, RS], [65513, 64502]], &[[RS, 0, WIDE.1]]),
    ];
    let expected = tables([
        (ONE, &[]),
        (second_port, &["10.1.0.0/16|192.0.2.1|64501 7", "10.3.0.0/16|192.0.2.1|64501 64501 7"]),
        (TWO, &["10.3.0.0/16|192.0.2.1|64501 64501 64501 64501 7"]),
        (WIDE, &["10.1.0.0/16|192.0.2.1|64501 64501 64501 7", "10.2.0.0/16|192.0.2.1|64501 7"]),
    ]);
    assert_eq!(replay(&file.concat()).whole(), expected);
}

#[test]
fn a_malformed_record_is_reported_and_harms_no_other() {
    let [first, second] = pair();
    let place = format!("error: record 2 at byte {}: ", first.len());
    let outcome = replay(&[first, message(ONE, MESSAGE_AS4, UPDATE, &[0, 9]), second].concat());
    assert!(outcome.stderr.contains(&place) && outcome.stderr.contains("withdrawn routes"), "{}", outcome.stderr);
    assert_eq!((outcome.status, outcome.tables), (3, pair_tables()));
}

#[test]
fn a_faulty_route_is_withdrawn_with_a_warning() {
    let routes = [path(&[64501]), path(&[64501, 0])].map(|path| announce(ONE, "10.9.0.0/16", &path));
    let outcome = replay(&[pair(), routes].concat().concat());
    assert!(outcome.stderr.starts_with("warning: record 4") && outcome.stderr.contains("AS 0"), "{}", outcome.stderr);
    assert_eq!(outcome.whole(), pair_tables());
}

#[test]
fn a_truncated_file_is_replayed_up_to_the_break() {
    let outcome = replay(&[&pair().concat(), &withdraw(ONE, "10.1.0.0/16")[..30]].concat());
    assert!(outcome.stderr.contains("record 3") && outcome.stderr.contains("truncated"), "{}", outcome.stderr);
    assert_eq!((outcome.status, outcome.tables), (3, pair_tables()));
}

#[test]
fn a_file_of_no_use_fails_with_its_cause() {
    for (file, cause) in
        [(&b""[..], "empty"), (b"<html></html>", "not an MRT file"), (&record(16, 4, &[]), "no BGP peer")]
    {
        let outcome = replay(file);
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
        assert_eq!((outcome.status, outcome.tables.len()), (1, 0));
    }
}

#[test]
fn only_earlier_tables_are_replaced() {
    let scratch = Scratch::new();
    scratch.replay(&scratch.input(&[&pair()[0][..], &state_change(WIDE, 1, 2)].concat()), "64496").whole();
    let mut expected = pair_tables();
    for name in ["notes", "192.0.2.99"] {
        fs::write(scratch.path(&format!("out/{name}.txt")), "mine\n").unwrap();
        expected.insert(name.into(), vec!["mine".into()]);
    }
    assert_eq!(scratch.replay(&scratch.input(&pair().concat()), "64496").whole(), expected);

    let outcome = scratch.replay(&scratch.input(&state_change(("192.0.2.99", 64599), 1, 2)), "64496");
    assert!(outcome.stderr.contains("192.0.2.99.txt is not a replay's table"), "{}", outcome.stderr);
    assert_eq!((outcome.status, outcome.tables), (1, expected));
}
