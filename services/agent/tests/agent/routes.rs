//! Routes in both directions, good and bad.

use std::net::Ipv4Addr;

use ipnet::IpNet;
use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_bgp::{Community, Nlri};
use ixward_directory::Side;

use crate::harness::{LISTENING, Lab, holds};
use crate::router::{RECEIVES_ADD_PATH, ROUTE_REFRESH, Router, UPDATE, marked, nlri, route};

const FIRST: &str = "198.51.100.0/24";
const SECOND: &str = "203.0.113.0/24";
const THIRD: &str = "2001:db8:1::/48";

/// Announces `FIRST` with COMMUNITIES of one byte.
const MALFORMED: &[u8] = &[
    0, 0, 0, 24, 0x40, 1, 1, 0, 0x40, 2, 6, 2, 1, 0, 0, 0xfb, 0xf4, 0x40, 3, 4, 192, 0, 2, 1, 0xc0, 8, 1, 0, 24, 198,
    51, 100,
];

#[tokio::test]
async fn a_malformed_update_costs_its_own_route_and_an_unreadable_one_its_own_session() {
    let lab = Lab::start().await;
    let (agent, other_agent) = (lab.agent(0, LISTENING), lab.agent(1, LISTENING));
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    let mut other = Router::established(other_agent.bgp(0).await, 1).await;
    let sent = route(0, Ipv4).with_med(7).with_community(Community(64500, 1));
    router.announce(FIRST, &sent).await;
    router.announce(SECOND, &sent).await;
    other.announce(THIRD, &route(1, Ipv6)).await;
    other.until(|other| other.table.len() == 2).await;
    let sent = marked(&sent);
    assert_eq!(other.table, [(nlri(FIRST), sent.clone()), (nlri(SECOND), sent.clone())].into());

    router.send(UPDATE, MALFORMED).await;
    other.until(|other| other.table.len() == 1).await;
    assert_eq!(other.table, [(nlri(SECOND), sent)].into());
    let line = agent.logged("COMMUNITIES: its length is 1").await;
    assert_eq!((line["routes"].as_str(), agent.metric("bgp_established").await), (Some(FIRST), 1));

    router.send(UPDATE, &[0, 2, 33, 0, 0, 0]).await;
    assert_eq!(router.notified().await, [3, 10]);
    let line = agent.logged("withdrawn routes: the prefix at byte 0").await;
    assert!(line["message"].as_str().unwrap().contains("ffff001902000221000000"), "{line}");
    other.until(|other| other.table.is_empty()).await;
    assert_eq!(other_agent.metric("bgp_sessions").await, 1);

    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.until(|router| router.table.contains_key(&nlri(THIRD))).await;
}

#[tokio::test]
async fn a_flood_of_faults_is_counted_in_full_and_logged_in_part() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    for _ in 0..1000 {
        router.send(UPDATE, MALFORMED).await;
    }
    agent.reaches("bgp_malformed_updates", 1000).await;
    assert_eq!(agent.lines("malformed UPDATE").len(), 100);
}

#[tokio::test]
async fn end_of_rib_waits_for_the_servers_and_a_refresh_repeats_the_table() {
    let mut lab = Lab::start().await;
    lab.exchange.stop_server(Side::B).await.unwrap();
    let agent = lab.agent(0, LISTENING);
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.announce(SECOND, &route(0, Ipv4)).await;
    agent.reaches("announced_routes", 1).await;
    assert!(agent.lines("sent the router its first table").is_empty());

    lab.exchange.start_server(Side::B).await.unwrap();
    router.until(|router| router.ends_of_rib == [Ipv4, Ipv6]).await;
    let member = lab.member(1);
    member.announce(nlri(FIRST), &route(1, Ipv4)).unwrap();
    member.announce(nlri(THIRD), &route(1, Ipv6)).unwrap();
    router.until(|router| router.table.len() == 2).await;
    holds(&member, &[SECOND]).await;

    router.table.clear();
    router.send(ROUTE_REFRESH, &[0, 2, 0, 1]).await;
    router.until(|router| !router.table.is_empty()).await;
    assert_eq!(router.table, [(nlri(THIRD), marked(&route(1, Ipv6)))].into());
}

#[tokio::test]
async fn add_path_brings_every_members_route() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    let mut router = Router::offering(agent.bgp(0).await, 0, RECEIVES_ADD_PATH).await;
    let members = [lab.member(1), lab.member(2)];
    for (count, member) in (1..).zip(&members) {
        member.announce(nlri(FIRST), &route(count, Ipv4)).unwrap();
        router.until(|router| router.table.len() == count as usize).await;
    }
    members[0].withdraw(nlri(FIRST));
    router.until(|router| router.table.len() == 1).await;
    assert_eq!(router.table, [(Nlri { path_id: 2, ..nlri(FIRST) }, marked(&route(2, Ipv4)))].into());
}

#[tokio::test]
async fn losing_one_of_two_sessions_withdraws_only_its_family() {
    let lab = Lab::start().await;
    let agent =
        lab.agent(0, "{listen: ['127.0.0.1:0', '[::1]:0'], neighbours: [{address: 127.0.0.1}, {address: '::1'}]}");
    let mut ipv4 = Router::established(agent.bgp(0).await, 0).await;
    let mut ipv6 = Router::established(agent.bgp(1).await, 0).await;
    ipv6.announce(SECOND, &route(0, Ipv4)).await;
    ipv6.announce(THIRD, &route(0, Ipv6)).await;
    ipv4.announce(FIRST, &route(0, Ipv4)).await;
    let member = lab.member(1);
    holds(&member, &[FIRST, THIRD]).await;
    drop(ipv6);
    holds(&member, &[FIRST]).await;
}

#[tokio::test]
async fn a_router_that_does_not_read_is_still_heard_and_later_catches_up() {
    // Some 16 MB of UPDATEs, which is more than the kernel buffers for a connection.
    const ROUTES: u32 = 8192 + 1;
    let lab = Lab::start().await;
    let (agent, member) = (lab.agent(0, LISTENING), lab.member(1));
    let large = (0..480).fold(route(1, Ipv4), |route, low| route.with_community(Community(64501, low)));
    for index in 0..ROUTES {
        let prefix = IpNet::new(Ipv4Addr::from(10 << 24 | index << 8).into(), 24).unwrap();
        member.announce(prefix.into(), &large.with_med(index)).unwrap();
    }
    agent.reaches("held_routes", ROUTES.into()).await;

    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.announce(FIRST, &route(0, Ipv4)).await;
    holds(&member, &[FIRST]).await;
    assert!(agent.metric("bgp_sent_announcements").await < ROUTES.into(), "the rest waits in the table");

    router.until(|router| !router.ends_of_rib.is_empty()).await;
    assert_eq!(router.table.len(), ROUTES as usize);
}

#[tokio::test]
async fn an_ipv6_next_hop_goes_only_to_a_router_that_can_take_it() {
    const EXTENDED_NEXT_HOP: &[u8] = &[5, 6, 0, 1, 0, 1, 0, 2];
    let lab = Lab::start().await;
    let (agent, other_agent, member) = (lab.agent(0, LISTENING), lab.agent(1, LISTENING), lab.member(2));
    let mut other = Router::offering(other_agent.bgp(0).await, 1, EXTENDED_NEXT_HOP).await;
    let (best, longer) = (route(1, Ipv6), route(2, Ipv4).with_prepend(64502, 1));
    other.announce(FIRST, &best).await;
    member.announce(nlri(FIRST), &longer).unwrap();
    agent.reaches("held_routes", 2).await;

    for (capabilities, due) in [(EXTENDED_NEXT_HOP, best), (&[], longer)] {
        let mut router = Router::offering(agent.bgp(0).await, 0, capabilities).await;
        router.until(|router| !router.ends_of_rib.is_empty()).await;
        assert_eq!(router.table, [(nlri(FIRST), marked(&due))].into());
        drop(router);
        agent.reaches("bgp_established", 0).await;
    }
}
