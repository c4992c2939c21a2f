//! The writer, against the reader and bgpdump.

#![cfg(test)]

use std::process::Command;

use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};
use ixward_mrt::{Dump, Error, Event, MAX_PEERS, Path, Peer, Reader};

fn path(address: &str, asn: u32, id: u32, next_hop: &str) -> Path {
    let attributes = Attributes::new(Origin::Igp, &[asn, 64510], next_hop.parse().unwrap());
    Path { peer: Peer { address: address.parse().unwrap(), asn }, id, attributes }
}

/// The first and last prefixes have a peer with several paths.
fn table() -> Vec<(&'static str, Vec<Path>)> {
    let one = |id, next_hop| path("192.0.2.1", 64501, id, next_hop);
    let two = |id| path("2001:db8::2", 4_200_000_002, id, "2001:db8::2");
    let mut tagged = one(0, "192.0.2.1");
    tagged.attributes =
        tagged.attributes.with_med(5).with_community(Community(1, 2)).with_large_community(LargeCommunity(3, 4, 5));
    vec![
        ("0.0.0.0/0", vec![one(7, "192.0.2.1"), one(7, "192.0.2.11")]),
        ("198.51.100.128/25", vec![tagged, two(0)]),
        ("2001:db8:100::/41", vec![one(0, "2001:db8::1")]),
        ("2001:db8:200::/48", vec![two(1), two(2)]),
    ]
}

fn written() -> Vec<u8> {
    let (mut dump, mut file) = (Dump::new(1_700_000_000), Vec::new());
    table().iter().for_each(|(prefix, paths)| dump.add(prefix.parse().unwrap(), paths).unwrap());
    dump.write(&mut file).unwrap();
    file
}

#[test]
fn the_reader_finds_every_route() {
    let (mut peers, mut routes, mut ids) = (Vec::new(), Vec::new(), Vec::new());
    for event in Reader::new(written().as_slice()).unwrap() {
        match event.unwrap() {
            Event::Seen(peer) => peers.push(peer.asn),
            Event::Announce { peer, attributes, routes: names } => {
                routes.push((names[0].prefix.to_string(), peer, attributes));
                ids.push(names[0].path_id);
            }
            other => panic!("{other:?}"),
        }
    }
    let flat = |(prefix, paths): (&'static str, Vec<Path>)| {
        paths.into_iter().map(move |path| (prefix.to_owned(), path.peer.address, path.attributes))
    };
    assert_eq!(routes, table().into_iter().flat_map(flat).collect::<Vec<_>>());
    assert_eq!((peers, ids), (vec![64501, 4_200_000_002], vec![7, 8, 0, 0, 0, 1, 2]));
}

#[test]
fn bgpdump_finds_every_route() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, written()).unwrap();
    let output =
        Command::new("bgpdump").args(["-v", "-m", "-l"]).arg(file.path()).output().expect("bgpdump is installed");
    let expected = "\
TABLE_DUMP2_AP|1700000000|B|192.0.2.1|64501|0.0.0.0/0|7|64501 64510|IGP|192.0.2.1|0|0|||NAG||
TABLE_DUMP2_AP|1700000000|B|192.0.2.1|64501|0.0.0.0/0|8|64501 64510|IGP|192.0.2.11|0|0|||NAG||
TABLE_DUMP2|1700000000|B|192.0.2.1|64501|198.51.100.128/25|64501 64510|IGP|192.0.2.1|0|5|1:2|3:4:5|NAG||
TABLE_DUMP2|1700000000|B|2001:db8::2|4200000002|198.51.100.128/25|4200000002 64510|IGP|2001:db8::2|0|0|||NAG||
TABLE_DUMP2|1700000000|B|192.0.2.1|64501|2001:db8:100::/41|64501 64510|IGP|2001:db8::1|0|0|||NAG||
TABLE_DUMP2_AP|1700000000|B|2001:db8::2|4200000002|2001:db8:200::/48|1|4200000002 64510|IGP|2001:db8::2|0|0|||NAG||
TABLE_DUMP2_AP|1700000000|B|2001:db8::2|4200000002|2001:db8:200::/48|2|4200000002 64510|IGP|2001:db8::2|0|0|||NAG||
";
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
}

#[test]
fn a_dump_has_no_more_peers_than_can_be_read() {
    let mut dump = Dump::new(0);
    let mut add = |asn| dump.add(Default::default(), &[path("192.0.2.1", asn, 0, "192.0.2.1")]);
    (1..=MAX_PEERS as u32).for_each(|asn| add(asn).unwrap());
    assert!(matches!(add(u32::MAX), Err(Error::TooManyPeers)));
}
