//! The lab's own controls, on real route servers.

#![cfg(test)]

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use ipnet::IpNet;
use ixward_bgp::{Attributes, Origin};
use ixward_directory::Side;
use ixward_lab::{Exchange, Layout, Port};
use ixward_member::Member;
use tempfile::TempDir;

fn port(number: u8) -> Port {
    Port { asn: 64500 + u32::from(number), name: String::new(), addresses: vec![[192, 0, 2, number].into()] }
}

fn announce(member: &Member, prefix: &str) {
    let record = member.record();
    let attributes = Attributes::new(Origin::Igp, &[record.asn], record.address());
    member.announce(prefix.parse::<IpNet>().unwrap().into(), &attributes).unwrap();
}

async fn holds(member: &Member, routes: usize) {
    let reached = async {
        while (member.counts().held_routes, member.counts().stale_routes) != (routes, 0) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), reached).await.expect("the member's table did not settle");
}

#[tokio::test]
async fn ports_come_and_go_in_a_folder_too_long_for_sockets() {
    let scratch = TempDir::new().unwrap();
    let folder = scratch.path().join("a \"long\" name: ".repeat(10));
    let mut exchange = Exchange::start(&folder, 64496, &[port(1)], Ipv4Addr::LOCALHOST.into()).await.unwrap();
    let first = exchange.member(0).unwrap();
    announce(&first, "10.1.0.0/16");

    assert_eq!(exchange.add_port(port(2)).unwrap(), 1);
    let second = exchange.member(1).unwrap();
    holds(&second, 1).await;
    exchange.remove_port(0).unwrap();
    holds(&second, 0).await;
    assert_eq!(exchange.add_port(port(3)).unwrap(), 2);

    let sockets = exchange.socket_folder().to_owned();
    drop(exchange);
    assert!(!sockets.exists());
}

#[tokio::test]
async fn a_server_restarts_and_one_that_cannot_says_why() {
    let folder = TempDir::new().unwrap();
    let ports = [port(1), port(2)];
    let mut exchange = Exchange::start(folder.path(), 64496, &ports, Ipv4Addr::LOCALHOST.into()).await.unwrap();
    let members = [0, 1].map(|index| exchange.member(index).unwrap());

    exchange.kill_server(Side::A).await.unwrap();
    assert_eq!(exchange.server_pid(Side::A), None);
    exchange.start_server(Side::A).await.unwrap();
    announce(&members[0], "10.1.0.0/16");
    holds(&members[1], 1).await;

    exchange.stop_server(Side::B).await.unwrap();
    let _squatter = TcpListener::bind(&exchange.directory().pairs()[0].server(Side::B).endpoint).unwrap();
    let error = exchange.start_server(Side::B).await.unwrap_err().to_string();
    assert!(error.contains("route server B ended unexpectedly") && error.contains("already in use"), "{error}");
}

#[tokio::test]
async fn pairs_come_and_go() {
    let folder = TempDir::new().unwrap();
    let layout = Layout { pairs: 2, ..Layout::new(64496, [port(1), port(2)], Ipv4Addr::LOCALHOST.into()) };
    let mut exchange = Exchange::start_with(folder.path(), layout).await.unwrap();
    assert_eq!(exchange.add_pair().await.unwrap(), 2);
    exchange.remove_pair(0).unwrap();
    assert_eq!(exchange.directory().place_of(&exchange.server_key((2, Side::B)).public()), Some((2, Side::B)));

    let members = [0, 1].map(|index| exchange.member(index).unwrap());
    announce(&members[0], "10.1.0.0/16");
    exchange.supervise(holds(&members[1], 1)).await.unwrap();
}
