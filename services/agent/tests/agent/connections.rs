//! Who gets a session, and how it ends.

use std::fs;
use std::time::Duration;

use ixward_bgp::Family::Ipv4;
use rustix::process::Signal;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::harness::{Agent, LISTENING, Lab, holds, within_deadline};
use crate::router::{KEEPALIVE, OPEN, Router, nlri, offers, route};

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

    let (status, notification) = tokio::join!(agent.stop(Signal::INT), router.notified());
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

#[tokio::test]
async fn a_role_is_checked_if_stated_needed_if_strict_and_absent_if_none() {
    const ROUTE_SERVER: &[u8] = &[9, 1, 1];
    const CLIENT: &[u8] = &[9, 1, 2];
    const PEER: &[u8] = &[9, 1, 4];
    let lab = Lab::start().await;
    let member = lab.member(1);
    member.announce(nlri(PREFIX), &route(1, Ipv4)).unwrap();
    for (role, refused, accepted) in
        [("optional", Some(PEER), &[][..]), ("strict", Some(&[][..]), CLIENT), ("none", None, PEER)]
    {
        let agent =
            lab.agent(0, &format!("{{listen: ['127.0.0.1:0'], role: {role}, neighbours: [{{address: 127.0.0.1}}]}}"));
        if let Some(capabilities) = refused {
            let mut router = Router::connect(agent.bgp(0).await).await;
            router.capabilities = capabilities.into();
            assert!(offers(&router.open(0).await, ROUTE_SERVER));
            assert_eq!(router.notified().await, [2, 11]);
        }
        let mut router = Router::offering(agent.bgp(0).await, 0, accepted).await;
        router.until(|router| !router.table.is_empty()).await;
        assert_eq!(router.table[&nlri(PREFIX)].otc(), (role != "none").then_some(64999));
    }
}

#[tokio::test]
async fn gtsm_admits_only_what_was_sent_from_near_enough() {
    let lab = Lab::start().await;
    for (host, listen) in [("127.0.0.1", "127.0.0.1:0"), ("::1", "[::1]:0")] {
        let neighbour = format!("{{address: '{host}', gtsm: true, hops: 2}}");
        let agent = lab.agent(0, &format!("{{router-id: 0.0.0.1, listen: ['{listen}'], neighbours: [{neighbour}]}}"));
        let address = agent.bgp(0).await;
        let connect = |ttl| {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.unwrap();
            let options = socket2::SockRef::from(&socket);
            if address.is_ipv4() { options.set_ttl_v4(ttl) } else { options.set_unicast_hops_v6(ttl) }.unwrap();
            tokio::spawn(socket.connect(address))
        };
        let distant = connect(253);
        Router::on(connect(254).await.unwrap().unwrap()).open(0).await;
        assert!(tokio::time::timeout(Duration::from_millis(200), distant).await.is_err(), "it is never answered");
    }
}

#[tokio::test]
async fn gtsm_holds_for_its_neighbour_on_a_listener_that_another_shares() {
    let lab = Lab::start().await;
    let neighbours = "{address: 127.0.0.1, gtsm: true, families: [ipv4]}, {address: 127.0.0.2, families: [ipv6]}";
    let agent = lab.agent(0, &format!("{{listen: ['127.0.0.1:0'], neighbours: [{neighbours}]}}"));
    let mut distant = Router::connect(agent.bgp(0).await).await;
    distant.expect(OPEN).await;
    distant.send(KEEPALIVE, &[]).await;
    assert!(tokio::time::timeout(Duration::from_millis(200), distant.receive()).await.is_err(), "it is not heard");
}

#[tokio::test]
async fn a_router_with_gtsm_hears_an_agent_without_it() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    // A second agent stands in for that router. It gets as far as having its OPEN read.
    let neighbour = format!("{{address: 127.0.0.1, gtsm: true, dial: true, port: {}}}", agent.bgp(0).await.port());
    let guarded = lab.agent(1, &format!("{{router-id: 0.0.0.2, neighbours: [{neighbour}]}}"));
    guarded.logged("it is AS64999, but AS64501 is expected").await;
}
