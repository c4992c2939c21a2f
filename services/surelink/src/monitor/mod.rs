//! The `monitor` role.

mod api;
mod clock;
mod config;
mod following;
mod metrics;
mod sharing;
mod state;
mod wire;

use std::pin::pin;
use std::sync::Arc;

use anyhow::Result;
use ixward_proto::surelink::monitor_service_server::MonitorServiceServer;
use ixward_service::{Monitoring, with_reflection};
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tonic::service::Routes;

pub use self::config::Config;
use self::sharing::Sharing;
use self::state::State;

/// Its readers are woken when there is something new to tell.
type Shared = Arc<watch::Sender<State>>;

pub async fn run(config: crate::config::Config) -> Result<()> {
    let stop = pin!(ixward_service::stop_signal()?);
    let (socket, sharing) = (config::socket(&config), Sharing::new(&config)?);
    // Taken first, so that two monitors never set one tunnel's weights.
    let local = crate::socket::bind(&socket, config.socket_group)?;
    let monitoring = Monitoring::bind(config.monitor.monitoring).await?;
    let state = Arc::new(watch::Sender::new(State::new(config.monitor.settings())));

    let mut registry = Registry::with_prefix("ixward_surelink_monitor");
    registry.register_collector(Box::new(metrics::Metrics(state.clone())));
    let (ready, readiness) = watch::channel(false);
    let routes = with_reflection(Routes::new(MonitorServiceServer::new(api::Api(state.clone()))))?;
    tracing::info!(socket = %socket.display(), "the monitor is running");
    tokio::select! {
        outcome = ixward_transport::serve_local(local, routes) => Ok(outcome?),
        outcome = monitoring.serve(registry, readiness) => outcome,
        never = following::follow(&config.socket, &state, ready) => match never {},
        never = sharing::run(sharing, &state) => match never {},
        () = stop => {
            tracing::info!("stopping: the paths keep their weights until a monitor runs again");
            Ok(())
        }
    }
}

/// What `--check` says of the monitor.
pub fn describe(config: &crate::config::Config) -> Result<Vec<String>> {
    let Config { loss_threshold, delay_bound, .. } = config.monitor;
    let percent = (loss_threshold * 100.0) as f32;
    Ok(vec![
        format!("A path may lose {percent}% of its packets, and take {delay_bound:?} longer than the quickest"),
        format!("Health is served at {}", config::socket(config).display()),
        Sharing::new(config)?.map_or("Nothing is shared with a registry".into(), |sharing| sharing.to_string()),
    ])
}
