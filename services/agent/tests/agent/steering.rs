//! What a neighbour's router is sent while a victim steers.

use std::net::IpAddr;
use std::time::UNIX_EPOCH;

use ixward_bgp::Family::Ipv4;
use ixward_directory::{Authorisation, FilterFleet, FilterHost, SecretKey, Server, Side};
use ixward_member::quiesce;
use ixward_steering::{Entry, Roster};

use crate::harness::{FIRST_ASN, LISTENING, Lab, eventually, within_deadline};
use crate::router::{Router, marked, nlri, route};

const PROTECTED: &str = "203.0.113.0/24";
const FILTER: [u8; 4] = [192, 0, 2, 200];

/// The member at 0 is the victim.
async fn start() -> Lab {
    let lab = Lab::start().await;
    let server = |endpoint: &str| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() };
    let hosts = vec![FilterHost { server: server("127.0.0.1:2"), addresses: vec![FILTER.into()] }];
    let prefixes = vec![PROTECTED.to_owned().try_into().expect("a range")];
    let amended = lab.exchange.amend(|listed| {
        listed.filter_fleet = Some(FilterFleet { placement: server("127.0.0.1:1"), hosts });
        listed.authorisations = vec![Authorisation { asn: FIRST_ASN, prefixes, ..Default::default() }];
    });
    amended.expect("a directory");
    lab
}

fn roster(next_hop: [u8; 4], seconds_left: u64) -> Roster {
    let expires = UNIX_EPOCH.elapsed().expect("a clock").as_secs() + seconds_left;
    let instances = vec![Entry { next_hop: next_hop.into(), key: [1; 32], mac: [2; 6], weight: 1 }];
    Roster { prefix: nlri(PROTECTED).prefix, instances, rules: [0; 32], expires, serial: 1 }
}

/// Nothing but the next hop ever differs from the victim's route, and it is never withdrawn.
async fn leads_to(router: &mut Router, next_hop: IpAddr) {
    let due = [(nlri(PROTECTED), marked(&route(0, Ipv4).with_next_hop(next_hop)))].into();
    let has_arrived = |router: &Router| {
        assert_eq!(router.table.len(), 1);
        router.table == due
    };
    router.until(has_arrived).await;
}

#[tokio::test]
async fn the_router_follows_a_good_roster_and_keeps_the_route_with_any_other() {
    let lab = start().await;
    let (victim, agent, direct) = (lab.member(0), lab.agent(1, LISTENING), route(0, Ipv4));
    let mut router = Router::established(agent.bgp(0).await, 1).await;
    victim.announce(nlri(PROTECTED), &direct).expect("room");
    router.until(|router| !router.table.is_empty()).await;
    let signed = |roster: Roster, by| roster.sign(&lab.exchange.member_key(by)).expect("a roster");
    let a_port = [192, 0, 2, 3];
    for (bad, signer) in
        [(roster(FILTER, 600), 2), (roster(FILTER, 0), 0), (roster(FILTER, 200_000), 0), (roster(a_port, 600), 0)]
    {
        victim.steer(signed(roster(FILTER, 600), 0));
        leads_to(&mut router, FILTER.into()).await;
        agent.reaches("followed_rosters", 1).await;
        victim.steer(signed(bad, signer));
        leads_to(&mut router, direct.next_hop()).await;
        agent.reaches("followed_rosters", 0).await;
    }
}

#[tokio::test]
async fn another_member_cannot_use_the_victims_roster_or_prefix() {
    let lab = start().await;
    let members = [0, 1, 2].map(|index| lab.member(index));
    let [victim, neighbour, other] = &members;
    victim.announce(nlri(PROTECTED), &route(0, Ipv4)).expect("room");
    other.announce(nlri(PROTECTED), &route(2, Ipv4)).expect("room");
    let roster = roster(FILTER, 600);
    let signed = |by| roster.sign(&lab.exchange.member_key(by)).expect("a roster");
    victim.steer(signed(0));
    for signer in [0, 2] {
        other.steer(signed(signer));
        within_deadline("the routes settle", quiesce(&members)).await;
        let routes = neighbour.routes(&roster.prefix);
        let next_hops: Vec<_> = routes.iter().map(|route| route.attributes.next_hop()).collect();
        assert_eq!(next_hops, [FILTER.into(), route(2, Ipv4).next_hop()]);
        assert_eq!(neighbour.steered().borrow().iter().map(|steered| steered.announcer).collect::<Vec<_>>(), [0]);
    }
}

#[tokio::test]
async fn at_expiry_the_router_goes_direct_with_no_word_from_anyone() {
    let mut lab = start().await;
    let (victim, agent, direct) = (lab.member(0), lab.agent(1, LISTENING), route(0, Ipv4));
    let mut router = Router::established(agent.bgp(0).await, 1).await;
    victim.announce(nlri(PROTECTED), &direct).expect("room");
    router.until(|router| !router.table.is_empty()).await;
    // A slow machine may need more than one lease.
    let renewing = eventually("the router follows the roster", async || {
        victim.steer(roster(FILTER, 4).sign(&lab.exchange.member_key(0)).expect("a roster"));
        None
    });
    tokio::select! {
        () = renewing => {}
        () = leads_to(&mut router, FILTER.into()) => {}
    }
    for side in Side::BOTH {
        lab.exchange.kill_server(side).await.expect("a server");
    }
    leads_to(&mut router, direct.next_hop()).await;
}
