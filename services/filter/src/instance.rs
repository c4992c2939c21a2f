//! Starts the parts of an instance, and runs them until a signal or a failure.

use std::time::{Duration, SystemTime};
use std::{path::Path, pin::pin, sync::Arc};

use anyhow::{Context, Result};
use futures::future::OptionFuture;
use ixward_attest::OperatorKeys;
use ixward_directory::{Directory, MAX_FILE_BYTES, Mac, PublicKey, RootKeys, SecretKey, Server};
use ixward_enclave::Setup;
use ixward_packetio::Port;
use ixward_service::{Monitoring, read_bounded};
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tracing::{info, warn};

use crate::{
    backend::Backend,
    config::{Config, Overrides},
    enclave::Enclave,
    forwarding::Forwarding,
    listing::Listing,
    members,
    metrics::Metrics,
    placement::{Dialler, Link},
};

/// A move may take 15 s to install and 15 s to steer, and routers then get 30 s to converge.
const DRAIN_LIMIT: Duration = Duration::from_secs(75);
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

#[tokio::main(worker_threads = 2)]
pub async fn run(path: &Path, overrides: Overrides, check: bool) -> Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let mut config: Config = ixward_service::load_config(path)?;
    config.apply(overrides)?;
    config.check().with_context(|| path.display().to_string())?;
    let base = path.parent().unwrap_or(Path::new(""));
    let key = Arc::new(ixward_service::read_key(&base.join(&config.key))?);
    let backend = Backend::read(&config.enclave, base)?;
    if check {
        return Ok(());
    }
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let listener =
        TcpListener::bind(config.listen).await.with_context(|| format!("cannot listen on {}", config.listen))?;
    // The enclave checks signatures itself, so it is given the accepted copy, which has them.
    let accepted = base.join(config.directory.accepted.get_or_insert_with(|| "directory.accepted".into()));
    let (directory, listing) = tokio::select! {
        found = find_place(&config, base, &key) => found?,
        () = &mut stop => return Ok(()),
    };
    let addresses = listing.as_ref().map_or(&config.addresses, |listing| &listing.addresses);

    // Before DPDK, whose descriptors the enclave's process would inherit.
    let (enclave, rings) = Enclave::launch(backend.command()?, config.port.queues.into())?;
    let (port, queues) = ixward_packetio::open(std::slice::from_ref(&config.port))?.remove(0);
    let (setup, file) = (setup(&config, &directory.borrow(), &port), read_bounded(&accepted, MAX_FILE_BYTES)?);
    let binding = enclave.call(move |enclave| enclave.start(setup, &file, SystemTime::now())).await??;
    let (name, kind) = (backend.name(), backend.kind());
    let attester = backend.attester(&enclave, binding).await?;
    let (metrics, registry) = Metrics::new(name);
    let forwarding = Forwarding::start(queues, rings, setup.mac, addresses, &metrics)?;

    let (draining, ready) = (watch::Sender::new(false), watch::Sender::new(true));
    let link = match config.placement {
        Some(placement) => {
            let (dialler, enclave) =
                (Dialler { config: placement, kind, key: key.clone(), directory: directory.clone() }, enclave.clone());
            Some(Link::new(dialler, enclave, binding.report_key, setup.memory, draining.subscribe()).await?)
        }
        None => None,
    };
    let known = directory.clone();
    let admit = move |caller: &PublicKey| known.borrow().member_by_key(caller).is_some();
    let routes = members::routes(enclave.clone(), attester, addresses.clone());
    info!(listen = %listener.local_addr()?, mac = %Mac(setup.mac), enclave = name, "filtering");
    tokio::select! {
        outcome = ixward_transport::serve(listener, key, admit, routes) => Ok(outcome?),
        outcome = monitoring.serve(registry, ready.subscribe()) => outcome,
        outcome = follow_directory(&enclave, directory, &accepted) => outcome,
        outcome = watch_parts(&enclave, &forwarding, &port, &metrics) => outcome,
        Some(outcome) = OptionFuture::from(listing.map(Listing::hold)) => outcome,
        () = until_drained(stop, link, &draining) => Ok(()),
    }
}

async fn find_place(
    config: &Config,
    base: &Path,
    key: &Arc<SecretKey>,
) -> Result<(watch::Receiver<Arc<Directory>>, Option<Listing>)> {
    let directory = ixward_service::watch_directory(&config.directory, base, key).await?;
    let listing = match config.advertised().filter(|_| config.addresses.is_empty()) {
        Some(endpoint) => Some(Listing::find(Server { key: key.public(), endpoint }, directory.clone()).await?),
        None => None,
    };
    Ok((directory, listing))
}

fn setup(config: &Config, directory: &Directory, port: &Port) -> Setup {
    // The newest root keys are the ones that every member knows, whichever it was configured with.
    let RootKeys { exchange, partner } = directory.root_keys();
    let [exchange, partner] = [exchange, partner].map(|keys| *keys.last().expect("it was verified").as_bytes());
    let [memory, member_memory] = [config.memory_mib, config.member_memory_mib].map(|mib| usize::from(mib) << 20);
    let operators = OperatorKeys { exchange, partner };
    Setup { operators, mac: port.mac(), cores: config.port.queues.into(), memory, member_memory }
}

async fn follow_directory(enclave: &Enclave, mut news: watch::Receiver<Arc<Directory>>, accepted: &Path) -> Result<()> {
    loop {
        news.changed().await?;
        let outcome = match tokio::fs::read(accepted).await {
            Ok(file) => {
                let offered = enclave.call(move |enclave| enclave.offer_directory(&file, SystemTime::now())).await?;
                offered.map_err(|error| error.to_string())
            }
            Err(error) => Err(format!("cannot read {}: {error}", accepted.display())),
        };
        if let Err(error) = outcome {
            warn!(error, "the enclave keeps the directory that it has");
        }
    }
}

/// An instance that has lost a part ends, so that it is replaced and its traffic is steered away.
async fn watch_parts(enclave: &Enclave, forwarding: &Forwarding, port: &Port, metrics: &Metrics) -> Result<()> {
    loop {
        forwarding.check()?;
        metrics.observe(&enclave.call(|enclave| enclave.load()).await?, port.missed());
        sleep(WATCH_INTERVAL).await;
    }
}

/// The instance stays ready while it drains, because members must still reach it.
async fn until_drained(stop: impl Future<Output = ()>, link: Option<Link>, draining: &watch::Sender<bool>) {
    let Some(link) = link else { return stop.await };
    let limit = pin!(async {
        stop.await;
        info!("draining");
        draining.send_replace(true);
        sleep(DRAIN_LIMIT).await;
    });
    tokio::select! {
        () = link.run() => info!("drained"),
        () = limit => warn!("stopping before placement has moved every slice"),
    }
}
