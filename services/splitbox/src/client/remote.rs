//! An entry or a processor, as its client sees it.

use std::time::Duration;

use ixward_directory::{SecretKey, Server, SplitboxRole};
use ixward_matching::{Epoch, PROTOCOL};
use ixward_proto::splitbox::{
    GreetRequest, InspectRequest, InspectResponse, InstallRequest, RemoveRequest, Role,
    party_service_client::PartyServiceClient,
};
use ixward_transport::{ControlPath, describe};
use tokio::time::timeout;
use tonic::{Code, Response, Status, transport::Channel};

use super::machine::Failure;

/// It leaves time for a control address to fail, and the ordinary path to be tried.
const CALL_LIMIT: Duration = Duration::from_secs(4);
/// For several megabytes, and a wait for room.
const INSTALL_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Remote {
    pub server: Server,
    role: SplitboxRole,
    client: PartyServiceClient<Channel>,
    start: Vec<u8>,
}

async fn within<T>(limit: Duration, call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    let late = |_| Status::deadline_exceeded(format!("no answer in {} s", limit.as_secs()));
    timeout(limit, call).await.map_err(late)?.map(Response::into_inner)
}

fn failure(role: SplitboxRole, server: &Server, status: &Status) -> Failure {
    use Code::*;
    let is_refusal =
        !matches!(status.code(), Unavailable | Aborted | DeadlineExceeded | Cancelled | Unknown | Internal);
    let verb = if is_refusal { "refuses" } else { "is unavailable" };
    let reason = format!("the {role} {} {verb}: {}", server.endpoint, describe(status));
    Failure { culprits: vec![server.clone()], is_refusal, reason }
}

impl Remote {
    pub async fn greet(
        path: ControlPath,
        key: &SecretKey,
        role: SplitboxRole,
        server: &Server,
    ) -> Result<Self, Failure> {
        let greeting = async {
            let channel = path.connect(key, server).await.map_err(|error| Status::unavailable(error.to_string()))?;
            let mut client = PartyServiceClient::new(channel);
            let greeting = client.greet(GreetRequest { protocol: PROTOCOL }).await?.into_inner();
            let expected = if role == SplitboxRole::Entry { Role::Entry } else { Role::Processor };
            if greeting.role() != expected || greeting.endpoint != server.endpoint {
                return Err(Status::failed_precondition("it is not the host that the directory lists there"));
            }
            Ok(Self { server: server.clone(), role, client, start: greeting.start.into() }.into())
        };
        within(CALL_LIMIT, greeting).await.map_err(|status| failure(role, server, &status))
    }

    pub async fn install(&self, request: InstallRequest) -> Result<(), Failure> {
        let request = InstallRequest { start: self.start.clone().into(), ..request };
        let outcome = within(INSTALL_LIMIT, self.client.clone().install(request)).await;
        outcome.map(drop).map_err(|status| failure(self.role, &self.server, &status))
    }

    pub async fn inspect(&self, epoch: Epoch) -> Result<InspectResponse, Failure> {
        let outcome = within(CALL_LIMIT, self.client.clone().inspect(InspectRequest { epoch: epoch.0 })).await;
        outcome.map_err(|status| failure(self.role, &self.server, &status))
    }

    /// If this fails, the member's next set-up there ends the epoch, or else it lapses.
    pub async fn remove(&self, epoch: Epoch) {
        _ = within(CALL_LIMIT, self.client.clone().remove(RemoveRequest { epoch: epoch.0 })).await;
    }
}
