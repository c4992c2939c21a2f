//! The gRPC service on which a server shows its own operator what it knows.

use futures::{StreamExt, stream::BoxStream};
use ixward_proto::routes::{
    GetStatusRequest, GetStatusResponse, ListSealedRoutesRequest, ListSealedRoutesResponse, MemberStatus,
    SealedRouteView,
    operator_service_server::{OperatorService, OperatorServiceServer},
};
use prost::bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tonic::{Request, Response, Status, service::Routes};

use crate::engine::{Engine, Input, PortStanding};

/// Routes in one message, read between two batches.
const PAGE: usize = 256;

pub fn routes(engine: Enquirer) -> Routes {
    Routes::new(OperatorServiceServer::new(engine))
}

/// Reads the engine's state between two batches.
#[derive(Clone)]
pub struct Enquirer(pub mpsc::Sender<Input>);

impl Enquirer {
    pub async fn ask<T: Send + 'static>(&self, query: impl FnOnce(&Engine) -> T + Send + 'static) -> Result<T, Status> {
        let (reply, answer) = oneshot::channel();
        // If the engine has stopped, the reply is dropped with the query.
        let _ = self.0.send(Input::Query(Box::new(move |engine| drop(reply.send(query(engine)))))).await;
        answer.await.map_err(|_| Status::unavailable("the server is stopping"))
    }
}

#[tonic::async_trait]
impl OperatorService for Enquirer {
    type ListSealedRoutesStream = BoxStream<'static, Result<ListSealedRoutesResponse, Status>>;

    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        self.ask(status).await.map(Response::new)
    }

    async fn list_sealed_routes(
        &self,
        _: Request<ListSealedRoutesRequest>,
    ) -> Result<Response<Self::ListSealedRoutesStream>, Status> {
        let pages = futures::stream::try_unfold((self.clone(), 0), |(operator, start)| async move {
            let page = operator.ask(move |engine| page(engine, start)).await?;
            Ok(page.map(|(routes, next)| (ListSealedRoutesResponse { routes }, (operator, next))))
        });
        Ok(Response::new(pages.boxed()))
    }
}

fn status(engine: &Engine) -> GetStatusResponse {
    let members = engine.directory().members().iter().map(|member| {
        let PortStanding { connected, in_session, routes, withheld } = engine.standing(member.position);
        MemberStatus {
            asn: member.asn,
            address: member.address().to_string(),
            connected,
            in_session,
            routes: routes as u64,
            withheld_routes: withheld as u64,
        }
    });
    GetStatusResponse {
        pair: engine.place.pair,
        side: engine.place.side.to_string(),
        paired: engine.server.table().is_some(),
        complete: engine.server.is_complete(),
        directory_version: engine.directory().version(),
        members: members.collect(),
    }
}

/// The routes from a serial number on, and the number at which to go on.
fn page(engine: &Engine, start: u64) -> Option<(Vec<SealedRouteView>, u64)> {
    let routes: Vec<_> = engine.server.table()?.range(start..).take(PAGE).collect();
    let next = routes.last()?.0 + 1;
    let views = routes.into_iter().filter_map(|(_, entry)| {
        let route = &entry.route;
        let announcer = engine.directory().member(route.declaration.announcer)?;
        Some(SealedRouteView {
            announcer_asn: announcer.asn,
            announcer_address: announcer.address().to_string(),
            prefix: route.declaration.prefix.to_string(),
            origin_asn: route.declaration.origin_asn,
            sealed: Bytes::copy_from_slice(route.sealed()),
            export_share: Bytes::copy_from_slice(route.share.export_bits()),
            width: route.share.width(),
            kind: route.declaration.kind.into(),
            withheld: entry.withheld(engine.place.side).unwrap_or_default().into(),
            relayed_asn: route.declaration.relayed_asn,
        })
    });
    Some((views.collect(), next))
}
