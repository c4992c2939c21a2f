//! The gateway, between scripted classic route servers and two members.

use ixward_bgp::Family::Ipv4;
use ixward_bgp::{Attributes, Community, LargeCommunity, Nlri, Origin};
use ixward_directory::{ClassicPort, Side};
use ixward_member::{Member, quiesce};
use tokio::net::TcpListener;

use crate::harness::{Agent, Lab, ROUTE_SERVER_ASN, eventually, holds};
use crate::router::{ADD_PATH, RECEIVES_ADD_PATH, Router, marked, nlri, offers, route};

const FIRST: &str = "198.51.100.0/24";
const SECOND: &str = "203.0.113.0/24";

/// The route of the classic port with this number, which is the end of its address and of its ASN.
fn classic_route(port: u8) -> Attributes {
    Attributes::new(Origin::Igp, &[64600 + u32::from(port)], [192, 0, 2, port].into())
}

/// The gateway is the member at 0, and the classic ports are 10 and 11.
async fn start<const SERVERS: usize>(more: &str) -> (Lab, Agent, [TcpListener; SERVERS]) {
    let port = |port: u8| ClassicPort {
        asn: 64600 + u32::from(port),
        name: format!("classic {port}"),
        addresses: vec![[192, 0, 2, port].into()],
    };
    let lab =
        Lab::start_with(|layout| (layout.gateways, layout.classic_ports) = (vec![0], vec![port(10), port(11)])).await;
    let (mut listeners, mut neighbours) = (Vec::new(), Vec::new());
    for host in (1..=SERVERS).map(|host| format!("127.0.0.{host}")) {
        let listener = TcpListener::bind((&host[..], 0)).await.expect("a port");
        let port = listener.local_addr().expect("an address").port();
        neighbours.push(format!("{{address: {host}, port: {port}, dial: true}}"));
        listeners.push(listener);
    }
    let agent = lab.agent(0, &format!("{{router-id: 192.0.2.1, neighbours: [{}]}}{more}", neighbours.join(", ")));
    (lab, agent, listeners.try_into().expect("as many listeners as servers"))
}

async fn established(listener: &TcpListener) -> Router {
    let (mut server, _) = Router::classic(listener, ADD_PATH).await;
    server.confirm().await;
    server
}

/// A server whose IPv4 routes are kept for an hour once its connection is lost.
async fn restartable(listener: &TcpListener) -> Router {
    let (mut server, _) = Router::classic(listener, &[ADD_PATH, &[64, 6, 0x0e, 0x10, 0, 1, 1, 0x80]].concat()).await;
    server.confirm().await;
    server
}

async fn has_routes(member: &Member, prefix: &str, due: &[Attributes]) {
    let held = || member.routes(&nlri(prefix).prefix).into_iter().map(|route| route.attributes).collect::<Vec<_>>();
    eventually(&format!("a member holds {due:?}"), async || (held() == due).then_some(())).await;
}

#[tokio::test]
async fn a_classic_server_without_add_path_both_ways_is_refused() {
    let (_lab, agent, [listener]) = start("").await;
    let (server, open) = Router::classic(&listener, RECEIVES_ADD_PATH).await;
    assert!(offers(&open, &[65, 4, 0, 0, 0xfb, 0xf4]) && !offers(&open, &[9, 1]), "its own AS, and no role");
    assert_eq!(server.notified().await, [2, 7]);
    agent.logged("paths would be hidden").await;
}

#[tokio::test]
async fn classic_routes_reach_the_members_that_their_communities_allow() {
    let (lab, agent, [listener]) = start("").await;
    let (mut server, members) = (established(&listener).await, [lab.member(1), lab.member(2)]);
    let not_to_second = classic_route(11).with_community(Community(0, 64502));
    server.announce(SECOND, &classic_route(12)).await;
    server.set(FIRST, &[marked(&classic_route(10)), not_to_second]).await;
    has_routes(&members[0], FIRST, &[classic_route(10), classic_route(11)]).await;
    quiesce(&members).await;
    has_routes(&members[1], FIRST, &[classic_route(10)]).await;
    holds(&members[0], &[FIRST]).await;
    assert!(agent.lines("refuse").is_empty());

    server.set(FIRST, &[classic_route(11)]).await;
    has_routes(&members[1], FIRST, &[classic_route(11)]).await;
}

#[tokio::test]
async fn every_members_route_reaches_the_classic_server_with_its_policy_until_it_expires() {
    let (mut lab, _agent, [listener]) = start("\nstale-time: 1s").await;
    let (mut server, members) = (established(&listener).await, [lab.member(1), lab.member(2)]);
    members[0].announce(nlri(FIRST), &route(1, Ipv4).with_community(Community(0, 64611))).unwrap();
    members[1].announce(nlri(FIRST), &route(2, Ipv4)).unwrap();
    server.until(|server| server.table.len() == 2).await;
    for (index, recipients) in [(1, &[64610][..]), (2, &[64610, 64611])] {
        let sent = server.table.values().find(|sent| sent.next_hop() == route(index, Ipv4).next_hop()).unwrap();
        assert_eq!(sent.retain_communities(|_| true, |_| false), route(index, Ipv4), "no prepend, and no OTC");
        let has =
            |function, asn| sent.large_communities().any(|it| it == LargeCommunity(ROUTE_SERVER_ASN, function, asn));
        let gets = |&asn: &u32| !has(0, asn) && (has(1, asn) || !has(0, 0));
        assert_eq!([64610, 64611].into_iter().filter(gets).collect::<Vec<_>>(), recipients, "{sent:?}");
    }

    lab.exchange.stop_server(Side::B).await.unwrap();
    server.until(|server| server.table.is_empty()).await;
}

#[tokio::test]
async fn two_classic_servers_give_one_route_that_outlasts_either() {
    let (lab, agent, listeners) = start::<2>("").await;
    let (mut first, mut second) = (established(&listeners[0]).await, established(&listeners[1]).await);
    let (member, tagged) = (lab.member(1), |tag| classic_route(10).with_community(Community(64610, tag)));
    second.set(FIRST, &[classic_route(11), tagged(2)]).await;
    has_routes(&member, FIRST, &[tagged(2), classic_route(11)]).await;
    first.set(FIRST, &[tagged(1)]).await;
    has_routes(&member, FIRST, &[tagged(1), classic_route(11)]).await;
    assert_eq!(agent.metric("announced_routes").await, 2);

    drop(first);
    has_routes(&member, FIRST, &[tagged(2), classic_route(11)]).await;
    drop(second);
    holds(&member, &[]).await;
}

#[tokio::test]
async fn a_stale_route_gives_way_to_the_other_servers_fresh_one_and_to_its_whole_table() {
    let (lab, agent, listeners) = start::<2>("").await;
    let (mut first, mut second) = (restartable(&listeners[0]).await, restartable(&listeners[1]).await);
    let (member, tagged) = (lab.member(1), |port| classic_route(port).with_community(Community(64610, 2)));
    first.set(FIRST, &[classic_route(10), classic_route(11)]).await;
    first.announce(SECOND, &classic_route(10)).await;
    holds(&member, &[FIRST, SECOND]).await;
    second.set(FIRST, &[tagged(10)]).await;

    drop(first);
    has_routes(&member, FIRST, &[tagged(10), classic_route(11)]).await;
    second.set(FIRST, &[tagged(10), classic_route(11).with_community(Community(0, 64501))]).await;
    has_routes(&member, FIRST, &[tagged(10)]).await;
    holds(&member, &[FIRST, SECOND]).await;
    second.end_of_rib().await;
    holds(&member, &[FIRST]).await;

    // A server that restarts beside a complete one leaves nothing behind.
    let mut first = restartable(&listeners[0]).await;
    first.announce(SECOND, &classic_route(10)).await;
    holds(&member, &[FIRST, SECOND]).await;
    drop(first);
    holds(&member, &[FIRST]).await;

    // The last one's routes stay, and the older copies do not return.
    drop(second);
    agent.reaches("bgp_stale_routes{neighbour=\"127.0.0.2\"}", 2).await;
    quiesce(std::slice::from_ref(&member)).await;
    has_routes(&member, FIRST, &[tagged(10)]).await;
    holds(&member, &[FIRST]).await;
}

#[tokio::test]
async fn the_classic_server_gets_each_members_four_best_routes_that_it_may_have() {
    let (lab, _agent, [listener]) = start("").await;
    let (mut server, members) = (established(&listener).await, [lab.member(1), lab.member(2)]);
    let long =
        |index, length| Attributes::new(Origin::Igp, &vec![64500 + index; length], route(index, Ipv4).next_hop());
    for length in 2..=8 {
        members[0].announce(Nlri { path_id: 9 - length as u32, ..nlri(FIRST) }, &long(1, length)).unwrap();
    }
    members[0].announce(nlri(FIRST), &long(1, 1).with_community(Community(0, 64500))).unwrap();
    members[1].announce(nlri(FIRST), &long(2, 9)).unwrap();
    quiesce(&members).await;
    members[1].announce(nlri(SECOND), &route(2, Ipv4)).unwrap();
    server.until(|server| server.table.keys().any(|sent| sent.prefix == nlri(SECOND).prefix)).await;

    let due = [long(1, 2), long(1, 3), long(1, 4), long(1, 5), long(2, 9), route(2, Ipv4)];
    let has = |server: &Router, due: &Attributes| {
        server.table.values().any(|sent| sent.retain_communities(|_| true, |_| false) == *due)
    };
    server.until(|server| server.table.len() == due.len() && due.iter().all(|due| has(server, due))).await;
}
