//! Random rules against a reference, and damaged packets.

use std::net::{IpAddr, SocketAddr};

use ixward_firewall::{Chain, compile, decide};
use ixward_functions::{Cause, Fate, Functions, Limits};
use ixward_matching::Pipeline;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    Client, SEED,
    build::{ACK, Kind::*, Packet, SYN, packet},
    header,
    translation::NAT,
};

fn address(is_ipv4: bool, network: u8, host: u8) -> IpAddr {
    if is_ipv4 { [10, network, 0, host].into() } else { [0xfd00, network.into(), 0, 0, 0, 0, 0, host.into()].into() }
}

fn rule(rng: &mut StdRng) -> String {
    let is_ipv4 = rng.random();
    let mut host = |network| address(is_ipv4, network, rng.random_range(0..4));
    let (public, inside, other) = (host(1), host(2), host(2));
    let port = rng.random_range(1..8);
    let conditions = [
        format!("destination: '{public}'"),
        format!("destination-port: {port}-{}", port + 2),
        format!("protocol: tcp, destination-port: {port}"),
        format!("source-port: 0-{}", rng.random::<u16>()),
        "protocol: udp".into(),
        "length: 0-90".into(),
    ];
    let actions = [
        "pass".into(),
        "drop".into(),
        format!("{{vlan: {port}}}"),
        format!("{{rewrite: {{destination-port: {port}}}}}"),
        format!("{{rewrite: {{destination: '{inside}'}}}}"),
        format!("{{rewrite: {{destination: ['{inside}', '{other}'], destination-port: {port}}}}}"),
    ];
    format!("{{{}, action: {}}}", conditions.choose(rng).unwrap(), actions.choose(rng).unwrap())
}

fn random_packet(remote: u8, rng: &mut StdRng) -> Packet {
    let kinds = [Tcp(SYN, rng.random(), 0), Tcp(SYN | ACK, 1, rng.random()), Udp, UdpWithoutChecksum, Ping, Pong, Gre];
    let (is_ipv4, is_routed) = (rng.random(), rng.random_bool(0.1));
    Packet {
        from: SocketAddr::new(address(is_ipv4, 0, remote), rng.random()),
        to: SocketAddr::new(address(is_ipv4, 1, rng.random_range(0..4)), rng.random_range(1..10)),
        kind: kinds.choose(rng).unwrap().clone(),
        payload: (0..rng.random_range(24..70)).map(|_| rng.random()).collect(),
        extended: rng.random(),
        bound_for: is_routed.then(|| address(is_ipv4, 3, 1)),
    }
}

#[test]
fn packets_through_every_party_equal_packets_built_as_the_rules_say() {
    let (mut rewritten, mut dropped, mut tagged) = (0, 0, 0);
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let functions = (0..=seed % 3).map(|_| {
            let rules: Vec<_> = (0..6).map(|_| rule(rng)).collect();
            format!("- {{default: {}, rules: [{}]}}\n", ["pass", "drop"].choose(rng).unwrap(), rules.join(", "))
        });
        let chain = Chain::parse(&format!("chain:\n{}", functions.collect::<String>())).unwrap();
        let program = compile(&chain, &SEED).unwrap();
        let packets: Vec<_> = (0..=u8::MAX).map(|remote| random_packet(remote, rng)).collect();
        let bytes = |at: usize, it: &Packet| if at.is_multiple_of(4) { it.fragments(9)[0].clone() } else { it.bytes() };
        let ips: Vec<_> = packets.iter().enumerate().map(|(at, packet)| bytes(at, packet)).collect();
        let judged: Vec<_> = ips.iter().map(|ip| (header(ip), &ip[..])).collect();
        for processors in [2, 3] {
            let now = std::time::Instant::now();
            let numbers = Pipeline::new(&program.table, processors, rng).unwrap().judge(&judged, now);
            let mut functions = Functions::new(Limits { inbound_connections: 256, outbound_connections: 0 }, &SEED);
            functions.prepare(&program.verdicts);
            for (at, packet) in packets.iter().enumerate() {
                let (mut ip, reference) = (ips[at].clone(), decide(&chain, &judged[at].0, false));
                let fate = functions.inbound(&program.verdicts[numbers[at] as usize], &mut ip, now).fate;
                let hosts = if reference.pool.is_empty() { &[packet.to.ip()] } else { &reference.pool[..] };
                let port = reference.port.filter(|_| judged[at].0.has_ports()).unwrap_or(packet.to.port());
                let built = |&host| bytes(at, &Packet { to: SocketAddr::new(host, port), ..packet.clone() });
                let opens = !matches!(packet.kind, Pong) && !matches!(packet.kind, Tcp(flags, ..) if flags != SYN);
                if !opens && hosts.iter().map(built).all(|rewritten| rewritten != ips[at]) {
                    assert_eq!((fate, &ip), (Fate::Drop(Cause::Untranslatable), &ips[at]));
                    continue;
                }
                let passed = Fate::Forward { vlan: reference.vlan };
                assert_eq!(fate, if reference.drops { Fate::Drop(Cause::Rule) } else { passed });
                assert!(hosts.iter().map(built).any(|expected| expected == ip), "{packet:?}: {reference:?}");
                rewritten += u32::from(ip != ips[at]);
                dropped += u32::from(reference.drops);
                tagged += u32::from(reference.vlan.is_some());
            }
        }
    }
    assert!(rewritten > 2000 && dropped > 3000 && tagged > 1000, "{rewritten} {dropped} {tagged}");
}

#[test]
fn damaged_packets_break_nothing() {
    let (rng, mut client) = (&mut StdRng::seed_from_u64(1), Client::new(NAT));
    let mut samples = Vec::new();
    for [remote, public, inside] in
        [["198.51.100.1:1", "192.0.2.1:2", "10.0.0.2:8443"], ["[fd01::1]:1", "[2001:db8::1]:2", "[fd00::2]:8443"]]
    {
        for kind in [Tcp(SYN, 1, 0), Tcp(ACK, 1, 1), Udp, Ping, Pong, Gre] {
            for extended in [false, true] {
                let build = |from, to| Packet { extended, ..packet(kind.clone(), from, to).carrying(&[1; 30]) };
                let verdict = client.verdict(&build(remote, public).bytes());
                for (from, to) in [(remote, public), (inside, remote)] {
                    let error = packet(TooBig, from, to).carrying(&build(to, from).bytes());
                    let [first, later] = build(from, to).fragments(1);
                    let forms = [build(from, to).bytes(), error.bytes(), first, later];
                    samples.extend(forms.map(|ip| (ip, (from == remote).then(|| verdict.clone()))));
                }
            }
        }
    }
    for _ in 0..500_000 {
        let (sample, verdict) = samples.choose(rng).unwrap();
        let mut ip = sample.clone();
        for _ in 0..rng.random_range(0..4) {
            ip[rng.random_range(0..sample.len())] = *[rng.random(), 0, 1, 43, 44, 51, 131, 0x4f].choose(rng).unwrap();
        }
        ip.truncate(rng.random_range(0..2 * sample.len()));
        let before = ip.clone();
        client.wait(0.01);
        match verdict {
            Some(verdict) => {
                let fate = client.functions.inbound(verdict, &mut ip, client.now).fate;
                assert!(matches!(fate, Fate::Forward { .. }) || ip == before);
            }
            None => _ = client.functions.outbound(&mut ip, None, client.now),
        }
        assert!(client.functions.counts().connections <= 2 * u64::from(crate::ROOM));
    }
    assert!(client.functions.counts().dropped_malformed > 1000 && client.functions.counts().passed > 100_000);
    client.wait(8000.0);
    client.functions.expire(client.now);
    assert_eq!(client.functions.counts().connections, 0);
}
