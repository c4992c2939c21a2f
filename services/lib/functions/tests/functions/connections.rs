//! What counts as `established`, and for how long.

use crate::{
    Client,
    build::{ACK, FIN, Kind, Kind::*, Packet, RST, SYN, packet},
};

pub const STATEFUL: &str = "{default: drop, rules: [{established: true, action: pass}]}";
const WEB: &str =
    "{default: drop, rules: [{established: true, action: pass}, {destination-port: 443, action: {vlan: 7}}]}";

fn inbound(kind: Kind) -> Packet {
    packet(kind, "198.51.100.1:5000", "192.0.2.1:443")
}

fn outbound(kind: Kind) -> Packet {
    packet(kind, "192.0.2.1:443", "198.51.100.1:5000")
}

fn connected() -> Client {
    let mut client = Client::new(STATEFUL);
    client.outbound(&outbound(Tcp(SYN, 10, 0)));
    assert!(client.passes(&inbound(Tcp(SYN | ACK, 90, 11))));
    client.outbound(&outbound(Tcp(ACK, 11, 91)));
    client
}

#[test]
fn only_replies_come_in() {
    for (request, reply) in [(Udp, Udp), (Ping, Pong), (Gre, Gre), (Tcp(SYN, 1, 0), Tcp(RST | ACK, 0, 2))] {
        let mut client = Client::new(STATEFUL);
        assert!(!client.passes(&inbound(reply.clone())));
        client.outbound(&outbound(request));
        assert!(!client.passes(&packet(reply.clone(), "198.51.100.2:5000", "192.0.2.1:443")));
        assert_eq!(client.passes(&packet(reply.clone(), "198.51.100.1:5000", "192.0.2.1:444")), reply == Gre);
        assert!(client.passes(&inbound(reply)));
    }
}

#[test]
fn answers_open_nothing() {
    for (sent, tried) in [(Tcp(RST, 1, 0), Tcp(ACK, 1, 1)), (Tcp(SYN | ACK, 1, 1), Tcp(ACK, 1, 2)), (Pong, Ping)] {
        let mut client = Client::new(STATEFUL);
        client.outbound(&outbound(sent));
        assert!(!client.passes(&inbound(tried)));
    }
    let mut client = Client::new(STATEFUL);
    client.outbound(&outbound(Ping));
    assert!(!client.passes(&packet(Ping, "198.51.100.1:443", "192.0.2.1:443")));
    assert!(!connected().passes(&inbound(Tcp(SYN, 5, 0))));
}

#[test]
fn each_stage_has_its_timeout() {
    let lasts = |client: &dyn Fn() -> Client, probe: Kind, seconds: f64| {
        for (wait, is_alive) in [(seconds, true), (seconds + 2.0, false)] {
            let mut client = client();
            client.wait(wait);
            client.functions.expire(client.now);
            assert_eq!(client.functions.counts().connections, u64::from(is_alive), "{probe:?} after {wait}");
            assert_eq!(client.passes(&inbound(probe.clone())), is_alive);
        }
    };
    let after = |mut client: Client, sent: &[Kind], received: &[Kind]| {
        sent.iter().for_each(|kind| drop(client.outbound(&outbound(kind.clone()))));
        received.iter().for_each(|kind| assert!(client.passes(&inbound(kind.clone()))));
        client
    };
    let data = Tcp(ACK, 91, 11);
    lasts(&|| after(Client::new(STATEFUL), &[Udp], &[]), Udp, 120.0);
    lasts(&|| after(Client::new(STATEFUL), &[Udp], &[Udp]), Udp, 300.0);
    lasts(&|| after(Client::new(STATEFUL), &[Tcp(SYN, 10, 0)], &[Tcp(SYN | ACK, 90, 12)]), data.clone(), 120.0);
    lasts(&connected, data.clone(), 7440.0);
    lasts(&|| after(connected(), &[Tcp(FIN | ACK, 11, 91)], &[]), data.clone(), 7440.0);
    lasts(&|| after(connected(), &[Tcp(FIN | ACK, 11, 91)], &[Tcp(FIN | ACK, 91, 12)]), data.clone(), 30.0);
    lasts(&|| after(connected(), &[], &[Tcp(RST, 91, 0)]), data.clone(), 30.0);
    // A blind reset, and one that the host did not believe.
    lasts(&|| after(connected(), &[], &[Tcp(RST, 1 << 30, 0)]), data.clone(), 7440.0);
    lasts(&|| after(after(connected(), &[], &[Tcp(RST, 95, 0)]), &[Tcp(ACK, 11, 91)], &[]), data.clone(), 7440.0);
    // Picked up in mid-stream.
    lasts(&|| after(Client::new(STATEFUL), &[Tcp(ACK, 11, 91)], &[Tcp(ACK, 91, 11)]), data, 7440.0);
}

#[test]
fn traffic_keeps_a_connection_and_silence_ends_it_without_a_sweep() {
    let mut client = Client::new(STATEFUL);
    client.outbound(&outbound(Udp));
    for (wait, is_alive) in [(100.0, true), (290.0, true), (290.0, true), (310.0, false)] {
        client.wait(wait);
        assert_eq!(client.passes(&inbound(Udp)), is_alive);
    }
}

#[test]
fn a_connection_outlives_its_rule_only_by_established() {
    for (rules, is_answered, survives) in
        [(STATEFUL, true, true), (STATEFUL, false, false), ("{default: drop}", true, false)]
    {
        let mut client = Client::new(WEB);
        assert!(client.passes(&inbound(Udp)) && client.passes(&inbound(Udp)));
        if is_answered {
            client.outbound(&outbound(Udp));
        }
        client.apply(rules);
        assert_eq!(client.passes(&inbound(Udp)), survives, "{rules}");
    }
}

#[test]
fn a_connection_keeps_its_vlan() {
    let mut client = Client::new(WEB);
    assert_eq!(client.receive(&inbound(Tcp(SYN, 1, 0)).bytes()).unwrap().1, Some(7));
    client.outbound(&outbound(Tcp(SYN | ACK, 5, 2)));
    assert_eq!(client.receive(&inbound(Tcp(ACK, 2, 6)).bytes()).unwrap().1, Some(7));
    client.functions.outbound(&mut outbound(Ping).bytes(), Some(9), client.now);
    assert_eq!(client.receive(&inbound(Pong).bytes()).unwrap().1, Some(9));
}

#[test]
fn errors_come_in_if_they_quote_a_connection_to_its_own_host() {
    let mut client = connected();
    let error = |to, quoted: Packet| packet(TooBig, "203.0.113.1:0", to).carrying(&quoted.bytes()[..28]);
    assert!(client.passes(&error("192.0.2.1:0", outbound(Tcp(ACK, 11, 91)))));
    assert!(!client.passes(&error("192.0.2.2:0", outbound(Tcp(ACK, 11, 91)))));
    assert!(!client.passes(&error("192.0.2.1:0", outbound(Udp))));
}

#[test]
fn later_fragments_come_in_behind_a_first_that_passed_but_not_for_ever() {
    let mut client = Client::new(STATEFUL);
    let [first, later] = inbound(Udp).carrying(&[1; 40]).fragments(1);
    assert!(client.receive(&first).is_err() && client.receive(&later).is_err());
    client.outbound(&outbound(Udp));
    assert!(client.receive(&first).is_ok());
    assert!(client.receive(&inbound(Udp).carrying(&[1; 40]).fragments(2)[1]).is_err());
    assert_eq!((0..1000).filter(|_| client.receive(&later).is_ok()).count(), 128);
    assert!(client.receive(&first).is_ok());
    client.wait(6.0);
    assert!(client.receive(&later).is_err());
}

#[test]
fn no_state_is_kept_that_the_rules_do_not_need() {
    let nat = "rules: [{destination: 192.0.2.9, action: {rewrite: {destination: 10.0.0.1}}}]";
    for rules in
        ["rules: [{protocol: udp, action: {vlan: 3}}]", "rules: [action: {limit: {packets-per-second: 9}}]", nat]
    {
        let mut client = Client::new(rules);
        assert!(client.passes(&inbound(Udp)));
        client.outbound(&outbound(Ping));
        assert_eq!(client.functions.counts().connections, 0);
    }
}
