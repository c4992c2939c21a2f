//! A member with a control address, whose path there comes and goes.

use std::net::Ipv4Addr;

use ixward_member::{Member, Settings};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::{
    lab::{exchange, nlri, quiesce, route, until},
    redundancy::{announce_all, watch},
};

const CONTROL: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 9);

/// Stands in front of a server. While the path is down, it cuts the connections from the control address, and leaves
/// new ones unanswered.
async fn proxy(listener: TcpListener, server: String, is_up: watch::Receiver<bool>) {
    loop {
        let (mut client, from) = listener.accept().await.unwrap();
        let (server, mut is_up) = (server.clone(), is_up.clone());
        tokio::spawn(async move {
            let is_control = from.ip() == CONTROL;
            if is_control && !*is_up.borrow() {
                return drop(tokio::io::copy(&mut client, &mut tokio::io::sink()).await);
            }
            let mut server = TcpStream::connect(server).await.unwrap();
            tokio::select! {
                _ = copy_bidirectional(&mut client, &mut server) => {}
                _ = is_up.wait_for(|is_up| !is_up), if is_control => {}
            }
        });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_fall_back_in_band_and_return_with_no_route_lost() {
    let (_folder, exchange) = exchange(2).await;
    let (is_up, mut pairs) = (watch::Sender::new(false), exchange.directory().pairs().to_vec());
    for server in &mut pairs[0].servers {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let behind = std::mem::replace(&mut server.endpoint, listener.local_addr().unwrap().to_string());
        tokio::spawn(proxy(listener, behind, is_up.subscribe()));
    }
    exchange.amend(|roster| roster.pairs = pairs).unwrap();
    let victim = Member::start(Settings { control_path: Some(CONTROL.into()).into(), ..exchange.settings(0) }).unwrap();
    let members = [victim.clone(), exchange.member(1).unwrap()];
    let is_in_band = |member: &Member, due| member.status().servers.iter().all(|to| to.paired && to.in_band == due);
    announce_all(&victim);
    members[1].announce(nlri(0), &route(1)).unwrap();
    quiesce(&members).await;
    until(|| is_in_band(&victim, true) && is_in_band(&members[1], false)).await;

    let watchers = members.each_ref().map(watch);
    is_up.send_replace(true);
    until(|| is_in_band(&victim, false)).await;
    quiesce(&members).await;
    assert!(!watchers.iter().any(|watcher| watcher.is_finished()), "a route was missing for a moment");
    assert_eq!(members.each_ref().map(|member| member.counts().stale_routes), [0, 0]);

    is_up.send_replace(false);
    until(|| is_in_band(&victim, true)).await;
    quiesce(&members).await;
    assert_eq!(members[1].routes(&nlri(0).prefix).len(), 1);
}
