//! An exchange of a few members, and ways to wait on it.

use std::{net::Ipv4Addr, time::Duration};

use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_lab::{Exchange, Port};
use ixward_member::Member;
use tempfile::TempDir;

pub const ROUTE_SERVER_ASN: u32 = 64496;
const PATIENCE: Duration = Duration::from_secs(120);

pub fn port(index: usize) -> Port {
    Port { asn: 64500 + index as u32, name: String::new(), addresses: vec![[192, 0, 2, 1 + index as u8].into()] }
}

pub async fn exchange(members: usize) -> (TempDir, Exchange) {
    let (folder, ports) = (TempDir::new().unwrap(), (0..members).map(port).collect::<Vec<_>>());
    let exchange = Exchange::start(folder.path(), ROUTE_SERVER_ASN, &ports, Ipv4Addr::LOCALHOST.into()).await;
    (folder, exchange.unwrap())
}

pub fn members<const N: usize>(exchange: &Exchange) -> [Member; N] {
    std::array::from_fn(|index| exchange.member(index).unwrap())
}

pub fn nlri(index: u32) -> Nlri {
    Nlri { prefix: format!("{}/32", Ipv4Addr::from(0x6440_0000 + index)).parse().unwrap(), path_id: 0 }
}

pub fn route(member: usize) -> Attributes {
    let Port { asn, addresses, .. } = port(member);
    Attributes::new(Origin::Igp, &[asn], addresses[0])
}

pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("timed out")
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub async fn quiesce(members: &[Member]) {
    soon(ixward_member::quiesce(members)).await;
}

/// Members 0 and 1 have never lost their session, and a new route still passes between them.
pub async fn assert_unharmed(members: &[Member]) {
    members[0].announce(nlri(99), &route(0)).unwrap();
    quiesce(&members[..2]).await;
    assert_eq!(members[1].routes(&nlri(99).prefix).len(), 1);
    assert!(members[..2].iter().all(|member| member.counts().sessions == 1));
}
