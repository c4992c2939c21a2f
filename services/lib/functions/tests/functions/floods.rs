//! Full tables.

use crate::{
    Client, ROOM,
    build::{ACK, FIN, Kind, Kind::*, Packet, SYN, packet},
    translation::NAT,
};

fn inbound(kind: Kind, port: u32) -> Packet {
    packet(kind, &format!("198.51.100.1:{port}"), "192.0.2.1:443")
}

fn reply(kind: Kind, port: u32) -> Packet {
    packet(kind, "10.0.0.2:8443", &format!("198.51.100.1:{port}"))
}

fn handshake(client: &mut Client, port: u32, acknowledged: u32) {
    assert!(client.passes(&inbound(Tcp(SYN, 1, 0), port)));
    client.outbound(&reply(Tcp(SYN | ACK, 70, 2), port));
    assert!(client.passes(&inbound(Tcp(ACK, 2, acknowledged), port)));
}

fn is_translated(client: &mut Client, port: u32) -> bool {
    client.outbound(&reply(Tcp(ACK, 71, 2), port))[12..16] == [192, 0, 2, 1]
}

#[test]
fn a_forged_flood_evicts_only_itself_and_leaves_room() {
    let mut client = Client::new(NAT);
    handshake(&mut client, 1, 71);
    client.outbound(&packet(Udp, "203.0.113.1:7", "198.51.100.9:53"));
    let [first, later] = packet(Udp, "198.51.100.9:53", "203.0.113.1:7").carrying(&[0; 40]).fragments(1);
    assert!(client.receive(&first).is_ok());
    client.outbound(&packet(Ping, "203.0.113.1:7", "198.51.100.9:0"));
    for port in 100..10_000 {
        handshake(&mut client, port, 12345);
        assert!(client.receive(&inbound(Udp, port).carrying(&[0; 40]).fragments(port as u16)[0]).is_ok());
        client.outbound(&reply(Udp, port));
        assert!(client.passes(&inbound(Udp, port)));
    }
    let counts = client.functions.counts();
    assert_eq!([counts.connections, counts.evicted], [u64::from(ROOM) + 2, 2 * 9900 + 1 - u64::from(ROOM)]);
    handshake(&mut client, 2, 71);
    assert!(is_translated(&mut client, 1) && is_translated(&mut client, 2));
    assert!(client.receive(&later).is_ok() && client.passes(&packet(Pong, "198.51.100.9:0", "203.0.113.1:7")));
}

#[test]
fn abandoned_handshakes_give_way_to_new_connections_and_to_busy_ones() {
    let mut client = Client::new(NAT);
    handshake(&mut client, 1, 71);
    for port in 100..100 + 4 * ROOM {
        handshake(&mut client, port, 71);
        client.outbound(&reply(Tcp(FIN | ACK, 71, 2), port));
        client.wait(1.0);
        assert!(is_translated(&mut client, 1));
    }
    // Handshakes that overlap do not push each other out.
    (2..ROOM / 4).for_each(|port| assert!(client.passes(&inbound(Tcp(SYN, 1, 0), port))));
    assert!((1..ROOM / 4).all(|port| is_translated(&mut client, port)));
}

#[test]
fn what_outsiders_draw_from_a_server_leaves_room_for_the_hosts_own_connections() {
    let mut client = Client::new(NAT);
    let mut converse = |kinds: [Kind; 2], port: u32| {
        let (host, remote) = (format!("203.0.113.1:{port}"), "198.51.100.9:80");
        client.outbound(&packet(kinds[0].clone(), &host, remote));
        client.passes(&packet(kinds[1].clone(), remote, &host))
    };
    let opening = || [Tcp(SYN, 10, 0), Tcp(SYN | ACK, 90, 11)];
    assert!(converse(opening(), 1));
    (100..100 + 4 * ROOM).for_each(|port| _ = converse([Tcp(ACK, 11, 91), Tcp(ACK, 91, 11)], port));
    assert!((2..=ROOM).all(|port| converse(opening(), port)));
    assert!(!converse(opening(), ROOM + 1), "the hosts' own connections never give way");
    assert!(client.passes(&packet(Tcp(ACK, 91, 11), "198.51.100.9:80", "203.0.113.1:1")));
}
