//! The service that the command line, the operator and a console use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream, StreamExt};
use ixward_directory::Asn;
use ixward_proto::surelink::link_service_server::LinkService;
use ixward_proto::surelink::{
    self as proto, GetStatusRequest, GetStatusResponse, RemoveLinkRequest, RemoveLinkResponse, SetLinkRequest,
    SetLinkResponse, WatchStatusRequest, WatchStatusResponse,
};
use tokio::time::sleep;
use tonic::{Request, Response, Status};

use super::Tunnel;
use super::following::facts;
use crate::limits;
use crate::spec::Spec;

const POLL: Duration = Duration::from_millis(100);
/// How often a watcher gets the figures, when no state changes.
const REPEAT: Duration = Duration::from_secs(1);

pub struct Api(pub Arc<Tunnel>);

#[tonic::async_trait]
impl LinkService for Api {
    async fn set_link(&self, request: Request<SetLinkRequest>) -> Result<Response<SetLinkResponse>, Status> {
        let SetLinkRequest { spec, release } = request.into_inner();
        let spec = Spec::try_from(spec.unwrap_or_default()).map_err(limits::refusal)?;
        let (name, asn) = (spec.name(), spec.peer.asn);
        let is_changed = self.0.change(move |links| links.set(spec, release)).await?;
        if is_changed && let Some(directory) = &self.0.view().directory {
            self.0.askers.forget(directory, asn);
        }
        let link = self.0.status().links.into_iter().find(|link| link.name == name);
        Ok(Response::new(SetLinkResponse { link }))
    }

    async fn remove_link(&self, request: Request<RemoveLinkRequest>) -> Result<Response<RemoveLinkResponse>, Status> {
        let name = request.into_inner().name;
        limits::check_link_name(&name).map_err(limits::refusal)?;
        let name = name.parse::<Asn>().map_or_else(|_| name.trim().to_ascii_lowercase(), |asn| asn.to_string());
        self.0.change(move |links| links.remove(&name)).await?;
        Ok(Response::new(RemoveLinkResponse {}))
    }

    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        Ok(Response::new(GetStatusResponse { status: Some(self.0.status()) }))
    }

    type WatchStatusStream = BoxStream<'static, Result<WatchStatusResponse, Status>>;

    async fn watch_status(&self, _: Request<WatchStatusRequest>) -> Result<Response<Self::WatchStatusStream>, Status> {
        let statuses = stream::unfold((self.0.clone(), None), async |(tunnel, last): (_, Option<proto::Status>)| {
            let (started, mut status) = (Instant::now(), tunnel.status());
            while last.as_ref().is_some_and(|last| is_same_state(last, &status)) && started.elapsed() < REPEAT {
                sleep(POLL).await;
                status = tunnel.status();
            }
            Some((Ok(WatchStatusResponse { status: Some(status.clone()) }), (tunnel, Some(status))))
        });
        Ok(Response::new(statuses.boxed()))
    }
}

fn is_same_state(before: &proto::Status, now: &proto::Status) -> bool {
    let verdicts = |status: &proto::Status| -> Vec<_> {
        let paths = status.links.iter().flat_map(|link| link.paths.iter().map(|path| (link.state, path)));
        paths.map(|(state, path)| (state, path.health.as_ref().map(|health| health.verdict))).collect()
    };
    facts(before) == facts(now) && verdicts(before) == verdicts(now)
}
