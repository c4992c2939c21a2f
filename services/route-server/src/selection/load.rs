//! The ports' load on server A, and the gRPC service through which feeds report it.

use std::{fmt, sync::Arc, time::Instant};

use ixward_directory::{Directory, PublicKey};
use ixward_proto::routes::{
    IgnoredLoad, PortLoad, ReportLoadRequest, ReportLoadResponse,
    load_service_server::{LoadService, LoadServiceServer},
};
use ixward_selection::load::{Class, Loads};
use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, gauge::ConstGauge},
    registry::Registry,
};
use tokio::sync::watch;
use tonic::{
    Request, Response, Status,
    service::{Interceptor, interceptor::InterceptedService},
};

use super::config;

/// Four for each port of the largest directory.
pub const MAX_ENTRIES: usize = 32_768;
const MAX_REQUEST_BYTES: usize = 2 << 20;

pub struct Ports {
    directory: watch::Receiver<Arc<Directory>>,
    loads: Mutex<Loads>,
}

impl Ports {
    pub fn new(
        config: &config::Load,
        directory: watch::Receiver<Arc<Directory>>,
        registry: &mut Registry,
    ) -> Arc<Self> {
        let ports = Arc::new(Self { directory, loads: Mutex::new(Loads::new(config.thresholds, config.max_age)) });
        registry.register_collector(Box::new(ports.clone()));
        ports
    }

    /// Gives the entries that it left out.
    pub fn report(&self, entries: &[PortLoad]) -> Vec<IgnoredLoad> {
        let directory = self.directory.borrow().clone();
        let port_at = |address| directory.member_at(address).map(|member| member.position);
        self.loads.lock().report(entries, port_at, Instant::now())
    }

    pub fn classes(&self, width: u32) -> Vec<Class> {
        self.loads.lock().classes(width, Instant::now())
    }
}

impl fmt::Debug for Ports {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Ports")
    }
}

impl Collector for Ports {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let known = ConstGauge::new(self.loads.lock().known(Instant::now()) as u64);
        known.encode(encoder.encode_descriptor(
            "measured_ports",
            "Ports whose load is known",
            None,
            MetricType::Gauge,
        )?)
    }
}

pub struct Service {
    ports: Option<Arc<Ports>>,
}

/// For the operator's socket, where the file's mode decides who may call.
pub fn service(ports: Option<Arc<Ports>>) -> LoadServiceServer<Service> {
    LoadServiceServer::new(Service { ports }).max_decoding_message_size(MAX_REQUEST_BYTES)
}

/// Members reach the same port, so any other caller is refused before its report is read.
pub fn for_feeds(
    ports: Arc<Ports>,
    feed_keys: Vec<PublicKey>,
) -> InterceptedService<LoadServiceServer<Service>, impl Interceptor + Clone> {
    InterceptedService::new(service(Some(ports)), move |request: Request<()>| {
        let key = ixward_transport::caller(&request)?;
        if !feed_keys.contains(&key) {
            return Err(Status::permission_denied(format!("the server's feed-keys do not list the key {key}")));
        }
        Ok(request)
    })
}

#[tonic::async_trait]
impl LoadService for Service {
    async fn report_load(&self, request: Request<ReportLoadRequest>) -> Result<Response<ReportLoadResponse>, Status> {
        let Some(ports) = &self.ports else {
            return Err(Status::failed_precondition("only a server A with a `selection` section takes load"));
        };
        let entries = request.into_inner().ports;
        if entries.len() > MAX_ENTRIES {
            return Err(Status::invalid_argument(format!("a report has at most {MAX_ENTRIES} entries")));
        }
        Ok(Response::new(ReportLoadResponse { ignored: ports.report(&entries) }))
    }
}
