//! NAT and pools.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
};

use ixward_functions::Cause;

use crate::{
    Client,
    build::{ACK, FIN, Kind::*, Packet, RST, SYN, packet},
    header,
};

/// A remote end, a public one and the inside one.
const ENDS: [[&str; 3]; 2] = [
    ["198.51.100.1:5000", "192.0.2.1:443", "10.0.0.2:8443"],
    ["[2001:db8:f::1]:5000", "[2001:db8::1]:443", "[fd00::2]:8443"],
];

pub const NAT: &str = "
default: drop
rules:
- {established: true, action: pass}
- {destination: 192.0.2.0/24, fragment: [none, first], action: {rewrite: {destination: 10.0.0.2, destination-port: 8443}}}
- {destination: '2001:db8::/64', fragment: [none, first], action: {rewrite: {destination: 'fd00::2', destination-port: 8443}}}
";

fn pool(hosts: impl Iterator<Item = u8>) -> String {
    let hosts: Vec<_> = hosts.map(|host| format!("10.0.0.{host}")).collect();
    format!("rules: [{{destination-port: 443, action: {{rewrite: {{destination: [{}]}}}}}}]", hosts.join(","))
}

fn request(port: u16) -> Packet {
    packet(Udp, &format!("198.51.100.1:{port}"), "192.0.2.1:443").carrying(&[3; 40])
}

fn backend(client: &mut Client, port: u16) -> IpAddr {
    header(&client.inbound(&request(port))).destination_address()
}

#[test]
fn both_directions_are_translated_with_their_fragments() {
    for [remote, public, inside] in ENDS {
        let mut client = Client::new(NAT);
        for (there, back) in [
            (Tcp(SYN, 1, 0), Tcp(SYN | ACK, 7, 2)),
            (Tcp(ACK, 2, 8), Tcp(ACK, 8, 2)),
            (Udp, Udp),
            (Ping, Pong),
            (Gre, Gre),
        ] {
            let there = |to| packet(there.clone(), remote, to).carrying(&[5; 41]);
            let back = |from| packet(back.clone(), from, remote).carrying(&[6; 41]);
            assert_eq!(client.inbound(&there(public)), there(inside).bytes());
            assert_eq!(client.outbound(&back(inside)), back(public).bytes());
            assert_eq!(there(public).fragments(1).map(|ip| client.receive(&ip).unwrap().0), there(inside).fragments(1));
            assert_eq!(back(inside).fragments(2).map(|ip| client.send(&ip)), back(public).fragments(2));
        }
    }
}

#[test]
fn every_udp_checksum_comes_out_right() {
    let ([remote, public, inside], mut client) = (ENDS[0], Client::new(NAT));
    let mut all_ones = 0;
    for word in 0..=u16::MAX {
        let datagram = |to| packet(Udp, remote, to).carrying(&word.to_be_bytes());
        let rewritten = client.inbound(&datagram(public));
        assert_eq!(rewritten, datagram(inside).bytes());
        all_ones += u32::from(rewritten[26..28] == [0xff; 2]);
    }
    assert_eq!(all_ones, 1);
}

#[test]
fn errors_are_translated_with_their_quotes_however_short() {
    for ([remote, public, inside], router) in ENDS.into_iter().zip(["203.0.113.1:0", "[2001:db8:e::1]:0"]) {
        for (there, back) in [(Tcp(SYN, 1, 0), Tcp(SYN | ACK, 7, 2)), (Udp, Udp), (Ping, Pong)] {
            let mut client = Client::new(NAT);
            client.inbound(&packet(there.clone(), remote, public));
            client.outbound(&packet(back.clone(), inside, remote));
            for kept in [8, 9, 16, 18, 19, 40] {
                let error = |from, to, quoted: Packet| {
                    let ip = if quoted.from.is_ipv4() { 20 } else { 40 };
                    packet(TooBig, from, to).carrying(&quoted.carrying(&[9; 33]).bytes()[..ip + kept])
                };
                let inbound = |local| error(router, local, packet(back.clone(), local, remote));
                let outbound = |local| error(local, remote, packet(there.clone(), remote, local));
                assert_eq!(client.inbound(&inbound(public)), inbound(inside).bytes());
                assert_eq!(client.outbound(&outbound(inside)), outbound(public).bytes());
            }
        }
    }
}

#[test]
fn one_host_answers_from_whichever_address_was_asked() {
    let rules = "rules: [{destination: 192.0.2.0/24, action: {rewrite: {destination: 203.0.113.2}}}]";
    let (remote, host) = ("198.51.100.1:5000", "203.0.113.2:53");
    for (there, back) in [(Udp, Udp), (Tcp(SYN, 1, 0), Tcp(SYN | ACK, 7, 2)), (Ping, Pong)] {
        let mut client = Client::new(rules);
        let publics = ["192.0.2.1:53", "192.0.2.2:53", host];
        let seen = publics.map(|public| {
            let ip = client.inbound(&packet(there.clone(), remote, public));
            let at = if there == Ping { 24 } else { 20 };
            let seen = format!("198.51.100.1:{}", u16::from_be_bytes([ip[at], ip[at + 1]]));
            assert_eq!(ip, packet(there.clone(), &seen, host).bytes());
            seen
        });
        assert_eq!(seen[0], remote);
        for (public, seen) in publics.into_iter().zip(seen) {
            assert_eq!(
                client.outbound(&packet(back.clone(), host, &seen)),
                packet(back.clone(), public, remote).bytes()
            );
        }
    }
    let mut client = Client::new(rules);
    assert!(client.passes(&packet(Gre, remote, "192.0.2.1:0")));
    assert_eq!(client.receive(&packet(Gre, remote, "192.0.2.2:0").bytes()), Err(Cause::Untranslatable));
}

#[test]
fn a_translated_connection_resumes_after_a_restart() {
    let ([remote, public, inside], mut client) = (ENDS[0], Client::new(NAT));
    client.outbound(&packet(Tcp(ACK, 8, 2), inside, remote));
    assert_eq!(client.inbound(&packet(Tcp(ACK, 2, 8), remote, public)), packet(Tcp(ACK, 2, 8), remote, inside).bytes());
    assert_eq!(
        client.outbound(&packet(Tcp(ACK, 8, 2), inside, remote)),
        packet(Tcp(ACK, 8, 2), public, remote).bytes()
    );
}

#[test]
fn a_pool_is_even_and_a_change_moves_few_flows() {
    let picks = |rules: &str| {
        let mut client = Client::new(rules);
        (1..=4000).map(|port| backend(&mut client, port)).collect::<Vec<_>>()
    };
    let (before, after) = (picks(&pool(1..=8)), picks(&pool(1..=7)));
    let mut loads = BTreeMap::new();
    before.iter().for_each(|address| *loads.entry(address).or_insert(0) += 1);
    assert!(loads.len() == 8 && loads.values().all(|load| (420..580).contains(load)), "{loads:?}");
    assert!(before.iter().zip(&after).all(|(old, new)| (old != new) == (*old == IpAddr::from([10, 0, 0, 8]))));
}

#[test]
fn a_connection_stays_with_its_host_while_the_rules_name_it() {
    let mut client = Client::new(&pool(1..=2));
    let picks = |client: &mut Client| (1..=30).map(|port| backend(client, port)).collect::<Vec<_>>();
    let before = picks(&mut client);
    client.apply(&pool(1..=50));
    assert_eq!(picks(&mut client), before);
    for (port, &host) in (1..).zip(&before) {
        let expected = Packet { to: SocketAddr::new(host, 443), ..request(port) };
        assert_eq!(request(port).fragments(port).map(|ip| client.receive(&ip).unwrap().0), expected.fragments(port));
        client.outbound(&Packet { from: expected.to, to: expected.from, ..expected });
    }
    client.apply(&pool(2..=2));
    assert_eq!(picks(&mut client), [IpAddr::from([10, 0, 0, 2]); 30]);
    client.apply(&pool(2..=2).replace("443", "444"));
    assert_eq!(picks(&mut client), [request(1).to.ip(); 30]);
}

#[test]
fn a_fragment_that_overtakes_its_first_goes_the_same_way() {
    let mut client = Client::new(&pool(1..=50).replace("destination-port: 443", "protocol: udp"));
    for host in 1..50 {
        let [first, later] =
            packet(Udp, &format!("198.51.100.{host}:1"), "192.0.2.1:2").carrying(&[0; 40]).fragments(1);
        let [later, first] = [later, first].map(|ip| header(&client.receive(&ip).unwrap().0).destination);
        assert_eq!(later, first);
    }
}

#[test]
fn a_syn_on_a_live_connections_ports_neither_takes_it_over_nor_reaches_its_old_host() {
    let rules = |host| {
        format!("rules: [{{established: true, action: pass}}, {{action: {{rewrite: {{destination: {host}}}}}}}]")
    };
    let (remote, public, old) = ("198.51.100.1:999", "192.0.2.1:80", "10.0.0.1:80");
    let mut client = Client::new(&rules("10.0.0.1"));
    client.inbound(&packet(Tcp(SYN, 1, 0), remote, public));
    client.outbound(&packet(Tcp(SYN | ACK, 5, 2), old, remote));
    client.inbound(&packet(Tcp(ACK, 2, 6), remote, public));
    client.apply(&rules("10.0.0.2"));
    assert_eq!(client.receive(&packet(Tcp(SYN, 77, 0), remote, public).bytes()), Err(Cause::Untranslatable));
    assert_eq!(client.inbound(&packet(Tcp(ACK, 2, 6), remote, public)), packet(Tcp(ACK, 2, 6), remote, old).bytes());
}

#[test]
fn a_packet_that_opens_no_connection_is_not_rewritten() {
    for [remote, public, _] in ENDS {
        let mut client = Client::new(NAT);
        for kind in [Tcp(RST, 1, 0), Tcp(SYN | ACK, 1, 1), Tcp(0, 1, 0), Tcp(FIN, 1, 0), Pong, TooBig] {
            let stray = packet(kind, remote, public).carrying(&[0; 40]);
            for ip in [&stray.bytes(), &stray.fragments(1)[0]] {
                assert_eq!(client.receive(ip), Err(Cause::Untranslatable), "{stray:?}");
            }
        }
    }
}

#[test]
fn a_server_that_speaks_on_a_forgotten_connection_does_not_show_itself() {
    for rules in [NAT, &NAT.replace("- {established: true, action: pass}", "")] {
        for ([remote, public, inside], router) in ENDS.into_iter().zip(["10.0.0.1:0", "[fd00::1]:0"]) {
            let mut client = Client::new(rules);
            client.inbound(&packet(Tcp(SYN, 1, 0), remote, public));
            assert!(client.lets_out(&packet(Tcp(SYN | ACK, 7, 2), inside, remote).bytes()));
            client.wait(200.0);
            for kind in [Tcp(SYN | ACK, 7, 2), Tcp(FIN | ACK, 8, 2), Tcp(RST, 8, 0), Pong] {
                let late = packet(kind, inside, remote).carrying(&[0; 40]);
                assert!(!client.lets_out(&late.bytes()) && !client.lets_out(&late.fragments(1)[1]), "{late:?}");
            }
            for quoted in packet(Udp, remote, inside).carrying(&[0; 40]).fragments(1) {
                assert!(!client.lets_out(&packet(TooBig, router, remote).carrying(&quoted).bytes()));
            }
            for own in [Tcp(SYN, 1, 0), Tcp(ACK, 2, 2), Udp, Ping] {
                assert!(client.lets_out(&packet(own, inside, remote).bytes()));
            }
        }
    }
    let mut client = Client::new("rules: [{destination-port: 443, action: {rewrite: {destination-port: 48443}}}]");
    let answer = |from| packet(Tcp(FIN | ACK, 7, 2), from, ENDS[0][0]).bytes();
    assert_eq!(["192.0.2.1:48443", "192.0.2.1:22"].map(|from| client.lets_out(&answer(from))), [false, true]);
}
