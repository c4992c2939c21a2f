//! The gRPC service for agents. Each stream is read in a task of its own.

use std::{convert::Infallible, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use ixward_bounds::MemberCalls;
use ixward_proto::routes::{
    SelectRequest, SelectResponse,
    select_request::Kind,
    selection_service_server::{SelectionService, SelectionServiceServer},
};
use ixward_selection::{Fault, ballot::MAX_SHARE_BYTES, server::AgentId};
use tonic::{Request, Response, Status, Streaming, service::interceptor::InterceptedService};

use super::agents::{Agents, Opened, StreamId};
use crate::members::{OPENING_STREAMS, first, next};

/// The largest share, with room for its framing.
const MAX_REQUEST_BYTES: usize = MAX_SHARE_BYTES + 64;

pub struct Service(Arc<Agents>);

pub fn new(agents: Arc<Agents>) -> InterceptedService<SelectionServiceServer<Service>, MemberCalls> {
    let service = SelectionServiceServer::new(Service(agents)).max_decoding_message_size(MAX_REQUEST_BYTES);
    InterceptedService::new(service, MemberCalls::new(OPENING_STREAMS))
}

#[tonic::async_trait]
impl SelectionService for Service {
    type SelectStream = BoxStream<'static, Result<SelectResponse, Status>>;

    async fn select(&self, request: Request<Streaming<SelectRequest>>) -> Result<Response<Self::SelectStream>, Status> {
        let (agents, key) = (self.0.clone(), ixward_transport::caller(&request)?);
        let member = agents.identify(&key)?;
        let (_, _place, mut requests) = request.into_parts();
        let Some(Kind::Hello(hello)) = first(&mut requests).await?.kind else {
            return Err(agents.refuse(Fault::Unexpected("a hello")));
        };
        let agent = AgentId::greeting(member, hello).map_err(|fault| agents.refuse(fault))?;

        let Opened { id, mut responses, closed } = agents.open(agent, key);
        tokio::spawn(async move {
            tokio::select! {
                Err(status) = read(&agents, id, requests) => agents.close(id, status),
                _ = closed => {}
            }
        });
        Ok(Response::new(futures::stream::poll_fn(move |context| responses.poll_recv(context)).boxed()))
    }
}

async fn read(agents: &Agents, id: StreamId, mut requests: Streaming<SelectRequest>) -> Result<Infallible, Status> {
    loop {
        let taken = match next(&mut requests).await?.kind {
            Some(Kind::Ballot(share)) => agents.vote(id, &share),
            _ => Err(Fault::Unexpected("a ballot")),
        };
        taken.map_err(|fault| agents.refuse(fault))?;
    }
}
