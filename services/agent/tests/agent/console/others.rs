//! Calls that go on to the member's other programs.

use futures::{StreamExt, stream, stream::BoxStream};
use ixward_proto::surelink::monitor_service_server::{MonitorService, MonitorServiceServer};
use ixward_proto::surelink::{LinkHealth, WatchHealthRequest, WatchHealthResponse};
use ixward_transport::{bind_local, serve_local};
use tonic::{Code, Request, Response, Status, service::Routes};

use super::{refused, sign_in, start};
use crate::harness::{Lab, eventually, within_deadline};

const WATCH: &str = "surelink.v1.MonitorService/WatchHealth";

/// It names the link that it was asked for, and then says nothing more.
struct Monitor;

#[tonic::async_trait]
impl MonitorService for Monitor {
    type WatchHealthStream = BoxStream<'static, Result<WatchHealthResponse, Status>>;

    async fn watch_health(
        &self,
        request: Request<WatchHealthRequest>,
    ) -> Result<Response<Self::WatchHealthStream>, Status> {
        if request.metadata().contains_key("authorization") || request.get_ref().link.is_empty() {
            return Err(Status::invalid_argument("a token, or no link"));
        }
        let links = vec![LinkHealth { name: request.into_inner().link, ..Default::default() }];
        let first = WatchHealthResponse { links, ..Default::default() };
        Ok(Response::new(stream::iter([Ok(first)]).chain(stream::pending()).boxed()))
    }
}

fn request() -> WatchHealthRequest {
    WatchHealthRequest { link: "AS64501".into(), ..Default::default() }
}

#[tokio::test]
async fn a_stream_from_another_program_ends_with_that_program_or_with_the_session() {
    let lab = Lab::start().await;
    let agent = start(&lab, "listen: '127.0.0.1:0', surelink-monitor-socket: monitor", "", &[]);
    let browser = sign_in(&agent).await;
    let call = async |name| browser.call::<()>(name, ()).await;
    refused(call("splitbox.v1.ClientService/GetStatus").await, Code::FailedPrecondition, "splitbox-socket");
    refused(call(WATCH).await, Code::Unavailable, "the surelink monitor does not answer");

    let socket = bind_local(&agent.file("monitor")).unwrap();
    let monitor = tokio::spawn(serve_local(socket, Routes::new(MonitorServiceServer::new(Monitor))));
    refused(call(WATCH).await, Code::InvalidArgument, "no link");
    let mut lasting = browser.open(WATCH, request()).await.unwrap();
    assert_eq!(lasting.message::<WatchHealthResponse>().await.unwrap().unwrap().links[0].name, "AS64501");

    let keys = format!("listen: '127.0.0.1:0', session-time: 2s, surelink-monitor-socket: {:?}", agent.file("monitor"));
    let hasty = start(&lab, &keys, "instance: 1", &[]);
    // A slow machine may need more than one session.
    let (expiring, mut answers) = eventually("a stream opens", async || {
        let browser = sign_in(&hasty).await;
        let mut answers = browser.open(WATCH, request()).await.ok()?;
        answers.message::<WatchHealthResponse>().await.ok()?;
        Some((browser, answers))
    })
    .await;
    refused(within_deadline("the session expires", answers.message::<()>()).await, Code::Unauthenticated, "ended");
    refused(expiring.open(WATCH, request()).await, Code::Unauthenticated, "");

    monitor.abort();
    refused(lasting.message::<()>().await, Code::Unavailable, "");
}
