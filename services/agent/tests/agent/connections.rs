//! Who gets a session, and how it ends.

use std::fs;
use std::time::Duration;

use ixward_bgp::Family::Ipv4;
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Agent, LISTENING, Lab, holds, within_deadline};
use crate::router::{KEEPALIVE, Router, route};

const PREFIX: &str = "198.51.100.0/24";
const COLLISION: [u8; 2] = [6, 7];

#[tokio::test]
async fn a_stranger_is_not_spoken_to() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, "{listen: ['127.0.0.1:0'], neighbours: [{address: 127.0.0.2}]}");
    assert_eq!(Router::connect(agent.bgp(0).await).await.receive().await, None);
    assert_eq!(agent.logged("refused a BGP connection").await["address"], "127.0.0.1");
}

#[tokio::test]
async fn a_router_cannot_speak_as_another_member() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    let mut router = Router::connect(agent.bgp(0).await).await;
    router.open(1).await;
    assert_eq!(router.notified().await, [2, 2]);
    agent.logged("it is AS64501, but AS64500 is expected").await;
}

#[tokio::test]
async fn other_connections_neither_block_a_session_nor_end_it() {
    let lab = Lab::start().await;
    let (mut agent, member) = (lab.agent(0, LISTENING), lab.member(1));
    let address = agent.bgp(0).await;
    let mut silent = Vec::new();
    for _ in 0..6 {
        silent.push(Router::connect(address).await);
        silent.last_mut().unwrap().receive().await;
    }
    let mut router = Router::established(address, 0).await;
    router.announce(PREFIX, &route(0, Ipv4)).await;
    holds(&member, &[PREFIX]).await;
    drop(silent);

    let mut second = Router::connect(address).await;
    while second.receive().await.is_some() {}
    assert_eq!((agent.metric("bgp_established").await, agent.metric("announced_routes").await), (1, 1));

    let (status, notification) = tokio::join!(agent.terminate(), router.notified());
    assert_eq!((status.code(), notification), (Some(0), [6, 2]));
    holds(&member, &[]).await;
}

#[tokio::test]
async fn a_silent_router_loses_its_session_and_its_routes() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    let mut router = Router::connect(agent.bgp(0).await).await;
    router.hold_time = 3;
    router.open(0).await;
    router.confirm().await;
    router.announce(PREFIX, &route(0, Ipv4)).await;
    assert_eq!(router.notified().await, [4, 0]);
    assert_eq!((agent.metric("bgp_updates").await, agent.metric("announced_routes").await), (1, 0));
}

#[tokio::test]
async fn a_collision_leaves_the_connection_that_the_higher_identifier_opened() {
    let lab = Lab::start().await;
    for (id, keeps_dialled) in [([1, 1, 1, 1], true), ([200, 1, 1, 1], false)] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let neighbour = format!("{{address: 127.0.0.1, dial: true, port: {}}}", listener.local_addr().unwrap().port());
        let agent = lab.agent(0, &format!("{{listen: ['127.0.0.1:0'], neighbours: [{neighbour}]}}"));
        let mut dialled = Router::on(within_deadline("the agent dials", listener.accept()).await.unwrap().0);
        dialled.id = id;
        dialled.open(0).await;
        dialled.expect(KEEPALIVE).await;
        let mut accepted = Router::connect(agent.bgp(0).await).await;
        accepted.id = id;
        accepted.open(0).await;

        let (mut kept, closed) = if keeps_dialled { (dialled, accepted) } else { (accepted, dialled) };
        assert_eq!(closed.notified().await, COLLISION);
        kept.send(KEEPALIVE, &[]).await;
        agent.reaches("bgp_established", 1).await;
    }
}

#[tokio::test]
async fn a_lost_session_is_dialled_again() {
    let lab = Lab::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let neighbour = format!("{{address: 127.0.0.1, dial: true, port: {}}}", listener.local_addr().unwrap().port());
    let agent = lab.agent(0, &format!("{{router-id: 192.0.2.101, neighbours: [{neighbour}]}}"));
    for sessions in 1..=2 {
        let mut router = Router::on(within_deadline("the agent dials", listener.accept()).await.unwrap().0);
        router.open(0).await;
        router.confirm().await;
        agent.reaches("bgp_sessions", sessions).await;
    }
}

#[tokio::test]
async fn only_signed_segments_reach_a_neighbour_with_a_password() {
    let lab = Lab::start().await;
    for (host, listen) in [("127.0.0.1", "127.0.0.1:0"), ("::1", "[::1]:0")] {
        let neighbour = format!("{{address: '{host}', password-file: password}}");
        let config =
            lab.configure(0, &format!("{{router-id: 0.0.0.1, listen: ['{listen}'], neighbours: [{neighbour}]}}"));
        fs::write(config.with_file_name("password"), "\u{feff}0123\r\n").unwrap();
        let agent = Agent::start(config);
        let address = agent.bgp(0).await;
        let unsigned = tokio::spawn(TcpStream::connect(address));

        // A second agent stands in for a router that signs. It gets as far as having its OPEN read.
        let neighbour = format!("{{address: '{host}', password: 0123, dial: true, port: {}}}", address.port());
        let _signing = lab.agent(1, &format!("{{router-id: 0.0.0.2, neighbours: [{neighbour}]}}"));
        agent.logged("it is AS64999, but AS64500 is expected").await;
        assert!(tokio::time::timeout(Duration::from_millis(200), unsigned).await.is_err(), "it is never answered");
    }
}
