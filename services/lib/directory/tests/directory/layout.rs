//! Pairs, gateways, classic ports and the peering LAN.

use ixward_directory::{ClassicPort, PairId, Roster, Server, ServerPair, Side, SignedDirectory};

use crate::{draft, key, member, roster, rules::assert_refused};

fn pair(id: PairId) -> ServerPair {
    ServerPair {
        id,
        servers: [100, 200].map(|n| Server { key: key(n + id), endpoint: format!("rs.example:{}", n + id) }),
    }
}

fn classic(n: u32) -> ClassicPort {
    let member = member(n);
    ClassicPort { asn: member.asn, name: member.name, addresses: member.addresses }
}

/// The first member becomes the gateway.
fn with_classic(roster: &mut Roster, ports: &[ClassicPort]) {
    roster.members[0].gateway = true;
    roster.classic_ports = ports.to_vec();
}

#[test]
fn all_of_it_survives_the_file_and_is_indexed() {
    for ids in [[0, 15], [3, 1]] {
        let mut roster = roster(1..=2);
        roster.pairs = ids.map(pair).into();
        with_classic(&mut roster, &[classic(4), classic(2), ClassicPort { asn: 64504, ..classic(5) }]);
        roster.peering_lans = vec!["10.0.0.0/24".parse().unwrap()];
        roster.blackhole_next_hops = vec!["10.0.0.66".parse().unwrap()];
        let file = SignedDirectory::new(&draft(roster.clone(), None)).encode();
        let directory = SignedDirectory::decode(&file).unwrap().unverified().unwrap();
        roster.pairs.sort_by_key(|pair| pair.id);
        assert_eq!(directory.roster(), roster);

        assert_eq!(directory.place_of(&key(200 + ids[1])), Some((ids[1], Side::B)));
        assert_eq!((directory.pair(ids[0]), directory.pair(2)), (Some(&pair(ids[0])), None));
        assert_eq!((directory.has_gateway(), directory.classic_asns()), (true, &[64502, 64504][..]));
        let both = "::ffff:10.0.0.2".parse().unwrap();
        assert_eq!(
            (directory.member_at(both), directory.classic_port_at(both)),
            (directory.member(1), Some(&classic(2)))
        );
        let hops = ["0.0.0.0/0", "::/0"].map(|prefix| directory.blackhole_next_hop(&prefix.parse().unwrap()));
        assert_eq!(hops, [Some(roster.blackhole_next_hops[0]), None]);
    }
}

#[test]
fn pairs_share_nothing() {
    assert_refused(|r| r.pairs.clear(), "no pair");
    assert_refused(|r| r.pairs.push(pair(0)), "the pair number 0 is listed twice");
    assert_refused(|r| r.pairs.push(pair(16)), "not from 0 to 15");
    assert_refused(|r| r.pairs = vec![pair(1), ServerPair { id: 2, ..pair(1) }], "two servers have the endpoint");
    let mut second = pair(1);
    second.servers[1].key = key(u32::MAX);
    assert_refused(|r| r.pairs.push(second), "server A of pair 0 and server B of pair 1 have the same key");
}

#[test]
fn a_gateway_has_an_as_number_of_its_own() {
    assert_refused(|r| r.classic_ports.push(classic(3)), "no member is a gateway");
    assert_refused(|r| (r.members[0].gateway, r.members[0].asn) = (true, 64496), "as the route server");
    assert_refused(|r| (r.members[0].gateway, r.members[0].asn) = (true, 64502), "as AS64502 at 10.0.0.2");
    assert_refused(|r| with_classic(r, &[classic(1)]), "as the classic port of AS64501");
    let mut twins = roster(1..=2);
    twins.members.iter_mut().for_each(|member| (member.gateway, member.asn) = (true, 64499));
    assert_eq!(twins.validate(), Ok(()));
}

#[test]
fn the_lan_is_consistent() {
    assert_refused(|r| with_classic(r, &[classic(3), classic(3)]), "10.0.0.3 is listed twice");
    assert_refused(|r| with_classic(r, &[ClassicPort { asn: 1, ..classic(2) }]), "10.0.0.2 is listed twice");
    assert_refused(|r| with_classic(r, &[ClassicPort { name: "\n".into(), ..classic(3) }]), "the name of the classic");
    assert_refused(|r| r.peering_lans.push("10.0.0.1/24".parse().unwrap()), "write 10.0.0.0/24");
    assert_refused(
        |r| r.blackhole_next_hops = [member(8).addresses, member(9).addresses].concat(),
        "only one blackhole",
    );
}
