//! The port that Prometheus and Kubernetes probe.

use std::{future, sync::Arc};

use anyhow::{Context, Result};
use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::{net::TcpListener, sync::watch};
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::{ServingStatus, server::health_reporter};

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics`, gRPC health and gRPC reflection, in clear, until the future is dropped. The health of the empty
/// service name follows `ready`.
pub async fn serve_monitoring(
    listener: TcpListener,
    registry: Registry,
    mut ready: watch::Receiver<bool>,
) -> Result<()> {
    let (reporter, health) = health_reporter();
    let report = async |ready| {
        reporter.set_service_status("", if ready { ServingStatus::Serving } else { ServingStatus::NotServing }).await;
    };
    // tonic starts as serving, which no probe may see before it is true.
    let at_start = *ready.borrow_and_update();
    report(at_start).await;

    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(ixward_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()?;
    let registry = Arc::new(registry);
    let metrics = get(move || {
        let mut text = String::new();
        let encoded = encode(&mut text, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        future::ready(encoded.map(|()| ([(CONTENT_TYPE, OPENMETRICS)], text)))
    });
    let routes =
        Routes::from(axum::Router::new().route("/metrics", metrics)).add_service(health).add_service(reflection);
    let serving =
        Server::builder().accept_http1(true).add_routes(routes).serve_with_incoming(TcpIncoming::from(listener));

    let following = async {
        while ready.changed().await.is_ok() {
            let now = *ready.borrow_and_update();
            report(now).await;
        }
        report(false).await;
        future::pending().await
    };
    tokio::select! {
        ended = serving => ended.context("the monitoring port failed"),
        never = following => never,
    }
}
