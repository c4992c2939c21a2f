//! Two pairs of real servers, two agents on a port, and an agent that restarts.

use std::net::Ipv4Addr;

use ixward_directory::Side;
use ixward_lab::{Exchange, Layout};
use ixward_member::{Member, Settings};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use crate::lab::{ROUTE_SERVER_ASN, exchange, members, nlri, port, quiesce, route, until};

const ROUTES: u32 = 500;

pub fn announce_all(announcer: &Member) {
    (0..ROUTES).for_each(|index| announcer.announce(nlri(index), &route(0)).unwrap());
}

/// Ends if one of the first `ROUTES` prefixes is ever without a route.
pub fn watch(receiver: &Member) -> JoinHandle<()> {
    let (receiver, mut changes) = (receiver.clone(), receiver.subscribe());
    let is_held = move |prefix: &_| *prefix >= nlri(ROUTES).prefix || receiver.routes(prefix).len() == 1;
    tokio::spawn(async move { while changes.next(1000).await.iter().all(&is_held) {} })
}

#[tokio::test(flavor = "multi_thread")]
async fn pairs_can_fail_and_come_and_go_with_no_route_lost() {
    let folder = TempDir::new().unwrap();
    let layout = Layout::new(ROUTE_SERVER_ASN, vec![port(0), port(1)], Ipv4Addr::LOCALHOST.into());
    let mut exchange = Exchange::start_with(folder.path(), Layout { pairs: 2, ..layout }).await.unwrap();
    let members = members::<2>(&exchange);
    let all_paired = |count| {
        members.iter().all(|member| member.status().servers.iter().filter(|server| server.paired).count() == count)
    };
    announce_all(&members[0]);
    until(|| all_paired(4)).await;
    quiesce(&members).await;
    let watcher = watch(&members[1]);

    exchange.kill_server((0, Side::B)).await.unwrap();
    until(|| all_paired(2)).await;
    members[0].announce(nlri(ROUTES), &route(0)).unwrap();
    quiesce(&members).await;
    assert_eq!((members[1].counts().held_routes, members[1].counts().stale_routes), (ROUTES as usize + 1, 0));

    exchange.add_pair().await.unwrap();
    exchange.remove_pair(0).unwrap();
    until(|| all_paired(4)).await;
    quiesce(&members).await;
    exchange.kill_server((1, Side::A)).await.unwrap();
    until(|| all_paired(2)).await;
    members[0].withdraw(nlri(ROUTES));
    until(|| members[1].counts().held_routes == ROUTES as usize).await;
    assert!(!watcher.is_finished(), "a route was missing for a moment");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_port_keeps_its_routes_while_either_of_its_agents_runs() {
    let (_folder, exchange) = exchange(2).await;
    let [first, receiver] = members(&exchange);
    let second = Member::start(Settings { instance: 1, ..exchange.settings(0) }).unwrap();
    [&first, &second].into_iter().for_each(announce_all);
    first.announce(nlri(ROUTES), &route(0)).unwrap();
    quiesce(&[first.clone(), second.clone(), receiver.clone()]).await;
    let watcher = watch(&receiver);
    drop(first);
    until(|| receiver.counts().held_routes == ROUTES as usize).await;
    assert_eq!(second.counts().sessions, 1);
    assert!(!watcher.is_finished(), "a route was missing for a moment");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_takes_its_leave_and_returns_loses_no_route() {
    let (_folder, exchange) = exchange(2).await;
    let [announcer, receiver] = members(&exchange);
    announce_all(&announcer);
    announcer.announce(nlri(ROUTES), &route(0)).unwrap();
    quiesce(&[announcer.clone(), receiver.clone()]).await;
    let watcher = watch(&receiver);
    announcer.leave().await;
    drop(announcer);

    let returned = Member::start(Settings { awaits_router: true, ..exchange.settings(0) }).unwrap();
    announce_all(&returned);
    quiesce(&[returned.clone(), receiver.clone()]).await;
    assert_eq!(receiver.counts().held_routes, ROUTES as usize + 1);
    returned.router_is_complete();
    until(|| receiver.counts().held_routes == ROUTES as usize).await;
    assert!(!watcher.is_finished(), "a route was missing for a moment");
}
