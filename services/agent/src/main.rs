//! The BGP speaker that joins a member's router to the private route server.

mod config;
mod connection;
mod listener;
mod metrics;
mod neighbour;
mod peering;
mod tcp;
mod throttle;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Context;
use clap::Parser;
use ixward_member::{Member, Settings};
use ixward_service::{Monitoring, Source};
use prometheus_client::registry::Registry;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::{Instrument, error, info, info_span};

use crate::config::Config;
use crate::metrics::Metrics;
use crate::neighbour::Neighbour;

/// Accepted connections that may wait for their neighbour's task.
const QUEUED_CONNECTIONS: usize = 8;

/// Joins a member's router to the private route server.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Check the configuration, the key and any directory file, and exit without changing anything.
    #[arg(long)]
    check: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Arguments { config, check: only_check } = Arguments::parse();
    let outcome = if only_check {
        check(&config).inspect_err(|error| eprintln!("error: {error:#}"))
    } else {
        ixward_service::init_logs();
        run(&config).await.inspect_err(|error| error!("{error:#}"))
    };
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check(path: &Path) -> anyhow::Result<()> {
    let config = Config::load(path)?;
    let key = ixward_service::read_key(&config.key)?.public();
    let Source::File(file) = config.directory.source(&config.folder)? else {
        println!("{0} is valid. To check its registries: ixward check --config {0}", path.display());
        return Ok(());
    };
    let directory = ixward_service::read_directory(&file)?
        .verify(&config.directory.operators(), SystemTime::now())
        .with_context(|| file.display().to_string())?;
    let member = directory
        .member_by_key(&key)
        .with_context(|| format!("{} lists no member with the key {key}", file.display()))?;
    println!("{} is valid. The agent speaks as AS{} to:", path.display(), directory.route_server_asn());
    for neighbour in &config.neighbours {
        println!("  AS{} at {} for {}", member.asn, neighbour.address, neighbour.families);
    }
    Ok(())
}

async fn run(path: &Path) -> anyhow::Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let config = Config::load(path)?;
    let key = Arc::new(ixward_service::read_key(&config.key)?);

    // Every port is taken first, so that an agent started twice by mistake fails before it displaces the other.
    let listen = |&address| tcp::listen(address, &config.neighbours);
    let listeners = config.listen.iter().map(listen).collect::<anyhow::Result<Vec<_>>>()?;
    let local = ixward_transport::bind_local(&config.socket)?;
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let directory = tokio::select! {
        directory = ixward_service::watch_directory(&config.directory, &config.folder, &key) => directory?,
        () = &mut stop => return Ok(()),
    };

    let member = Member::start(Settings { stale_time: config.stale_time, ..Settings::new(key, directory) })?;
    let mut registry = Registry::with_prefix("ixward_agent");
    member.register_metrics(&mut registry);
    let mut neighbours = JoinSet::new();
    let mut doors = HashMap::new();
    for neighbour in config.neighbours {
        let address = neighbour.address;
        let (door, connections) = mpsc::channel(QUEUED_CONNECTIONS);
        doors.insert(address, door);
        let neighbour = Neighbour::new(neighbour, member.clone(), Metrics::new(&mut registry, address));
        neighbours.spawn(neighbour.run(connections).instrument(info_span!("bgp", neighbour = %address)));
    }
    let accepting = listener::accept(listeners, doors, metrics::refused_connections(&mut registry));

    let outcome = tokio::select! {
        never = accepting => match never {},
        outcome = ixward_transport::serve_local(local, member.api()) => outcome.map_err(Into::into),
        outcome = monitoring.serve(registry, member.ready()) => outcome,
        Some(outcome) = neighbours.join_next() => outcome.context("a neighbour's task failed"),
        () = stop => Ok(()),
    };
    // The doors closed with `accepting`, which tells each neighbour to send its Cease.
    info!("stopping");
    neighbours.join_all().await;
    outcome
}
