//! Members' gRPC.

use std::sync::Arc;

use ixward_bounds::{MemberCalls, Shape, Shaped};
use ixward_directory::{PublicKey, SplitboxRole};
use ixward_matching::{EntrySetup, Epoch, ProcessorSetup};
use ixward_proto::splitbox::{
    GreetRequest, GreetResponse, InspectRequest, InspectResponse, InstallRequest, InstallResponse, RemoveRequest,
    RemoveResponse,
    party_service_server::{PartyService, PartyServiceServer},
};
use ixward_transport::caller;
use tokio::{task::spawn_blocking, time::sleep_until};
use tonic::service::{Routes, interceptor::InterceptedService};
use tonic::{Request, Response, Status};

use super::{config::Quotas, host::Host, refusal::Refusal};

/// Each may hold a message, and a thread.
const CALLS_PER_MEMBER: usize = 8;
/// The longest prefix, as a field.
const PREFIX_BYTES: usize = 48;
const OTHER_FIELDS_BYTES: usize = 8 << 10;

struct Service(Arc<Host>);

pub fn routes(host: Arc<Host>, quotas: &Quotas) -> Routes {
    // Above any quota, so that a member which is over its own is told so.
    let prefixes = quotas.prefixes.clamp(1024, 1 << 20);
    let longest = match host.role {
        SplitboxRole::Entry => EntrySetup::MAX_BYTES + prefixes * PREFIX_BYTES,
        SplitboxRole::Processor => ProcessorSetup::MAX_BYTES,
    };
    let shape = Shape { bytes: longest + OTHER_FIELDS_BYTES, fields: 4 * prefixes, within: None };
    let service = PartyServiceServer::new(Service(host)).max_decoding_message_size(shape.bytes);
    Routes::new(InterceptedService::new(Shaped(service, shape), MemberCalls::new(CALLS_PER_MEMBER)))
}

impl Service {
    /// The request goes with the work, so that a caller who hangs up does not get its place back early.
    async fn run<Q: Send + 'static, T: Send + 'static>(
        &self,
        request: Request<Q>,
        work: impl FnOnce(&Host, PublicKey, &Q) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<(Request<Q>, T), Status> {
        let (host, member) = (self.0.clone(), caller(&request)?);
        let done = spawn_blocking(move || work(&host, member, request.get_ref()).map(|answer| (request, answer)));
        Ok(done.await.map_err(|_| Status::unavailable("it has failed"))??)
    }

    async fn set_up(&self, request: Request<InstallRequest>) -> Result<(), Status> {
        let (mut request, mut admitted) = self.run(request, |host, member, it| host.admit(member, it)).await?;
        loop {
            let (back, waiting) = self.run(request, |host, member, _| host.install(member, admitted)).await?;
            let Some((again, later)) = waiting else { return Ok(()) };
            (request, admitted) = (back, again);
            sleep_until(later.into()).await;
        }
    }
}

#[tonic::async_trait]
impl PartyService for Service {
    async fn greet(&self, request: Request<GreetRequest>) -> Result<Response<GreetResponse>, Status> {
        Ok(self.run(request, |host, member, it| host.greet(&member, it.protocol)).await?.1.into())
    }

    async fn install(&self, request: Request<InstallRequest>) -> Result<Response<InstallResponse>, Status> {
        let member = caller(&request)?;
        let outcome = self.set_up(request).await;
        self.0.metrics.count_set_up(outcome.is_ok());
        if let Err(refusal) = &outcome {
            tracing::debug!(%member, reason = refusal.message(), "a set-up is refused");
        }
        outcome.map(|()| InstallResponse {}.into())
    }

    async fn inspect(&self, request: Request<InspectRequest>) -> Result<Response<InspectResponse>, Status> {
        Ok(self.run(request, |host, member, it| host.inspect(&member, Epoch(it.epoch))).await?.1.into())
    }

    async fn remove(&self, request: Request<RemoveRequest>) -> Result<Response<RemoveResponse>, Status> {
        self.run(request, |host, member, it| host.remove(&member, Epoch(it.epoch))).await?;
        Ok(RemoveResponse {}.into())
    }
}
