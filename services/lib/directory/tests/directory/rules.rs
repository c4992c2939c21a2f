use std::{net::Ipv6Addr, time::Duration};

use ixward_directory::{
    Authorisation, Directory, Error, MAX_ADDRESSES, MAX_NAME_BYTES, MAX_WIDTH, Mac, PrefixRange, Roster, SecretKey,
    Side, SignedDirectory,
};

use crate::{draft, expiry, key, member, roster};

#[track_caller]
pub fn assert_refused(change: impl FnOnce(&mut Roster), cause: &str) {
    let mut roster = roster(1..=2);
    change(&mut roster);
    let message = Directory::draft(roster, None, expiry()).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn members_and_servers_are_found_by_key() {
    let directory = draft(roster([7, 3]), None);
    assert_eq!(directory.member_by_key(&key(3)), directory.member(1));
    assert_eq!(directory.member(1).unwrap().enrolment(), member(3));
    assert_eq!(directory.member(2), None);
    assert_eq!(directory.place_of(&directory.pairs()[0].server(Side::A.other()).key), Some((0, Side::B)));
    assert_eq!(directory.place_of(&key(3)), None);
    assert_eq!(Side::BOTH.map(|side| directory.pairs()[0].server(side).host()), ["a.example.net", "2001:db8::1"]);
}

#[test]
fn no_key_or_address_is_shared() {
    assert_refused(|r| r.members[1].key = key(1), "AS64501 at 10.0.0.1 and AS64502 at 10.0.0.2 have the same key");
    assert_refused(
        |r| r.members[0].key = r.pairs[0].servers[1].key,
        "server B of pair 0 and AS64501 at 10.0.0.1 have the same key",
    );
    assert_refused(
        |r| r.pairs[0].servers[0].key = r.pairs[0].servers[1].key,
        "server A of pair 0 and server B of pair 0 have the same key",
    );
    assert_refused(|r| r.pairs[0].servers[1].endpoint = "A.example.net:7179".into(), "two servers");
    for address in ["10.0.0.1", "10.0.0.2", "::ffff:10.0.0.1"] {
        assert_refused(|r| r.members[1].addresses.push(address.parse().unwrap()), "listed twice");
    }
}

#[test]
fn unusable_values_are_refused() {
    assert_refused(|r| r.route_server_asn = 0, "the route server has AS number 0");
    assert_refused(|r| r.members[0].asn = 0, "AS number 0");
    assert_refused(|r| r.members[0].addresses.clear(), "has 0 addresses");
    assert_refused(|r| r.members[0].addresses = (10..27).flat_map(|n| member(n).addresses).collect(), "17 addresses");
    for name in ["a\nb", "\u{1b}[2J", "a\u{202e}b", &"n".repeat(MAX_NAME_BYTES + 1)] {
        assert_refused(|r| r.members[0].name = name.into(), "the name of AS64501");
    }
    for endpoint in ["", "a", "a:", ":1", "a:0", "a:65536", "a:+1", "::1:7179", "https://a:1", "a b:1", "10.0.0.256:1"]
    {
        assert_refused(|r| r.pairs[0].servers[0].endpoint = endpoint.into(), "is not a host and port");
    }
    assert_refused(|r| *r = roster(0..=MAX_WIDTH), "needs 8193 positions");
    assert_eq!(Directory::draft(roster([1]), None, expiry() + Duration::from_secs(1 << 40)), Err(Error::Expiry));
}

fn authorisation(asn: u32, prefix: &str, min_length: u8, max_length: u8) -> Authorisation {
    let prefixes = vec![PrefixRange { prefix: prefix.parse().unwrap(), min_length, max_length }];
    Authorisation { asn, prefixes, origins: vec![asn, 64510], max_prefixes: [Some(0), None], one_sided: [true, false] }
}

#[test]
fn authorisations_and_macs_survive_the_file() {
    let mut roster = roster(1..=2);
    roster.authorisations = vec![authorisation(1, "192.0.2.0/24", 24, 24), authorisation(2, "2001:db8::/32", 40, 128)];
    let file = SignedDirectory::new(&draft(roster.clone(), None)).encode();
    assert_eq!(SignedDirectory::decode(&file).unwrap().unverified().unwrap().roster(), roster);
    let shown: Vec<_> = roster.authorisations.iter().map(|entry| entry.prefixes[0].to_string()).collect();
    assert_eq!(shown, ["192.0.2.0/24", "2001:db8::/32^40-128"]);
}

#[test]
fn impossible_authorisations_are_refused() {
    for (prefix, min, max) in
        [("192.0.2.1/24", 24, 24), ("192.0.2.0/24", 23, 24), ("::/0", 9, 8), ("10.0.0.0/8", 8, 33)]
    {
        assert_refused(|r| r.authorisations = vec![authorisation(1, prefix, min, max)], "of AS1 has host bits, or");
    }
    for asns in [[0, 1], [1, 1], [2, 1]] {
        assert_refused(|r| r.authorisations = asns.map(|asn| authorisation(asn, "::/0", 0, 0)).into(), "out of order");
    }
    assert_refused(|r| r.members[0].macs = vec![Mac([2; 6]); 17], "17 MAC addresses");
}

#[test]
fn macs_are_read_as_vendors_write_them() {
    for text in ["00:00:5e:00:53:0a", "00-00-5E-00-53-0A", "0000.5e00.530a", " 00005e00530a "] {
        assert_eq!(text.parse::<Mac>().unwrap().to_string(), "00:00:5e:00:53:0a");
    }
    for text in ["", "00:00:5e:00:53", "00:00:5e:00:53:0a:00", "00:00:5e:00:53:0g"] {
        assert!(text.parse::<Mac>().is_err(), "{text}");
    }
}

#[test]
fn the_odd_peers_of_a_dump_are_accepted() {
    let mut roster = roster(1..=3);
    roster.members[0].asn = 23456;
    roster.members[1].asn = roster.route_server_asn;
    roster.members[2].addresses = vec!["0.0.0.0".parse().unwrap()];
    assert_eq!(draft(roster.clone(), None).roster(), roster);
}

#[test]
fn a_directory_at_every_limit_fits_a_file() {
    let mut roster = roster(0..MAX_WIDTH);
    for (index, member) in roster.members.iter_mut().enumerate() {
        let numbers = index * MAX_ADDRESSES..(index + 1) * MAX_ADDRESSES;
        member.addresses = numbers.map(|number| Ipv6Addr::from_bits(number as u128).into()).collect();
        (member.asn, member.name) = (u32::MAX, "n".repeat(MAX_NAME_BYTES));
    }
    let directory = draft(roster, None);
    let mut signed = SignedDirectory::new(&directory);
    (0..2).for_each(|_| signed.sign(&SecretKey::generate()));
    assert!(SignedDirectory::decode(&signed.encode()).unwrap().unverified().unwrap() == directory);
}
