//! A placement that grants one prefix to the first member, until the instance drains.

use std::{pin::Pin, sync::Arc};

use ixward_directory::SecretKey;
use ixward_proto::placement::{
    Grant, InstanceRequest, InstanceResponse, MemberRequest, MemberResponse,
    placement_service_server::{PlacementService, PlacementServiceServer},
};
use tokio::{net::TcpListener, sync::watch};
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming, service::Routes};

pub const EXPIRY: u64 = 4_000_000_000;

type Orders<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

struct Placement {
    prefix: &'static str,
    reports: watch::Sender<InstanceRequest>,
}

/// The instance's `placement` section, and its latest report.
pub async fn serve(prefix: &'static str) -> (String, watch::Receiver<InstanceRequest>) {
    let (listener, key) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(SecretKey::generate()));
    let section = format!(
        "placement: {{endpoint: '{}', key: '{}', advertise: 'filter.example.net:7443', gigabits-per-second: 10}}",
        listener.local_addr().unwrap(),
        key.public()
    );
    let (reports, latest) = watch::channel(InstanceRequest::default());
    let routes = Routes::new(PlacementServiceServer::new(Placement { prefix, reports }));
    tokio::spawn(ixward_transport::serve(listener, key, |_| true, routes));
    (section, latest)
}

#[tonic::async_trait]
impl PlacementService for Placement {
    type MemberStream = Orders<MemberResponse>;
    type InstanceStream = Orders<InstanceResponse>;

    async fn member(&self, _: Request<Streaming<MemberRequest>>) -> Result<Response<Self::MemberStream>, Status> {
        Err(Status::unimplemented("only instances call here"))
    }

    async fn instance(
        &self,
        request: Request<Streaming<InstanceRequest>>,
    ) -> Result<Response<Self::InstanceStream>, Status> {
        let (prefix, reports) = (self.prefix, self.reports.clone());
        Ok(Response::new(Box::pin(request.into_inner().map(move |report| {
            let report = report?;
            let grant = Grant { member: 0, prefix: prefix.into(), rules: 10, expires: EXPIRY };
            let response = InstanceResponse {
                protocol: 1,
                serial: report.obeyed + 1,
                grants: if report.draining { Vec::new() } else { vec![grant] },
                drained: report.draining && report.holdings.is_empty(),
            };
            reports.send_replace(report);
            Ok(response)
        }))))
    }
}
