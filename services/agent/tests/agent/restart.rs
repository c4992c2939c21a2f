//! Graceful restart, of the agent and of its router.

use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_directory::Side;
use ixward_member::quiesce;
use rustix::process::Signal;

use crate::harness::{Agent, LISTENING, Lab, holds};
use crate::router::{HELPER, NOTIFICATION, Router, nlri, offers, route};

const FIRST: &str = "198.51.100.0/24";
const SECOND: &str = "203.0.113.0/24";
const THIRD: &str = "2001:db8:1::/48";
const HASTY: &str = "{listen: ['127.0.0.1:0'], restart-time: 1s, neighbours: [{address: 127.0.0.1}]}";

/// A router that asks for its IPv4 routes to be kept.
fn restarting(seconds: u16, has_forwarded: bool) -> Vec<u8> {
    [&[64, 6][..], &seconds.to_be_bytes(), &[0, 1, 1, u8::from(has_forwarded) << 7]].concat()
}

#[tokio::test]
async fn an_agent_that_restarts_loses_no_route_in_either_direction() {
    let lab = Lab::start().await;
    let (mut agent, member) = (lab.agent(0, LISTENING), lab.member(1));
    member.announce(nlri(THIRD), &route(1, Ipv6)).unwrap();
    let mut router = Router::offering(agent.bgp(0).await, 0, HELPER).await;
    router.announce(FIRST, &route(0, Ipv4)).await;
    router.announce(SECOND, &route(0, Ipv4)).await;
    router.end_of_rib().await;
    holds(&member, &[FIRST, SECOND]).await;

    // The second time it stops before its router has sent a table.
    for _ in 0..2 {
        let (status, notification) = tokio::join!(agent.stop(Signal::TERM), router.closed());
        assert_eq!((status.code(), notification), (Some(0), None));
        agent = Agent::start(agent.file("agent.yaml"));
        router = Router::connect(agent.bgp(0).await).await;
        router.capabilities = HELPER.into();
        let has_restarted_and_forwards = [64, 10, 0x80, 120, 0, 1, 1, 0x80, 0, 2, 1, 0x80];
        assert!(offers(&router.open(0).await, &has_restarted_and_forwards));
        router.confirm().await;
        router.until(|router| !router.ends_of_rib.is_empty()).await;
        assert!(router.table.contains_key(&nlri(THIRD)), "End-of-RIB follows the table");
        quiesce(std::slice::from_ref(&member)).await;
        assert_eq!(member.counts().held_routes, 2);
    }

    router.announce(FIRST, &route(0, Ipv4)).await;
    router.end_of_rib().await;
    holds(&member, &[FIRST]).await;
}

#[tokio::test]
async fn an_earlier_runs_routes_go_if_the_router_is_absent_or_sends_no_end_of_rib() {
    let lab = Lab::start_with(|layout| layout.server_config = [(); 2].map(|()| "restart-grace: 1h\n".into())).await;
    let member = lab.member(1);
    let patient = HASTY.replace("1s", "1h");
    for (bgp, offer) in [(HASTY, None), (HASTY, Some(HELPER)), (&patient, Some(&[]))] {
        let mut agent = lab.agent(0, LISTENING);
        let mut router = Router::established(agent.bgp(0).await, 0).await;
        router.announce(FIRST, &route(0, Ipv4)).await;
        holds(&member, &[FIRST]).await;
        assert_eq!(tokio::join!(agent.stop(Signal::TERM), router.notified()).1, [6, 2], "it offered no restart");

        let mut agent = lab.agent(0, bgp);
        let router = match offer {
            Some(offer) => Some(Router::offering(agent.bgp(0).await, 0, offer).await),
            None => None,
        };
        holds(&member, &[]).await;
        drop(router);
        agent.stop(Signal::INT).await;
    }
}

#[tokio::test]
async fn an_agent_withdraws_its_routes_at_sigint_or_without_graceful_restart() {
    let lab = Lab::start_with(|layout| layout.server_config = [(); 2].map(|()| "restart-grace: 1h\n".into())).await;
    let member = lab.member(1);
    let abrupt = "{listen: ['127.0.0.1:0'], graceful-restart: false, neighbours: [{address: 127.0.0.1}]}";
    for (bgp, signal) in [(LISTENING, Signal::INT), (abrupt, Signal::TERM)] {
        let mut agent = lab.agent(0, bgp);
        let mut router = Router::offering(agent.bgp(0).await, 0, HELPER).await;
        router.announce(FIRST, &route(0, Ipv4)).await;
        holds(&member, &[FIRST]).await;
        assert_eq!(tokio::join!(agent.stop(signal), router.notified()).1, [6, 2]);
        holds(&member, &[]).await;
    }
}

#[tokio::test]
async fn without_the_servers_end_of_rib_comes_after_the_stale_time() {
    let mut lab = Lab::start().await;
    lab.exchange.stop_server(Side::B).await.unwrap();
    let agent = lab.agent(0, &format!("{HASTY}\nstale-time: 2s"));
    let mut router = Router::offering(agent.bgp(0).await, 0, HELPER).await;
    router.until(|router| router.ends_of_rib == [Ipv4, Ipv6]).await;
    agent.logged("not synchronised within the stale time").await;
}

#[tokio::test]
async fn a_router_that_restarts_keeps_its_routes_until_its_end_of_rib() {
    let lab = Lab::start().await;
    let (agent, member) = (lab.agent(0, LISTENING), lab.member(1));
    let (address, offer) = (agent.bgp(0).await, restarting(4095, true));
    let mut router = Router::offering(address, 0, &offer).await;
    router.announce(FIRST, &route(0, Ipv4)).await;
    router.announce(SECOND, &route(0, Ipv4)).await;
    router.announce(THIRD, &route(0, Ipv6)).await;
    holds(&member, &[FIRST, SECOND, THIRD]).await;
    drop(router);
    holds(&member, &[FIRST, SECOND]).await;

    let mut router = Router::offering(address, 0, &offer).await;
    router.announce(FIRST, &route(0, Ipv4)).await;
    agent.reaches("bgp_stale_routes", 1).await;
    assert_eq!(agent.metric("announced_routes").await, 2);
    router.end_of_rib().await;
    holds(&member, &[FIRST]).await;

    // This time the agent learns of the restart only from the new connection.
    let _again = Router::offering(address, 0, &offer).await;
    assert_eq!(router.closed().await, None);
    agent.reaches("bgp_sessions", 3).await;
    assert_eq!((agent.metric("bgp_stale_routes").await, agent.metric("announced_routes").await), (1, 1));
}

#[tokio::test]
async fn a_routers_routes_go_if_it_is_late_stopped_forwarding_or_said_goodbye() {
    let lab = Lab::start().await;
    let (agent, member) = (lab.agent(0, LISTENING), lab.member(1));
    let address = agent.bgp(0).await;
    let announcing = async |offer: &[u8]| {
        let mut router = Router::offering(address, 0, offer).await;
        router.announce(FIRST, &route(0, Ipv4)).await;
        holds(&member, &[FIRST]).await;
        router
    };

    drop(announcing(HELPER).await);
    holds(&member, &[]).await;

    drop(announcing(&restarting(1, true)).await);
    holds(&member, &[]).await;
    agent.logged("has not finished its restart in time").await;

    let mut router = announcing(&restarting(4095, true)).await;
    router.send(NOTIFICATION, &[6, 2]).await;
    assert_eq!(router.closed().await, None);
    holds(&member, &[]).await;

    drop(announcing(&restarting(4095, true)).await);
    agent.reaches("bgp_stale_routes", 1).await;
    let _router = Router::offering(address, 0, &restarting(4095, false)).await;
    holds(&member, &[]).await;
}
