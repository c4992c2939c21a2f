//! One of the two servers that dispatch routes without learning who gets them.

mod config;
mod engine;
mod members;
mod metrics;
mod operator;
mod outbox;
mod pacing;
mod partner;
mod place;
mod reporting;
mod rpki;
mod selection;
mod streams;

use std::{
    path::{Path, PathBuf},
    pin::pin,
    process::ExitCode,
    sync::Arc,
};

use anyhow::Context;
use clap::Parser;
use futures::{FutureExt, future::try_join};
use ixward_directory::PublicKey;
use ixward_routes::server::{Gate, RouteServer};
use ixward_service::{Monitoring, with_reflection};
use prometheus_client::registry::Registry;
use tokio::{
    net::TcpListener,
    sync::{Notify, mpsc},
};
use tracing::{error, info};

use crate::{
    config::Config,
    engine::{Engine, Sources},
    metrics::Metrics,
    operator::Enquirer,
    pacing::Pacing,
    partner::Partner,
    place::Place,
    reporting::Reporter,
    selection::{Selection, Standing},
};

const QUEUED_INPUTS: usize = 1024;

/// One of the two servers that dispatch routes without learning who gets them.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Read the configuration and the key, and stop.
    #[arg(long)]
    check: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    ixward_service::init_logs();
    match run(&arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(Arguments { config: path, check }: &Arguments) -> anyhow::Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let mut config: Config = ixward_service::load_config(path)?;
    let base = path.parent().unwrap_or(Path::new(""));
    let key = Arc::new(ixward_service::read_key(&base.join(&config.key))?);
    if *check {
        return Ok(());
    }
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let mut registry = Registry::with_prefix("ixward_route_server");
    let rpki = rpki::follow(config.rpki.take(), &mut registry);
    let sources = try_join(ixward_service::watch_directory(&config.directory, base, &key), rpki.map(Ok));
    let (directory, rpki) = tokio::select! {
        sources = sources => sources?,
        () = &mut stop => return Ok(()),
    };
    let current = directory.borrow().clone();
    let place = Place::of(&current, &key.public()).with_context(|| {
        format!("directory version {} lists no route server with the key {}", current.version(), key.public())
    })?;

    let listener =
        TcpListener::bind(config.listen).await.with_context(|| format!("cannot listen on {}", config.listen))?;
    let local = ixward_transport::bind_local(&base.join(&config.socket))?;
    let gate = Gate { filters: config.filters.clone(), directory: current, roas: Arc::default() };
    let mut server = RouteServer::new(place.side, config.timers(), gate);
    let (partner, mut routes) = Partner::new(place, key.clone(), directory.clone());
    let standing = Standing { place, directory: directory.clone() };
    let selection = Selection::start(config.selection.take(), base, standing, key.clone(), &mut registry, &mut routes)?;
    server.set_selecting(selection.is_offered());
    let engine = Engine::new(place, key.public(), server, config.max_backlog, Metrics::new(&mut registry));
    let ready = engine.ready();

    let (to_engine, inputs) = mpsc::channel(QUEUED_INPUTS);
    let room = Arc::new(Notify::new());
    let pacing = Pacing::new(config.max_backlog);
    let routes = routes.add_service(members::service(directory.clone(), to_engine.clone(), room.clone(), pacing));
    let (known, feed_keys) = (directory.clone(), selection.feed_keys.clone());
    let admit = move |caller: &PublicKey| {
        let directory = known.borrow();
        directory.member_by_key(caller).is_some() || place.is_partner(&directory, caller) || feed_keys.contains(caller)
    };

    let enquirer = Enquirer(to_engine);
    for registry in &config.directory.registries {
        tokio::spawn(Reporter::new(enquirer.clone(), place.side, key.clone()).run(registry.relative_to(base)));
    }

    info!(listen = %config.listen, "serving as route {place}");
    let mut engine = tokio::spawn(engine.run(Sources { inputs, partner, directory, rpki, room }));
    let serving = ixward_transport::serve(listener, key, admit, routes);
    tokio::pin!(serving);
    let local_routes = with_reflection(selection.add_local(operator::routes(enquirer)))?;
    tokio::select! {
        outcome = &mut engine => return outcome?,
        outcome = &mut serving => outcome?,
        outcome = ixward_transport::serve_local(local, local_routes) => outcome?,
        outcome = monitoring.serve(registry, ready) => outcome?,
        () = stop => info!("stopping; members keep their routes as stale"),
    }
    // The engine stops before the streams close, or it would take their closing for members leaving.
    engine.abort();
    let _ = engine.await;
    Ok(())
}
