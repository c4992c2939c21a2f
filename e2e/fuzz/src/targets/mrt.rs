//! MRT files.

use std::collections::HashSet;

use ixward_bgp::{AsnWidth, Attributes, Encoding};
use ixward_mrt::{Dump, Event, Path, Peer, Reader};

use crate::samples;

/// A small compressed file can hold any number.
const MAX_EVENTS: usize = 10_000;

pub fn check(data: &[u8]) -> bool {
    let Ok(reader) = Reader::new(data) else { return false };
    let (mut seen, mut has_routes) = (HashSet::new(), false);
    for event in reader.take(MAX_EVENTS).flatten() {
        let peer = match event {
            Event::Seen(peer) => {
                seen.insert(peer.address);
                continue;
            }
            Event::Announce { peer, attributes, routes } => {
                assert_eq!(Attributes::from_bytes(attributes.as_bytes()).ok(), Some(attributes), "it is not canonical");
                assert!(routes.iter().all(|route| route.prefix == route.prefix.trunc()));
                has_routes = true;
                peer
            }
            Event::Withdraw { peer, .. } | Event::SessionLost { peer } | Event::Superseded { peer, .. } => peer,
            Event::Unrelated | Event::Fault(_) | Event::Unreadable(_) => continue,
        };
        assert!(seen.contains(&peer), "{peer} is named before it is seen");
    }
    has_routes
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (mut dump, mut table) = (Dump::new(1), Vec::new());
    for (paths, (prefix, attributes)) in (1..).zip(samples::routes()) {
        let peer = Peer { address: attributes.next_hop(), asn: 64500 };
        let paths: Vec<_> = (0..paths).map(|id| Path { peer, id, attributes: attributes.clone() }).collect();
        dump.add(prefix, &paths).expect("the peers are few");
    }
    dump.write(&mut table).expect("memory takes it");
    // BGP4MP_MESSAGE_AS4 (RFC 6396 4.4.3), which nothing here writes.
    let session = [0, 0, 0xfb, 0xf4, 0, 0, 0xfb, 0xf0, 0, 0, 0, 1, 198, 51, 100, 1, 198, 51, 100, 2];
    let record = |message: Vec<u8>| {
        let length = ((session.len() + message.len()) as u32).to_be_bytes();
        [&[0, 0, 0, 1, 0, 16, 0, 4][..], &length, &session, &message[..]].concat()
    };
    vec![table, samples::updates(Encoding::recorded(AsnWidth::Four, false)).into_iter().flat_map(record).collect()]
}
