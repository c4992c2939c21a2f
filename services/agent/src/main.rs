//! The BGP speaker that joins a member's router to the private route server.

mod check;
mod config;
mod connection;
mod console;
mod duty;
mod flowspec;
mod gateway;
mod import_policy;
mod intake;
mod lifecycle;
mod limits;
mod listener;
mod metrics;
mod neighbour;
mod outlet;
mod refusals;
mod rules;
mod shadow;
mod tables;
mod tcp;
mod text;
mod throttle;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use clap::Parser;
use futures::future::{OptionFuture, join, join_all, join4};
use ixward_member::{Member, Settings};
use ixward_protection::splitbox::{self, SplitBox};
use ixward_protection::{Claims, Protection, add_refusal};
use ixward_service::{Monitoring, watch_directory_by, with_reflection};
use prometheus_client::registry::Registry;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::{Instrument, error, info, info_span};

use crate::config::Config;
use crate::console::Subject;
use crate::duty::Duty;
use crate::flowspec::Flows;
use crate::import_policy::PolicyFile;
use crate::intake::Intake;
use crate::lifecycle::{FirstTables, Stop};
use crate::metrics::Metrics;
use crate::neighbour::Neighbour;
use crate::refusals::Refusals;
use crate::shadow::Shadow;
use crate::tables::Tables;

/// Accepted connections that may wait for their neighbour's task.
const QUEUED_CONNECTIONS: usize = 8;

/// Joins a member's router to the private route server.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Check the configuration, the key, the import policy, what is stored and any directory file. Change nothing.
    #[arg(long)]
    check: bool,
}

// The member has one lock, so more threads would gain little, and each keeps an arena of freed memory to itself.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let Arguments { config, check: only_check } = Arguments::parse();
    let outcome = if only_check {
        check::run(&config).inspect_err(|error| eprintln!("error: {error:#}"))
    } else {
        ixward_service::init_logs();
        run(&config).await.inspect_err(|error| error!("{error:#}"))
    };
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn run(path: &Path) -> anyhow::Result<()> {
    let (mut stop, reloads) = (pin!(lifecycle::stop_signal()?), lifecycle::reload_signal()?);
    let mut config = Config::load(path)?;
    let key = Arc::new(ixward_service::read_key(&config.key)?);
    let policy = config.import_policy.take().map(PolicyFile::open).transpose()?;

    // Every port is taken first, so that an agent started twice by mistake fails before it displaces the other.
    let listen = |&address| tcp::listen(address, &config.neighbours);
    let listeners = config.listen.iter().map(listen).collect::<anyhow::Result<Vec<_>>>()?;
    let local = ixward_transport::bind_local(&config.socket)?;
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let directory = tokio::select! {
        directory = watch_directory_by(config.control_path, &config.directory, &config.folder, &key) => directory?,
        _ = &mut stop => return Ok(()),
    };
    if let Some(record) = directory.borrow().member_by_key(&key.public()) {
        config.settle(record.gateway).with_context(|| path.display().to_string())?;
    }

    let Config { control_path, stale_time, filters, filter, instance, restart_time, neighbours: configs, .. } = config;
    let is_graceful = configs.iter().any(|config| config.graceful_restart && config.duty != Duty::Shadow);
    let defaults = Settings::new(key.clone(), directory);
    let settings = Settings { control_path, stale_time, filters, instance, awaits_router: is_graceful, ..defaults };
    let member = Member::start(settings)?;
    let mut registry = Registry::with_prefix("ixward_agent");
    member.register_metrics(&mut registry);
    let policy = policy.map(|policy| policy.follow(member.clone(), reloads, &mut registry)).transpose()?;
    let claims = Claims::default();
    let steering = match (member.record().gateway, instance) {
        (true, _) => Err("this agent is a gateway, which has no prefix to steer"),
        (_, 1..) => Err("this is a port's second agent, and only the first steers"),
        _ => Ok(SplitBox::start(config.splitbox, member.clone(), key.clone(), claims.clone(), &mut registry)?),
    };
    let protect = |config| Protection::start(config, member.clone(), key, claims, restart_time, &mut registry);
    let protection = filter.filter(|_| instance == 0).map(protect).transpose()?;
    let (progress, starting) = lifecycle::progress(member.ready(), restart_time, stale_time);
    let (tables, refusals) = (Tables::new(configs.len()), Refusals::new(&mut registry));
    let shadow = Shadow::new(&configs, member.clone(), tables.clone());
    let flows = Flows::new(&mut registry);
    let following = OptionFuture::from(protection.clone().map(|it| flows.clone().follow(member.clone(), it)));
    let background =
        join4(starting, following, refusals.clone().follow(member.refusals()), shadow.report(&mut registry));

    let (mut neighbours, mut doors, first_tables) = (JoinSet::new(), HashMap::new(), FirstTables::new(member.clone()));
    let mut sessions = metrics::Sessions::default();
    for (index, config) in configs.into_iter().enumerate() {
        let (address, (door, connections)) = (config.address, mpsc::channel(QUEUED_CONNECTIONS));
        doors.insert(address, door);
        let metrics = Metrics::new(&mut registry, address);
        sessions.0.push((address, metrics.clone()));
        let table = tables.claim(index, config.duty, member.clone(), metrics.clone(), refusals.clone());
        let intake = Intake::new(&config, table, first_tables.share(), metrics.clone());
        let feed = flows.feed(&config);
        let neighbour = Neighbour::new(config, member.clone(), metrics, progress.clone(), intake, feed);
        neighbours.spawn(neighbour.run(connections).instrument(info_span!("bgp", neighbour = %address)));
    }
    first_tables.release();
    let accepting = listener::accept(listeners, doors, metrics::refused_connections(&mut registry));

    let shown = sessions.clone();
    let api = splitbox::add_service(shadow.clone().add_service(member.api(move || shown.describe())), steering.clone());
    let contracts = protection.clone().ok_or(match instance {
        0 => "the agent's configuration has no `filter` section",
        _ => "this is a port's second agent, and only the first holds contracts",
    });
    let api = match &contracts {
        Ok(protection) => protection.add_services(api),
        Err(reason) => add_refusal(api, reason),
    };
    let filter_absent = contracts.as_ref().err().copied();
    let subject = Subject { member: member.clone(), neighbours: sessions, filter_absent, shadow: shadow.is_on() };
    let api =
        console::start(config.console, subject, import_policy::add_service(rules::add_service(api, contracts), policy));
    let api = limits::around(with_reflection(api)?);
    let protection_failed = OptionFuture::from(protection.as_ref().map(Protection::failed));
    let steering_failed = OptionFuture::from(steering.as_ref().ok().map(SplitBox::run));
    let (stop, outcome) = tokio::select! {
        (never, _) = join(accepting, background) => match never {},
        outcome = ixward_transport::serve_local(local, api) => (Stop::Restart, outcome.map_err(Into::into)),
        outcome = monitoring.serve(registry, member.ready()) => (Stop::Restart, outcome),
        Some(Err(error)) = neighbours.join_next() => (Stop::Restart, Err(error).context("a neighbour's task failed")),
        Some(()) = protection_failed => (Stop::Restart, Err(anyhow!("the contracts' thread failed"))),
        Some(()) = steering_failed => (Stop::Restart, Err(anyhow!("the steering to SplitBox failed"))),
        stop = stop => (stop, Ok(())),
    };
    let keeps_routes = stop == Stop::Restart && is_graceful;
    info!(keeps_routes, "stopping");
    // The doors closed with `accepting`, which ends each neighbour's task.
    join_all(neighbours.join_all().await.into_iter().map(|neighbour| neighbour.stop(stop))).await;
    if keeps_routes {
        member.leave().await;
    }
    if let Some(protection) = protection {
        protection.close(stop == Stop::ForGood).await;
    }
    if let (Ok(steering), Stop::ForGood) = (steering, stop) {
        steering.finish().await;
    }
    outcome
}
