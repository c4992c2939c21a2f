//! `registry`: importing the largest exchange's members, and how fast a change then reaches both route servers.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use ixward_directory::{SecretKey, Side};
use ixward_lab::{Port, Registries, Registry, Servers, ixf_export};
use ixward_proto::registry::{EnrolRequest, ImportMembersRequest};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::figure::Figure;

const MEMBERS: u32 = 2400;
const CHANGES: u32 = 20;
const IMPORT_TARGET_SECONDS: f64 = 5.0;
const CHANGE_TARGET_SECONDS: f64 = 1.0;
const SOURCE: &str = "ixward's own target, stated";
const PARALLEL_ENROLMENTS: usize = 8;
/// Each look makes a server list all its members, so looking more often would slow down what is measured.
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn run() -> Result<Vec<Figure>> {
    let folder = TempDir::with_prefix_in("ixward-", "/tmp")?;
    let registries = Registries::start(folder.path(), 64496, Ipv4Addr::LOCALHOST.into()).await?;
    let servers = registries.start_servers().await?;
    let ports: Vec<_> = (1..=MEMBERS + CHANGES).map(port).collect();
    let (members, newcomers) = ports.split_at(MEMBERS as usize);

    let import = import(&registries[Side::A], members).await?.max(import(&registries[Side::B], members).await?);
    eprintln!("registry: imported {MEMBERS} members in {import:.2?}; enrolling them with both operators");
    let enrol_with_both = async |port| {
        let key = SecretKey::generate();
        enrol(&registries[Side::A], port, &key).await?;
        enrol(&registries[Side::B], port, &key).await
    };
    stream::iter(members)
        .map(Ok)
        .try_for_each_concurrent(PARALLEL_ENROLMENTS, async |port| enrol_with_both(port).await.map(drop))
        .await?;
    servers.supervise(until_listed(&servers, members.len())).await??;

    registries.import(&ports).await?;
    let mut delays = Vec::new();
    for (index, port) in newcomers.iter().enumerate() {
        // The second enrolment is the change, and the operators take turns to get it.
        let (key, first) = (SecretKey::generate(), Side::BOTH[index % 2]);
        enrol(&registries[first], port, &key).await?;
        let changed = enrol(&registries[first.other()], port, &key).await?;
        until_listed(&servers, members.len() + index + 1).await?;
        delays.push(changed.elapsed());
    }
    delays.sort();
    let (median, slowest) = (delays[delays.len() / 2], delays[delays.len() - 1]);
    eprintln!("registry: of {CHANGES} changes, the median took {median:.0?} and the slowest {slowest:.0?}");
    Ok(vec![
        Figure::cost("registry-import", import.as_secs_f64(), IMPORT_TARGET_SECONDS, "s", SOURCE),
        Figure::cost("registry-change", slowest.as_secs_f64(), CHANGE_TARGET_SECONDS, "s", SOURCE),
    ])
}

/// With an address of each family, from the ranges for benchmarks (RFC 2544, RFC 5180).
fn port(n: u32) -> Port {
    let ipv4 = Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() + n);
    let ipv6 = Ipv6Addr::new(0x2001, 2, 0, 0, 0, 0, 0, n as u16);
    Port { asn: 100_000 + n, name: format!("Member {n}"), addresses: vec![ipv4.into(), ipv6.into()] }
}

/// The time from connecting until the import is committed.
async fn import(registry: &Registry, ports: &[Port]) -> Result<Duration> {
    let request = ImportMembersRequest { file: ixf_export(ports).into(), ..ImportMembersRequest::default() };
    let started = Instant::now();
    registry.admin().await?.import_members(request).await?;
    let taken = started.elapsed();
    registry.until("lacks some of the import", |status| (status.members, status.ports) == (MEMBERS, MEMBERS)).await?;
    Ok(taken)
}

/// Gives the moment at which the request was sent.
async fn enrol(registry: &Registry, port: &Port, key: &SecretKey) -> Result<Instant> {
    let (token, mut client) = (registry.token(port.addresses[0]).await?, registry.connect(key).await?);
    let sent = Instant::now();
    client.enrol(EnrolRequest { token }).await?;
    Ok(sent)
}

/// Waits until both servers work with a directory of `count` members.
async fn until_listed(servers: &Servers, count: usize) -> Result<()> {
    let waiting = async {
        for side in Side::BOTH {
            loop {
                let listed = servers.server_status(side).await?.members.len();
                ensure!(listed <= count, "server {side} lists {listed} members, but only {count} enrolled");
                if listed == count {
                    break;
                }
                sleep(POLL_INTERVAL).await;
            }
        }
        Ok(())
    };
    timeout(PATIENCE, waiting).await.with_context(|| format!("the servers never listed {count} members"))?
}
