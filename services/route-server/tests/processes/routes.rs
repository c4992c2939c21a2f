//! Routes through the real servers: restarts, newcomers and slow members.

use std::{net::Ipv4Addr, sync::Arc};

use ixward_bgp::{Attributes, Community, Origin};
use ixward_directory::{Directory, SecretKey, Side};
use ixward_lab::{Exchange, Layout};
use ixward_member::{Member, Settings};
use tempfile::TempDir;
use tokio::sync::watch;
use tonic::Code;

use crate::{
    lab::{ROUTE_SERVER_ASN, assert_unharmed, exchange, members, nlri, port, quiesce, route, soon, until},
    raw::Raw,
};

#[tokio::test(flavor = "multi_thread")]
async fn restarting_either_server_takes_no_route_away() {
    let (_folder, mut exchange) = exchange(2).await;
    let members = members::<2>(&exchange);
    (0..5000).for_each(|index| members[0].announce(nlri(index), &route(0)).unwrap());
    quiesce(&members).await;
    let (receiver, mut changes) = (members[1].clone(), members[1].subscribe());
    let watcher = tokio::spawn(async move {
        loop {
            assert!(changes.next(1000).await.iter().all(|prefix| receiver.routes(prefix).len() == 1));
        }
    });
    for (side, graceful) in [(Side::A, true), (Side::B, true), (Side::A, false), (Side::B, false)] {
        if graceful { exchange.stop_server(side).await } else { exchange.kill_server(side).await }.unwrap();
        until(|| members[1].counts().stale_routes == 5000).await;
        exchange.start_server(side).await.unwrap();
        quiesce(&members).await;
        let counts = members[1].counts();
        assert_eq!((counts.held_routes, counts.stale_routes), (5000, 0));
    }
    assert!(!watcher.is_finished(), "a route was missing for a moment");
}

#[tokio::test]
async fn one_server_alone_withdraws() {
    let (folder, ports) = (TempDir::new().unwrap(), [port(0), port(1)]);
    let mut layout = Layout::new(ROUTE_SERVER_ASN, &ports, Ipv4Addr::LOCALHOST.into());
    layout.server_config = [(); 2].map(|()| "restart-grace: 3s\n".into());
    let mut exchange = Exchange::start_with(folder.path(), layout).await.unwrap();
    let [announcer, receiver] = members(&exchange);
    (0..2).for_each(|index| announcer.announce(nlri(index), &route(0)).unwrap());
    until(|| receiver.counts().held_routes == 2).await;
    exchange.kill_server(Side::A).await.unwrap();
    announcer.withdraw(nlri(0));
    until(|| receiver.counts().held_routes == 1).await;
    assert!(receiver.routes(&nlri(1).prefix)[0].stale);
    drop(announcer);
    until(|| receiver.counts().held_routes == 0).await;
}

#[tokio::test]
async fn a_newcomer_to_the_directory_gets_what_it_is_due() {
    let (_folder, mut exchange) = exchange(2).await;
    let members = members::<2>(&exchange);
    members[0].announce(nlri(0), &route(0)).unwrap();
    members[0].announce(nlri(1), &route(0).with_community(Community(0, 64502))).unwrap();
    quiesce(&members).await;
    let position = exchange.add_port(port(2)).unwrap();
    let newcomer = exchange.member(position).unwrap();
    newcomer.announce(nlri(2), &route(2)).unwrap();
    quiesce(&[&members[..], std::slice::from_ref(&newcomer)].concat()).await;
    assert_eq!(newcomer.page(None, 10).iter().map(|(prefix, _)| *prefix).collect::<Vec<_>>(), [nlri(0).prefix]);
    assert_eq!(members[1].counts().held_routes, 3);
    assert_unharmed(&members).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_that_stops_reading_is_cut_off_and_delays_nobody() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    let [mut a, mut b] = Raw::session(&exchange, 2).await;
    let cut_off = || Side::BOTH.into_iter().find(|side| log(&exchange, *side).contains("member cut off"));
    let mut version = 0;
    while cut_off().is_none() {
        assert!(version < 100, "the backlog has no limit");
        version += 1;
        let large = Attributes::new(Origin::Igp, &[64500; 900], [192, 0, 2, 1].into()).with_med(version);
        (0..2000).for_each(|index| members[index as usize % 2].announce(nlri(index), &large).unwrap());
        quiesce(&members).await;
    }
    let slow = if cut_off() == Some(Side::A) { &mut a } else { &mut b };
    assert_eq!(slow.closing().await.code(), Code::ResourceExhausted);
    assert_unharmed(&members).await;
    let returned = exchange.member(2).unwrap();
    soon(returned.ready().wait_for(|synchronised| *synchronised)).await.unwrap();
    assert_eq!(
        returned.counts().held_routes,
        members.iter().map(|member| member.counts().announced_routes).sum::<usize>()
    );
}

fn log(exchange: &ixward_lab::Exchange, side: Side) -> String {
    std::fs::read_to_string(exchange.server_log(side)).unwrap()
}

#[tokio::test]
async fn an_agent_with_an_unknown_key_says_so() {
    let (_folder, exchange) = exchange(1).await;
    let (_sender, directory) = watch::channel::<Arc<Directory>>(exchange.directory());
    let settings = Settings::new(Arc::new(SecretKey::generate()), directory);
    assert!(Member::start(settings).err().unwrap().to_string().contains("lists no member with the key"));
}
