//! The port that Prometheus and Kubernetes probe.

use std::{
    future,
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};
use tonic::{
    service::Routes,
    transport::{self, Server, server::TcpIncoming},
};
use tonic_health::{
    ServingStatus,
    server::{HealthReporter, health_reporter},
};

use crate::with_reflection;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics`, gRPC health and gRPC reflection, in clear, until it is dropped. The health of the empty service
/// name is readiness, and that of `liveness` is always good.
pub struct Monitoring {
    reporter: HealthReporter,
    registry: Arc<OnceLock<Registry>>,
    serving: JoinSet<Result<(), transport::Error>>,
}

impl Monitoring {
    /// Takes the port, if one is configured, and then does as [`Monitoring::start`].
    pub async fn bind(address: Option<SocketAddr>) -> Result<Self> {
        let Some(address) = address else { return Self::start(None).await };
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address} for monitoring"))?;
        tracing::info!(address = %listener.local_addr()?, "listening for monitoring");
        Self::start(Some(listener)).await
    }

    /// Answers at once, as not ready and with no metrics. Without a listener it does nothing.
    pub async fn start(listener: Option<TcpListener>) -> Result<Self> {
        let (reporter, health) = health_reporter();
        reporter.set_service_status("", ServingStatus::NotServing).await;
        reporter.set_service_status("liveness", ServingStatus::Serving).await;
        let registry = Arc::new(OnceLock::new());
        let shown = registry.clone();
        let metrics = get(move || {
            let mut text = String::new();
            let encoded = encode(&mut text, shown.get().unwrap_or(&Registry::default()));
            future::ready(
                encoded.map(|()| ([(CONTENT_TYPE, OPENMETRICS)], text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR),
            )
        });
        let routes = with_reflection(Routes::from(axum::Router::new().route("/metrics", metrics)).add_service(health))?;
        let mut serving = JoinSet::new();
        if let Some(listener) = listener {
            let server = Server::builder().accept_http1(true).add_routes(routes);
            serving.spawn(server.serve_with_incoming(TcpIncoming::from(listener)));
        }
        Ok(Self { reporter, registry, serving })
    }

    /// Shows `registry`, and has readiness follow `ready`. It returns only if the port fails.
    pub async fn serve(mut self, registry: Registry, mut ready: watch::Receiver<bool>) -> Result<()> {
        self.registry.get_or_init(|| registry);
        ready.mark_changed();
        let following = async {
            while ready.changed().await.is_ok() {
                let status =
                    if *ready.borrow_and_update() { ServingStatus::Serving } else { ServingStatus::NotServing };
                self.reporter.set_service_status("", status).await;
            }
            self.reporter.set_service_status("", ServingStatus::NotServing).await;
            future::pending().await
        };
        tokio::select! {
            Some(ended) = self.serving.join_next() => ended?.context("the monitoring port failed"),
            never = following => never,
        }
    }
}
