//! A server's whole state, read from its process, holds nothing that it is promised not to learn.

use std::{fs, os::unix::fs::FileExt};

use ixward_bgp::{Attributes, LargeCommunity, Origin};
use ixward_directory::Side;
use ixward_lab::Exchange;
use ixward_proto::routes::announcement;
use ixward_routes::{
    agent::announcements,
    policy::Treatment,
    seal::PlainRoute,
    share::{ExportVector, Share},
};

use crate::{
    lab::{ROUTE_SERVER_ASN, exchange, members, nlri, quiesce, route},
    raw::Raw,
};

/// The server's log and every writable page of its memory.
struct State(Vec<Vec<u8>>);

impl State {
    fn of(exchange: &Exchange, side: Side) -> Self {
        let pid = exchange.server_pid(side).unwrap();
        let memory = fs::File::open(format!("/proc/{pid}/mem")).unwrap();
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        let regions = maps.lines().filter(|line| line.contains(" rw")).filter_map(|line| {
            let (start, end) = line.split_once(' ')?.0.split_once('-')?;
            let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
            let mut region = vec![0; (end - start) as usize];
            // The process runs on, and may have given a region back.
            memory.read_at(&mut region, start).ok().map(|_| region)
        });
        Self(regions.chain([fs::read(exchange.server_log(side)).unwrap()]).collect())
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|region| memchr::memmem::find(region, bytes).is_some())
    }
}

fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

#[tokio::test]
async fn no_as_path_or_community_is_in_a_server() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<3>(&exchange);
    let (path, tag, denial) =
        ([64500, 4_233_445_566, 4_211_223_344], [4_255_667_788, 7, 9], [ROUTE_SERVER_ASN, 0, 64502]);
    let large = |[global, first, second]: [u32; 3]| LargeCommunity(global, first, second);
    let planted = Attributes::new(Origin::Igp, &path, [192, 0, 2, 1].into());
    let planted = planted.with_large_community(large(tag)).with_large_community(large(denial));
    (0..500).for_each(|index| members[0].announce(nlri(index), &planted).unwrap());
    quiesce(&members).await;
    assert_eq!(members.each_ref().map(|member| member.counts().held_routes), [0, 500, 0]);
    for side in Side::BOTH {
        let state = State::of(&exchange, side);
        assert!(state.holds(&path[2].to_ne_bytes()), "the origin AS is public, and the search should find it");
        for secret in [path, tag, denial].map(|words| words.map(u32::to_be_bytes).concat()) {
            assert!(memchr::memmem::find(planted.as_bytes(), &secret).is_some(), "the search is for the wrong bytes");
            assert!(!state.holds(&secret));
        }
        assert!(!state.holds(b"4233445566") && !state.holds(b"4255667788"));
    }
}

#[tokio::test]
async fn a_denied_member_finds_no_way_to_the_key_in_a_servers_memory() {
    let (_folder, exchange) = exchange(3).await;
    let (announcer, mut allowed, mut denied) =
        (Raw::session(&exchange, 0).await, Raw::session(&exchange, 1).await, Raw::session(&exchange, 2).await);
    let route =
        PlainRoute { announcer: 0, nlri: nlri(0), attributes: route(0), relayed: false, roster: Default::default() };
    let (_, pair) = announcements(&route, &ExportVector::new(3, [(1, Treatment::default())]), &mut rand::rng());
    let key_shares = pair.each_ref().map(|announcement| match announcement.share.as_ref().unwrap() {
        announcement::Share::Seed(seed) => Share::from_seed(seed.as_array().unwrap(), 3).key(),
        announcement::Share::Explicit(bytes) => Share::from_bytes(bytes, 3).unwrap().key(),
    });
    let key = xor(&key_shares[0], &key_shares[1]);
    for (stream, announcement) in announcer.iter().zip(pair) {
        stream.announce(&exchange, announcement).await;
    }
    let halves = async |[a, b]: &mut [Raw; 2]| {
        [a.dispatch(|half| !half.keys.is_empty()).await.keys, b.dispatch(|half| !half.keys.is_empty()).await.keys]
    };
    let (allowed, denied) = (halves(&mut allowed).await, halves(&mut denied).await);
    assert_eq!(xor(&allowed[0], &allowed[1]), key);

    for side in Side::BOTH {
        let (own, other) = (side.index(), side.other().index());
        let state = State::of(&exchange, side);
        assert!(state.holds(&key_shares[own]), "the search should find the server's own share");
        // No block of memory makes the key, alone or with any of what the member and that server have.
        let known = [&denied[own][..], &denied[other], &key_shares[own]];
        for subset in 0..8 {
            let chosen = known.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
            let missing = chosen.fold(key.clone(), |missing, (_, block)| xor(&missing, block));
            assert!(missing != [0; 16] && !state.holds(&missing));
        }
    }
}
