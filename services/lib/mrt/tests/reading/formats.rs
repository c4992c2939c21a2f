//! Each kind of record, and the habits of the routers that write them.

use ixward_mrt::{Event, Peers};

use crate::build::*;
use crate::{ONE, TWO, events, story};

const NET: &str = "198.51.100.0/24";

fn with_id(path_id: u32, destination: &str) -> Vec<u8> {
    [&path_id.to_be_bytes()[..], &prefix(destination)].concat()
}

#[test]
fn updates_in_every_subtype() {
    let plain = announce(ONE, NET, &path(&[64501]));
    let timed = record(17, MESSAGE_AS4, &[&[0, 0, 0, 7], &plain[12..]].concat());
    let old = message(ONE, 1, UPDATE, &update(&[], &old_path(&[64501, 70000]), &prefix(NET)));
    let with_ids = message(TWO, 9, UPDATE, &update(&with_id(1, NET), &path(&[70000]), &with_id(u32::MAX, NET)));
    assert_eq!(
        story(&[plain, timed, old, with_ids]),
        [
            "192.0.2.1 + 198.51.100.0/24 [64501]",
            "192.0.2.1 + 198.51.100.0/24 [64501]",
            "192.0.2.1 + 198.51.100.0/24 [64501 70000]",
            "2001:db8::2 - 198.51.100.0/24 (path 1)",
            "2001:db8::2 + 198.51.100.0/24 (path 4294967295) [70000]",
        ]
    );
}

#[test]
fn what_the_collector_sent_is_not_the_peers() {
    let sent = |code, body: &[u8]| message(ONE, 7, code, body);
    let records = [sent(UPDATE, &update(&[], &path(&[64496]), &prefix(NET))), sent(OPEN, &[])];
    assert_eq!(story(&records), [""; 0]);
}

#[test]
fn path_identifiers_are_found_whatever_the_subtype_says() {
    let recorded = |subtype, nlri: &[u8]| story(&[message(ONE, subtype, UPDATE, &update(&[], &path(&[1]), nlri))]);
    assert_eq!(recorded(MESSAGE_AS4, &with_id(2, NET)), ["192.0.2.1 + 198.51.100.0/24 (path 2) [1]"]);
    // These bytes also read as five valid prefixes.
    assert_eq!(recorded(MESSAGE_AS4, &with_id(1, "10.0.0.0/24")), ["192.0.2.1 + 10.0.0.0/24 (path 1) [1]"]);
    assert_eq!(recorded(9, &prefix(NET)), ["192.0.2.1 + 198.51.100.0/24 [1]"]);
    // And these as 10.0.0.0/8 with an identifier.
    let with_default = [prefix("0.0.0.0/0"), prefix("172.16.0.0/16"), prefix("10.0.0.0/8")].concat();
    assert_eq!(recorded(MESSAGE_AS4, &with_default), ["192.0.2.1 + 0.0.0.0/0, 172.16.0.0/16, 10.0.0.0/8 [1]"]);
    assert!(recorded(MESSAGE_AS4, &[33, 198, 51, 100, 0])[0].starts_with("unreadable"));
}

#[test]
fn a_session_ends_in_three_ways() {
    let ends = [state_change(ONE, 6, 1), message(ONE, 1, OPEN, &[]), message(ONE, 7, NOTIFICATION, &[6, 2])];
    assert_eq!(story(&ends), ["192.0.2.1 lost"; 3]);
    assert_eq!(story(&[state_change(ONE, 3, 2), state_change(ONE, 5, 6), message(ONE, 4, 4, &[])]), [""; 0]);
}

#[test]
fn dumps_in_every_subtype() {
    let attributes = path(&[64501]);
    let (entry, identified) = ((0, &[][..], &attributes[..]), (0, &[0, 0, 0, 9][..], &attributes[..]));
    let records = [
        peer_index("", &[ONE]),
        rib_record(2, &prefix(NET), &[entry, entry]),
        rib_record(10, &prefix("2001:db8::/32"), &[identified]),
        rib_record(6, &[&[0, 1, 1], &prefix(NET)[..]].concat(), &[entry]),
        rib_record(12, &[&[0, 1, 1], &with_id(5, NET)[..]].concat(), &[entry]),
        rib_record(6, &[&[0, 1, 128], &prefix(NET)[..]].concat(), &[entry]),
        rib_record(3, &prefix(NET), &[entry]),
    ];
    assert_eq!(
        story(&records),
        [
            "192.0.2.1 + 198.51.100.0/24 [64501]",
            "192.0.2.1 + 198.51.100.0/24 (path 1) [64501]",
            "192.0.2.1 + 2001:db8::/32 (path 9) [64501]",
            "192.0.2.1 + 198.51.100.0/24 [64501]",
            "192.0.2.1 + 198.51.100.0/24 (path 5) [64501]",
            "unrelated",
            "unrelated",
        ]
    );
}

#[test]
fn a_dump_replaces_only_its_own_view_and_family() {
    let replaced = |earlier: &[Vec<u8>], view, peers: &[Peer], destination| {
        let story = story(&[earlier.concat(), peer_index(view, peers), rib(0, destination, &path(&[1]))]);
        story.into_iter().filter(|line| line.contains("superseded")).collect::<Vec<_>>()
    };
    let dump = [peer_index("main", &[ONE]), rib(0, NET, &path(&[1]))];
    assert_eq!(replaced(&dump, "main", &[TWO], NET), ["192.0.2.1 superseded ipv4"]);
    assert_eq!(replaced(&dump, "main", &[ONE], "2001:db8::/32"), [""; 0]);
    assert_eq!(replaced(&dump, "other", &[ONE], NET), [""; 0]);
    let updates = [announce(ONE, NET, &path(&[1])), announce(TWO, NET, &path(&[2]))];
    assert_eq!(replaced(&updates, "main", &[ONE], NET), ["192.0.2.1 superseded ipv4"]);
}

#[test]
fn an_old_dump_begins_where_the_sequence_restarts_without_wrapping() {
    let restarts_after = |sequence| {
        let mut later = table_dump(ONE, 0, NET, &old_path(&[1]));
        later[3] += 1;
        story(&[table_dump(ONE, sequence, NET, &old_path(&[1])), later]).contains(&"192.0.2.1 superseded ipv4".into())
    };
    assert_eq!([0, 7, u16::MAX].map(restarts_after), [false, true, false]);
}

#[test]
fn peers_are_those_with_an_address_or_a_route() {
    let (own, placeholder, silent) = (("0.0.0.0", 0), ("::", 0), ("192.0.2.9", 64509));
    let file = [
        peer_index("", &[own, placeholder, silent]),
        rib(0, NET, &[]),
        table_dump(("192.0.2.3", 70003), 0, NET, &old_path(&[64500])),
        table_dump(("192.0.2.3", 70003), 1, NET, &old_path(&[70003, 64500])),
        message(TWO, 1, OPEN, &[]),
        state_change(TWO, 5, 6),
        message(TWO, 1, OPEN, &[]),
    ];
    let (events, mut peers) = (events(&file.concat()), Peers::default());
    events.iter().for_each(|event| peers.observe(event));
    let expected = [own, ("192.0.2.3", 70003), silent, TWO].map(|(address, asn)| (address.parse().unwrap(), asn));
    assert_eq!(peers.list().iter().map(|peer| (peer.address, peer.asn)).collect::<Vec<_>>(), expected);
    assert!(!events.iter().any(|event| matches!(event, Event::Fault(_) | Event::Unreadable(_))));
}

#[test]
fn compression_is_told_by_content_and_may_have_several_members() {
    let (first, second) = (announce(ONE, NET, &path(&[1])), withdraw(ONE, NET));
    for compress in [gzip, bzip2] {
        assert_eq!(story(&[compress(&first), compress(&second)]), story(&[first.clone(), second.clone()]));
    }
    let stamped_like_bzip2 = [b"BZh9", &first[4..]].concat();
    assert_eq!(story(&[stamped_like_bzip2]), story(&[first]));
}
