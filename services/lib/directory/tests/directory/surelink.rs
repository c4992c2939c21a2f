//! The ports' surelink endpoints.

use ixward_directory::{Roster, Server, SignedDirectory, SplitboxHost, SurelinkEndpoint};
use proptest::{collection::vec, prelude::*, sample::Index};

use crate::{draft, key, roster, rules::assert_refused, seeded};

/// Each as in `fabric=10.0.0.1:4500`.
fn endpoints(texts: &[&str]) -> Vec<SurelinkEndpoint> {
    let parts = texts.iter().map(|text| text.split_once('=').unwrap());
    parts
        .map(|(network, address)| SurelinkEndpoint { network: network.into(), address: address.parse().unwrap() })
        .collect()
}

#[track_caller]
fn refused(texts: &[&str], cause: &str) {
    let change = |roster: &mut Roster| {
        let server = Server { key: key(100), endpoint: "entry.example:1".into() };
        roster.splitbox_entries = vec![SplitboxHost { server, addresses: vec![[10, 0, 1, 1].into()] }];
        roster.peering_lans = vec!["10.0.0.0/24".parse().unwrap()];
        roster.members[0].surelink_endpoints = endpoints(texts);
    };
    assert_refused(change, cause);
}

#[test]
fn endpoints_survive_the_file_in_order_and_may_be_another_members_too() {
    let in_order = endpoints(&["fabric=10.0.0.1:4500", "transit=198.51.100.1:9", "transit=[2001:db8::7]:4500"]);
    let mut roster = roster(1..=2);
    roster.peering_lans = vec!["10.0.0.0/24".parse().unwrap()];
    roster.members[0].surelink_endpoints = in_order.iter().rev().cloned().collect();
    roster.members[1].surelink_endpoints = in_order[1..].to_vec();
    let file = SignedDirectory::new(&draft(roster, None)).encode();
    let directory = SignedDirectory::decode(&file).unwrap().unverified().unwrap();
    assert_eq!(directory.members()[0].surelink_endpoints, in_order);
    assert_eq!(directory.roster().members[1].surelink_endpoints, in_order[1..]);
}

#[test]
fn an_endpoint_is_unicast_and_nobody_elses() {
    let ipv4 = ["0.0.0.0", "127.0.0.1", "169.254.1.1", "224.0.0.1", "255.255.255.255"];
    let ipv6 = ["[::]", "[::1]", "[::ffff:10.0.0.2]", "[fe80::1]", "[ff02::1]", "[2001:db8::1%2]"];
    for address in ipv4.iter().chain(&ipv6) {
        refused(&[&format!("a={address}:4500")], "cannot be a surelink endpoint");
    }
    refused(&["a=10.0.0.1:0"], "it needs a port");
    refused(&["a=10.0.0.2:1"], "AS64501 at 10.0.0.1: the surelink endpoint at 10.0.0.2 has the address of AS64502");
    refused(&["a=10.0.1.1:1"], "has the address of the SplitBox entry");
    refused(&["a=10.0.0.9:1"], "is on the peering LAN");
}

#[test]
fn a_network_and_a_family_name_one_endpoint() {
    for network in ["", "Fabric", "a b", "a\n", "via-1", &"a".repeat(17)] {
        refused(&[&format!("{network}=10.0.0.1:1")], "must be 1 to 16 of a-z");
    }
    refused(&["a=10.0.0.1:1", "a=198.51.100.1:1"], "one network and family");
    refused(&["a=10.0.0.1:1", "b=10.0.0.1:1"], "one address and port");
    refused(&["a=10.0.0.1:1"; 9], "the limit is 8");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_file_is_refused_or_keeps_the_rules(damage in vec(any::<(Index, u8)>(), 1..4)) {
        let mut roster = roster([1]);
        roster.members[0].surelink_endpoints = endpoints(&["a=10.0.0.1:1", "b=10.0.0.1:2", "b=[2001:db8::7]:4500"]);
        let server = Server { key: key(100), endpoint: "p:1".into() };
        roster.splitbox_processors = vec![SplitboxHost { server, addresses: vec![[10, 0, 0, 2].into()] }];
        let mut file = SignedDirectory::new(&draft(roster, None)).encode();
        for (place, byte) in damage {
            *place.get_mut(&mut file) = byte;
        }
        if let Ok(directory) = SignedDirectory::decode(&file).and_then(|signed| signed.unverified()) {
            prop_assert_eq!(directory.roster().validate(), Ok(()));
            prop_assert!(directory.members().iter().all(|member| member.surelink_endpoints.is_sorted()));
        }
    }
}
