//! Files that are malformed, cut short, or not MRT at all.

use std::io::Write;

use ixward_mrt::{Error, Event, MAX_PEERS, Reader};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::build::*;
use crate::{ONE, TWO, events, story};

const NET: &str = "198.51.100.0/24";
const ANNOUNCED: &str = "192.0.2.1 + 198.51.100.0/24 [64501]";
const HEADER_BYTES: usize = 12;

fn good() -> Vec<u8> {
    announce(ONE, NET, &path(&[64501]))
}

fn read(file: &[u8]) -> Result<Vec<Event>, Error> {
    Reader::new(file)?.collect()
}

/// One record of each kind that has routes.
fn specimens() -> Vec<Vec<u8>> {
    let attributes = [path(&[64501, 70000]), communities(&[[0, 1]], &[[1, 2, 3]])].concat();
    vec![
        peer_index("main", &[ONE, TWO]),
        rib(1, "2001:db8::/32", &attributes),
        rib_record(8, &prefix(NET), &[(0, &[0, 0, 0, 1], &attributes), (1, &[0, 0, 0, 2], &[])]),
        table_dump(ONE, 0, NET, &old_path(&[70000])),
        announce(TWO, NET, &attributes),
        withdraw(ONE, NET),
        state_change(ONE, 6, 1),
    ]
}

#[test]
fn a_malformed_record_is_named_and_skipped() {
    let cases = [
        (record(99, 0, &[1, 2, 3]), "its type, 99, is unknown"),
        (record(5, 1, &[]), "its type, 5, is deprecated"),
        (record(17, 4, &[1]), "too short for its microseconds"),
        (record(16, 2, &[]), "BGP4MP subtype 2 is not supported"),
        (record(16, 4, &[0; 9]), "too short for its interface index"),
        (record(16, 4, &[&good()[HEADER_BYTES..], &[0]].concat()), "has 48 bytes, but claims 47"),
        (message(ONE, MESSAGE_AS4, UPDATE, &[0, 9]), "withdrawn routes: they run past the end"),
        (record(13, 1, &[0, 0]), "PEER_INDEX_TABLE is cut short"),
        (rib(0, NET, &[]), "no readable PEER_INDEX_TABLE"),
        (rib_record(2, &[33, 1, 2, 3, 4, 5], &[]), "too long for ipv4"),
        (table_dump(ONE, 0, "192.0.2.0/33", &[]), "192.0.2.0/33 is not a prefix"),
    ];
    for (bad, cause) in cases {
        let [before, complaint, after] = &story(&[good(), bad, good()])[..] else { panic!("{cause}") };
        assert_eq!([before, after], [ANNOUNCED; 2]);
        assert!(complaint.starts_with(&format!("unreadable record 2 at byte {}: ", good().len())), "{complaint}");
        assert!(complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn a_bad_entry_spares_the_others_in_its_record() {
    let (fine, bad_origin) = (path(&[64501]), attribute(0x40, 1, &[9]));
    let entries = [(7, &[][..], &fine[..]), (1, &[], &bad_origin), (0, &[], &fine)];
    let story = story(&[peer_index("", &[ONE, TWO]), rib_record(2, &prefix(NET), &entries)]);
    assert!(story[0].starts_with("unreadable record 2") && story[0].contains("no peer 7"), "{story:?}");
    assert!(story[1].starts_with("fault in record 2") && story[1].contains("ORIGIN"), "{story:?}");
    assert_eq!(story[2..], [ANNOUNCED]);
}

#[test]
fn a_faulty_update_withdraws_its_routes() {
    let story = story(&[announce(ONE, NET, &path(&[64501, 0]))]);
    assert!(story[0].starts_with("fault in record 1") && story[0].contains("AS 0"), "{story:?}");
    assert_eq!(story[1..], ["192.0.2.1 - 198.51.100.0/24"]);
}

#[test]
fn a_file_of_no_use_is_refused() {
    for empty in [Vec::new(), gzip(&[]), bzip2(&[])] {
        assert!(matches!(read(&empty), Err(Error::Empty)));
    }
    let text = b"TABLE_DUMP2|1601382631|B|192.0.2.1|64501|198.51.100.0/24";
    for other in [text.into(), gzip(text), vec![0; 100], vec![1]] {
        assert!(matches!(read(&other), Err(Error::NotMrt)));
    }
    assert_eq!(read(&good()[..20]).unwrap_err().to_string(), "record 1 at byte 0: the file is truncated");
}

#[test]
fn no_truncation_passes_for_a_whole_file() {
    let plain = [good(), good()].concat();
    for file in [gzip(&plain), bzip2(&plain), plain] {
        for length in (0..file.len()).filter(|&length| file[..length] != good()) {
            let told = read(&file[..length]).map_or(true, |events| matches!(events.last(), Some(Event::Unreadable(_))));
            assert!(told, "{length} of {} bytes", file.len());
        }
    }
}

#[test]
fn compressed_data_that_breaks_off_between_records_is_truncated() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(&good()).and_then(|()| encoder.flush()).unwrap();
    assert!(story(&[encoder.get_ref().clone()])[1].contains("the file is truncated"));
}

#[test]
fn limits_are_refused_at_once() {
    let huge = [&record(16, 4, &[])[..8], &[0xff; 4]].concat();
    let story = story(&[good(), huge, good()]);
    assert!(story.len() == 2 && story[1].contains("4294967295 bytes, over the limit of 16 MiB"), "{story:?}");

    let peers: Vec<_> = (0..=MAX_PEERS).map(|number| (&*format!("2001:db8::{number:x}").leak(), 64501)).collect();
    assert_eq!(events(&peer_index("", &peers[1..])).len(), MAX_PEERS);
    assert!(matches!(read(&peer_index("", &peers)), Err(Error::TooManyPeers)));
}

#[test]
fn a_tail_of_zeros_is_one_error() {
    let story = story(&[good(), vec![0; 1 << 20]]);
    assert!(story.len() == 2 && story[0] == ANNOUNCED && story[1].contains("only zeros"), "{story:?}");
}

#[test]
fn a_file_that_expands_hugely_is_cut_off() {
    let ospf = record(11, 0, &vec![0; 1 << 20]);
    let story = story(&[bzip2(&ospf).repeat(1000)]);
    assert!(story.len() < 100 && story[story.len() - 1].contains("expands more than 500 times"), "{story:?}");
}

#[test]
fn damage_within_a_record_never_reaches_the_next() {
    let mut rng = StdRng::seed_from_u64(6396);
    let last = announce(("192.0.2.77", 64577), NET, &path(&[64577]));
    let expected = events(&last).pop();
    for _ in 0..20_000 {
        let mut records = specimens();
        let victim = &mut records[rng.random_range(0..7)];
        let mut body = victim.split_off(HEADER_BYTES);
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..body.len());
            body[at] = [0, 0xff, rng.random(), body[at].wrapping_add(1)][rng.random_range(0..4)];
        }
        body.truncate(rng.random_range(0..body.len() * 4));
        *victim = record(victim[5].into(), victim[7].into(), &body);
        assert_eq!(events(&[records.concat(), last.clone()].concat()).pop(), expected, "{records:02x?}");
    }
}

#[test]
fn damage_anywhere_yields_no_more_events_than_bytes() {
    let mut rng = StdRng::seed_from_u64(8050);
    let plain = specimens().concat();
    for (file, rounds) in [(gzip(&plain), 2000), (bzip2(&plain), 200), (plain.clone(), 20_000)] {
        for _ in 0..rounds {
            let mut file = file.clone();
            for _ in 0..rng.random_range(1..6) {
                let at = rng.random_range(0..file.len());
                file[at] = rng.random();
            }
            assert!(read(&file).map_or(0, |events| events.len()) < plain.len());
        }
    }
}
