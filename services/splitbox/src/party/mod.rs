//! An entry or a processor. It stores nothing: after a restart, clients set it up again.

mod claim;
mod config;
mod host;
mod ledger;
mod listing;
mod plane;
mod refusal;
mod service;

use std::sync::{Arc, atomic::Ordering::Relaxed};
use std::{path::Path, pin::pin, time::Duration};

use anyhow::{Context, Result, ensure};
use ixward_directory::{PublicKey, SplitboxRole};
use ixward_service::Monitoring;
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::{sleep, timeout};
use tokio::{net::TcpListener, sync::watch, task::block_in_place};
use tracing::{info, warn};

pub use self::config::Overrides;
use self::{config::Config, host::Host, plane::Plane};
use crate::{Arguments, metrics::Metrics};

/// A client notices within a second, and leaves an entry 10 s after its steering has moved.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub async fn run(role: SplitboxRole, Arguments { config: path, check, overrides }: Arguments<Overrides>) -> Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let mut config: Config = ixward_service::load_config(&path)?;
    config.apply(overrides)?;
    config.check().with_context(|| path.display().to_string())?;
    let base = path.parent().unwrap_or(Path::new(""));
    let key = Arc::new(ixward_service::read_key(&base.join(&config.key))?);
    if check {
        return Ok(());
    }
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let listener =
        TcpListener::bind(config.listen).await.with_context(|| format!("cannot listen on {}", config.listen))?;
    let find_place = async {
        let mut directory = ixward_service::watch_directory(&config.directory, base, &key).await?;
        let listing = listing::find(role, key.public(), config.advertise.as_ref(), &mut directory).await?;
        anyhow::Ok((directory, listing))
    };
    let (directory, listing) = tokio::select! {
        found = find_place => found?,
        () = &mut stop => return Ok(()),
    };

    let port = ixward_packetio::open(std::slice::from_ref(&config.port))?.remove(0);
    let plane = Plane::start(role, port, &listing.addresses, &config.quotas)?;
    let ((metrics, mut registry), members) = (Metrics::new(), Gauge::default());
    registry.register("members", "Members that hold an epoch", members.clone());
    let (listen, endpoint) = (listener.local_addr()?, &listing.server.endpoint);
    info!(%listen, endpoint, addresses = ?listing.addresses, "the {role} is ready");
    let host = Arc::new(Host::new(role, listing, directory.clone(), config.quotas, plane, metrics));
    let admit = move |caller: &PublicKey| directory.borrow().member_by_key(caller).is_some();
    let (routes, ready) = (service::routes(host.clone(), &config.quotas), watch::Sender::new(true));
    tokio::select! {
        outcome = ixward_transport::serve(listener, key, admit, routes) => Ok(outcome?),
        outcome = monitoring.serve(registry, ready.subscribe()) => outcome,
        outcome = follow_directory(&host) => outcome,
        outcome = watch_plane(&host, &members) => outcome,
        () = until_drained(stop, &host) => Ok(()),
    }
}

/// Fails once the addresses may be somebody else's, since the host would go on answering ARP for them.
async fn follow_directory(host: &Host) -> Result<()> {
    let mut directory = host.directory.clone();
    loop {
        let is_listed = directory.borrow_and_update().splitbox_hosts(host.role).contains(&host.listing);
        ensure!(is_listed, "the directory no longer lists {} as it did", host.listing.name(host.role));
        block_in_place(|| host.sweep())?;
        timeout(SWEEP_INTERVAL, directory.changed()).await.unwrap_or(Ok(()))?;
    }
}

/// A host that has lost a thread ends, so that it is replaced.
async fn watch_plane(host: &Host, members: &Gauge) -> Result<()> {
    loop {
        members.set(block_in_place(|| host.observe())? as i64);
        sleep(WATCH_INTERVAL).await;
    }
}

/// The host stays ready while it drains, because members must still reach it.
async fn until_drained(stop: impl Future<Output = ()>, host: &Host) {
    stop.await;
    if !listing::has_spare(&host.directory.borrow(), host.role) {
        return;
    }
    info!(members = host.members(), "draining");
    host.is_draining.store(true, Relaxed);
    let emptied = async {
        while host.members() > 0 {
            sleep(WATCH_INTERVAL).await;
        }
        // For the datagrams that are on their way.
        sleep(WATCH_INTERVAL).await;
    };
    if timeout(DRAIN_LIMIT, emptied).await.is_err() {
        warn!(members = host.members(), "stopping before every member has moved");
    }
}
