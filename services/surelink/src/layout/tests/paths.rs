use std::time::Instant;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::layout::{MAX_PATHS, Path, Turns};
use crate::store::StoredLink;

fn names(paths: &[Path]) -> Vec<&str> {
    paths.iter().map(|path| path.name.as_str()).collect()
}

#[test]
fn both_ends_and_their_relays_derive_the_same_paths() {
    let (mut random, mut relayed, mut full) = (StdRng::seed_from_u64(7), 0, 0);
    for _ in 0..150 {
        let mut networks = ["a", "a6", "b", "b6", "c", "c6", "d", "d6", "e"];
        let members = (1..=5).map(|n| {
            networks.shuffle(&mut random);
            member(n, &networks[..random.random_range(1..=8)])
        });
        let directory = directory(members.collect(), Vec::new());
        let end = |own, peer, via: [u8; 3]| {
            let spec = Spec { via: via.map(party).into(), ..link_to(peer) };
            Site::new(&directory, own, "").up(&directory, spec).unwrap().links.remove(0).paths
        };
        let (there, back) = (end(1, 2, [3, 4, 5]), end(2, 1, [5, 3, 4]));
        assert_eq!(names(&there), names(&back));
        assert!(there.len() <= MAX_PATHS);
        full += usize::from(there.len() == MAX_PATHS);
        for (there, back) in there.iter().zip(&back) {
            let Some(relay) = there.relay else {
                assert_eq!((there.local, there.remote), (back.remote, back.local));
                continue;
            };
            let mut site = Site::new(&directory, (relay.asn - 64500) as u8, "relay: {for: [64501, 64502]}");
            let legs = site.follow(&directory, NOW).legs;
            let legs: Vec<_> = legs.iter().map(|(position, leg)| (*position, leg.local, leg.remote)).collect();
            assert_eq!(legs, [(relay.own, there.remote, there.local), (relay.peer, back.remote, back.local)]);
            relayed += 1;
        }
    }
    assert!(relayed > 100 && full > 0, "{relayed} relayed paths, and {full} full links");
}

#[test]
fn a_new_endpoint_leaves_the_other_paths_as_they_were() {
    let with = |networks| directory(vec![member(1, &["fabric", "fabric6", "transit"]), member(2, networks)], vec![]);
    let (before, after) = (with(&["transit", "cloud"]), with(&["transit", "fabric6", "fabric"]));
    let mut site = Site::new(&before, 1, "");
    let old = site.up(&before, link_to(2)).unwrap().links.remove(0).paths;
    let new = site.follow(&after, NOW).links.remove(0).paths;
    assert_eq!(names(&new), ["fabric", "fabric/v6", "transit"]);
    assert_eq!(old, new[2..]);
}

#[test]
fn says_why_there_is_no_path() {
    let members = vec![member(1, &["fabric"]), member(2, &[]), member(3, &["fabric6"]), member(4, &["fabric"])];
    let directory = directory(members, Vec::new());
    let link = |own, spec| Site::new(&directory, own, "").up(&directory, spec).unwrap().links.remove(0);
    assert!(link(1, link_to(2)).obstacle.unwrap().starts_with("AS64502 lists no surelink endpoints"));
    assert_eq!(link(2, link_to(1)).obstacle.unwrap(), "the directory does not list our endpoints yet");
    let apart = link(1, Spec { via: vec![party(4)], ..link_to(3) });
    assert_eq!(apart.obstacle.unwrap(), "no network is shared with AS64503: it is on fabric/v6, and we are on fabric");
    assert_eq!(apart.warnings[0], "the relay AS64504 shares no network with AS64503");
}

#[test]
fn a_second_port_must_be_named_but_disturbs_no_link() {
    let ports =
        vec![member(1, &["fabric"]), member(2, &["fabric"]), Enrolment { asn: 64502, ..member(3, &["fabric"]) }];
    let (one, two) = (directory(ports[..2].into(), Vec::new()), directory(ports, Vec::new()));
    let mut site = Site::new(&one, 1, "");
    let refusal = site.up(&two, link_to(2)).unwrap_err().to_string();
    assert_eq!(refusal, "AS64502 has several ports with surelink endpoints: name one of 192.0.2.2, 192.0.2.3");
    site.up(&one, link_to(2)).unwrap();
    assert_eq!(site.follow(&two, NOW).links[0].key, Some(key(2)));
    let named = Spec { peer: Party { port: Some([192, 0, 2, 3].into()), ..party(2) }, ..Spec::default() };
    assert_eq!(site.up(&two, named).unwrap().links[0].key, Some(key(3)));
}

#[test]
fn a_relay_stops_serving_a_revoked_key_and_an_expired_directory() {
    let directory = directory((1..=4).map(|n| member(n, &["fabric"])).collect(), Vec::new());
    let mut relay = Site::new(&directory, 3, "relay: {for: [AS64501, AS64502]}");
    let mut served = |directory: &Directory, now| -> Vec<_> {
        relay.follow(directory, now).legs.iter().map(|&(position, _)| directory.member(position).unwrap().asn).collect()
    };
    assert_eq!(served(&directory, NOW), [64501, 64502]);
    assert_eq!(served(&directory.clone().revoking([key(1)].into_iter()), NOW), [64502]);
    assert!(served(&directory, NOW + LIFETIME).is_empty());
}

#[test]
fn an_address_that_two_peers_list_goes_to_a_stock_peer_or_to_the_one_that_authenticates() {
    let copier = Enrolment { surelink_endpoints: member(3, &["transit"]).surelink_endpoints, ..member(2, &[]) };
    let directory = directory(vec![member(1, &["transit"]), copier, member(3, &["transit"])], Vec::new());
    let linked = |settings: &str| {
        let mut site = Site::new(&directory, 1, settings);
        site.up(&directory, link_to(2)).and_then(|_| site.up(&directory, link_to(3))).unwrap()
    };
    let (start, mut turns) = (Instant::now(), Turns::default());
    let mut paths_at = |layout: &Layout, seconds, is_authenticated| {
        let (mut layout, now) = (layout.clone(), start + Duration::from_secs(seconds));
        turns.pass(|_| is_authenticated, now);
        turns.settle(&mut layout, now);
        assert!(layout.links.iter().all(|link| link.paths.is_empty() == link.obstacle.is_some()));
        layout.links.iter().map(|link| link.paths.len()).collect::<Vec<_>>()
    };
    let both = linked("");
    let held = [(0, false), (4, false), (5, false), (60, true), (64, false), (65, false)];
    let held = held.map(|(seconds, is_authenticated)| paths_at(&both, seconds, is_authenticated));
    assert_eq!(held, [[1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [1, 0]]);

    let (address, key) = (both.links[1].paths[0].remote.ip(), key(9));
    let peer = format!("name: branch, address: {address}, key: '{key}', prefixes: [10.9.0.0/16]");
    let all = linked(&format!("stock-peers: [{{{peer}, own-prefixes: [10.1.0.0/16]}}]"));
    assert_eq!([70, 80].map(|seconds| paths_at(&all, seconds, false)), [[0, 0, 1]; 2]);
}

#[test]
fn the_last_of_128_links_can_be_changed_and_no_other_added() {
    let directory = directory((1..=3).map(|n| member(n, &["fabric"])).collect(), Vec::new());
    let mut site = Site::new(&directory, 1, "");
    site.stored.links.extend((10..137).map(|n| StoredLink { spec: link_to(n), ..StoredLink::default() }));
    site.up(&directory, link_to(2)).unwrap();
    site.up(&directory, Spec { via: vec![party(3)], ..link_to(2) }).unwrap();
    assert_eq!(site.up(&directory, link_to(3)).unwrap_err().to_string(), "there are 128 links, which is the limit");
}
