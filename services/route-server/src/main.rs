//! One of the two servers that dispatch routes without learning who gets them.

mod config;
mod engine;
mod members;
mod metrics;
mod operator;
mod outbox;
mod pacing;
mod partner;
mod streams;

use std::{
    path::{Path, PathBuf},
    pin::pin,
    process::ExitCode,
    sync::Arc,
};

use anyhow::Context;
use clap::Parser;
use ixward_directory::PublicKey;
use ixward_service::Monitoring;
use prometheus_client::registry::Registry;
use tokio::{
    net::TcpListener,
    sync::{Notify, mpsc, watch},
};
use tracing::{error, info};

use crate::{
    config::Config,
    engine::{Engine, Sources},
    metrics::Metrics,
    partner::Partner,
};

const QUEUED_INPUTS: usize = 1024;

/// One of the two servers that dispatch routes without learning who gets them.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    ixward_service::init_logs();
    match run(&arguments.config).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(path: &Path) -> anyhow::Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let config: Config = ixward_service::load_config(path)?;
    let base = path.parent().unwrap_or(Path::new(""));
    let key = Arc::new(ixward_service::read_key(&base.join(&config.key))?);
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let directory = tokio::select! {
        directory = ixward_service::watch_directory(&config.directory, base, &key) => directory?,
        () = &mut stop => return Ok(()),
    };
    let current = directory.borrow().clone();
    let side = current.side_of(&key.public()).with_context(|| {
        format!("directory version {} lists no route server with the key {}", current.version(), key.public())
    })?;

    let listener =
        TcpListener::bind(config.listen).await.with_context(|| format!("cannot listen on {}", config.listen))?;
    let local = ixward_transport::bind_local(&base.join(&config.socket))?;
    let mut registry = Registry::with_prefix("ixward_route_server");
    let engine = Engine::new(side, current, config.timers(), Metrics::new(&mut registry));
    // Being ready cannot wait for the other server, which has to reach this one first.
    let (_serving, ready) = watch::channel(true);

    let (to_engine, inputs) = mpsc::channel(QUEUED_INPUTS);
    let room = Arc::new(Notify::new());
    let (partner, routes) = Partner::new(side, key.clone(), directory.clone());
    let routes = routes.add_service(members::service(directory.clone(), to_engine.clone(), room.clone()));
    let known = directory.clone();
    let admit = move |caller: &PublicKey| {
        let directory = known.borrow();
        directory.member_by_key(caller).is_some() || directory.side_of(caller) == Some(side.other())
    };

    info!(listen = %config.listen, "serving as route server {side}");
    let mut engine = tokio::spawn(engine.run(Sources { inputs, partner, directory, room }));
    let serving = ixward_transport::serve(listener, key, admit, routes);
    tokio::pin!(serving);
    tokio::select! {
        outcome = &mut engine => return outcome?,
        outcome = &mut serving => outcome?,
        outcome = ixward_transport::serve_local(local, operator::routes(to_engine)) => outcome?,
        outcome = monitoring.serve(registry, ready) => outcome?,
        () = stop => info!("stopping; members keep their routes as stale"),
    }
    // The engine stops before the streams close, or it would take their closing for members leaving.
    engine.abort();
    let _ = engine.await;
    Ok(())
}
