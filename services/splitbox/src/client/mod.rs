//! A member's client: starts its parts, and runs them until a signal or a failure.
//!
//! When it ends it leaves the steering and the parties as they are, so a restart does not open the direct path.

mod config;
mod counts;
mod driver;
mod machine;
mod offer;
mod orders;
mod remote;
mod rule_file;
mod rules;
mod service;
mod setup;
mod steering;
mod store;

use std::{path::Path, sync::Arc, time::Instant};

use anyhow::{Context, Result};
use futures::future::OptionFuture;
use ixward_directory::SecretKey;
use ixward_functions::Functions;
use ixward_service::{Monitoring, with_reflection};
use ixward_splitting::ClientPlane;
use tokio::sync::{mpsc, watch};

pub use self::config::Overrides;
use self::{
    config::{Config, OnFailure, Steering},
    counts::ClientMetrics,
    driver::{Driver, Event, View},
    machine::{Machine, Mode, Wish},
    orders::Orders,
    rules::Compiled,
    service::Service,
    setup::Setter,
    steering::Steerer,
    store::Store,
};
use crate::Arguments;

const WAITING_EVENTS: usize = 32;

pub async fn run(Arguments { config: path, check, overrides }: Arguments<Overrides>) -> Result<()> {
    let stop = ixward_service::stop_signal()?;
    let (config, base) = (Config::load(&path, overrides)?, path.parent().unwrap_or(Path::new("")));
    let key = Arc::new(ixward_service::read_key(&base.join(&config.key))?);
    let file = config.rules.as_ref().map(|file| base.join(file));
    if check {
        let Some(file) = file else { return Ok(()) };
        return Compiled::new(store::read_rules(&file)?, &[0; 32]).map(drop).context(file.display().to_string());
    }
    let monitoring = Monitoring::bind(config.monitoring).await?;
    // First, because it refuses a second client.
    let listener = ixward_transport::bind_local(&base.join(&config.socket))?;
    let store = Store::open(base.join(&config.state))?;
    let (seed, last_used) = (store.seed(&key)?, store.parties());
    let rules = store.rules()?.map(|text| Compiled::new(text, &seed)).transpose();
    let rules = rules.with_context(|| format!("mend or remove the stored {}", store.rules_path().display()))?;
    let mode = if store.is_stopped()? { Mode::Stopped } else { Mode::Running };
    let plane = Arc::new(start_plane(&config, &seed)?);

    let falls_back = config.on_failure == OnFailure::Direct;
    let ((events, happened), (orders, ordered)) = (mpsc::channel(WAITING_EVENTS), Orders::new());
    let ((metrics, registry), ready) = (ClientMetrics::new(), watch::Sender::new(false));
    let driver = Driver {
        machine: Machine::new(config.processors, falls_back, rules, mode, Instant::now()),
        setter: Setter { plane: plane.clone(), key: key.clone(), path: config.control_address.into() },
        store,
        metrics,
        events: events.clone(),
        wishes: watch::Sender::new(Wish::Nothing),
        view: watch::Sender::new(View::default()),
    };
    let (view, (file_problem, compiling)) = (driver.view.subscribe(), Default::default());
    let service = Arc::new(Service { plane, seed, orders, view, file: file.clone(), file_problem, compiling });
    let socket = (config.steering == Steering::Agent).then(|| base.join(&config.agent_socket));
    let steering = Steerer { socket, is_leased: falls_back }.run(driver.wishes.subscribe(), events.clone());
    let routes = with_reflection(service.clone().routes())?;
    tokio::select! {
        // In this order, the directory's first offer and the driver's first view come before any request.
        biased;
        () = stop => Ok(()),
        outcome = follow_directory(&config, base, &key, &last_used, events, &ready) => outcome,
        outcome = driver.run(happened, ordered) => outcome,
        outcome = ixward_transport::serve_local(listener, routes) => Ok(outcome?),
        outcome = monitoring.serve(registry, ready.subscribe()) => outcome,
        () = steering => Ok(()),
        Some(()) = OptionFuture::from(file.as_ref().map(|file| rule_file::follow(file, &service))) => Ok(()),
    }
}

fn start_plane(Config { outside, inside, connections, .. }: &Config, seed: &[u8; 32]) -> Result<ClientPlane> {
    let mut ports = ixward_packetio::open(&[outside.port.clone(), inside.port.clone()])?;
    let (outside, inside) = (outside.on(ports.remove(0)), inside.on(ports.remove(0)));
    Ok(ClientPlane::start(outside, inside, Functions::new(connections.limits(), seed))?)
}

async fn follow_directory(
    config: &Config,
    base: &Path,
    key: &Arc<SecretKey>,
    last_used: &[String],
    events: mpsc::Sender<Event>,
    ready: &watch::Sender<bool>,
) -> Result<()> {
    let path = config.control_address.into();
    let mut directory = ixward_service::watch_directory_by(path, &config.directory, base, key).await?;
    tracing::info!(socket = %config.socket.display(), "the client is ready");
    ready.send_replace(true);
    loop {
        let offer = offer::of(&directory.borrow_and_update(), key.public(), config, last_used);
        _ = events.send(Event::Offer(offer)).await;
        directory.changed().await?;
    }
}
