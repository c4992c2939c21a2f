//! The `tunnel` role.

mod api;
mod askers;
mod carrier;
mod following;
mod forwarding;
mod links;
mod measurement;
mod metrics;
mod record;
mod registries;
mod status;
mod wording;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use ixward_keying::Keying;
use ixward_proto::surelink::link_service_server::LinkServiceServer;
use ixward_proto::surelink::measurement_service_server::MeasurementServiceServer;
use ixward_service::{Monitoring, with_reflection};
use ixward_tunnel::Plane;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tonic::service::Routes;

use self::askers::Askers;
use self::links::{Links, View};
use self::measurement::{Measurement, Verdicts};
use self::record::Record;
use self::registries::Registries;
use crate::config::Config;

const FIRST_DIRECTORY: Duration = Duration::from_secs(1);

/// What the tasks and the socket's services share.
struct Tunnel {
    config: Arc<Config>,
    plane: Arc<Plane>,
    keying: Arc<Keying>,
    /// A change can take seconds, so readers have `view`.
    links: Mutex<Links>,
    view: watch::Receiver<Arc<View>>,
    askers: Askers,
    verdicts: Verdicts,
    registries: Registries,
}

impl Tunnel {
    fn view(&self) -> Arc<View> {
        self.view.borrow().clone()
    }

    /// Runs to its end even if the caller hangs up.
    async fn change<T: Send + 'static>(self: &Arc<Self>, change: impl FnOnce(&mut Links) -> T + Send + 'static) -> T {
        let tunnel = self.clone();
        let changed = spawn_blocking(move || change(&mut tunnel.links.lock())).await;
        changed.unwrap_or_else(|error| {
            // Half a change may have been made. A restart begins again from what is stored, and the routes stay.
            tracing::error!(%error, "a change to the links failed");
            std::process::exit(1)
        })
    }
}

/// Sets the stored links' routes, and starts nothing. It needs neither the key nor a network.
pub fn protect(config: Config) -> Result<()> {
    let _no_tunnel_runs = crate::socket::bind(&config.socket, config.socket_group)?;
    let (record, routed) = Record::restore(Arc::new(config))?;
    routed?;
    tracing::info!(links = record.stored().links.len(), "the links' prefixes are dropped until the tunnel runs");
    Ok(())
}

pub async fn run(config: Config) -> Result<()> {
    let stop = pin!(ixward_service::stop_signal()?);
    // Taken first, so that a tunnel started twice by mistake fails before it touches the other's routes.
    let local = crate::socket::bind(&config.socket, config.socket_group)?;
    let (config, (knocks, knocking)) = (Arc::new(config), askers::channel());
    let starting = spawn_blocking({
        let config = config.clone();
        move || Links::start(config, knocks)
    });
    let (links, key) = starting.await.context("the start failed")??;
    let monitoring = Monitoring::bind(config.monitoring).await?;
    let tunnel = Arc::new(Tunnel {
        config,
        plane: links.plane(),
        keying: links.keying(),
        view: links.watch(),
        links: Mutex::new(links),
        askers: Askers::default(),
        verdicts: Verdicts::default(),
        registries: Registries::default(),
    });

    // With a file or an accepted copy this takes a moment, and spares an early `up` a refusal.
    let (mut following, mut views) = (pin!(following::follow_directory(&tunnel, &key)), tunnel.view.clone());
    tokio::select! {
        never = &mut following => match never {},
        _ = timeout(FIRST_DIRECTORY, views.wait_for(|view| view.directory.is_some())) => {}
    }

    let mut registry = Registry::with_prefix("ixward_surelink");
    registry.register_collector(Box::new(metrics::Metrics(tunnel.clone())));
    let (ready, readiness) = watch::channel(false);
    let measurement = Measurement::new(tunnel.clone());
    let routes = with_reflection(Routes::new(LinkServiceServer::new(api::Api(tunnel.clone()))))?
        .add_service(MeasurementServiceServer::new(measurement.clone()));
    tracing::info!(socket = %tunnel.config.socket.display(), "the tunnel is running");
    let outcome = tokio::select! {
        outcome = ixward_transport::serve_local(local, routes) => outcome.map_err(Into::into),
        outcome = monitoring.serve(registry, readiness) => outcome,
        outcome = following::supervise(&tunnel, ready) => outcome,
        never = following => match never {},
        never = registries::publish(&tunnel, &key) => match never {},
        never = registries::locate(&tunnel) => match never {},
        never = askers::follow(&tunnel, knocking) => match never {},
        never = measurement.sample() => match never {},
        () = stop => Ok(()),
    };
    // Keying says goodbye to the peers when the runtime drops the last task.
    tracing::info!("stopping: the links' prefixes are dropped until the tunnel runs again");
    outcome
}
