//! Full tables.

use ixward_functions::Cause;

use crate::{
    Client, ROOM,
    build::{ACK, Kind, Kind::*, Packet, SYN, packet},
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
fn a_table_of_real_connections_refuses_more_until_one_ends() {
    let mut client = Client::new(NAT);
    (1..=ROOM).for_each(|port| handshake(&mut client, port, 71));
    assert_eq!(client.receive(&inbound(Tcp(SYN, 1, 0), 999).bytes()), Err(Cause::Untranslatable));
    client.wait(7000.0);
    assert!((2..=ROOM).all(|port| is_translated(&mut client, port)));
    client.wait(500.0);
    handshake(&mut client, 999, 71);
    assert_eq!(client.functions.counts().evicted, 0);
}
