//! Members' gRPC: attestation, and channels that the host carries but cannot read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{collections::HashMap, net::IpAddr, sync::Arc};

use ixward_attest::Evidence;
use ixward_bounds::MemberCalls;
use ixward_directory::PublicKey;
use ixward_enclave::{ChannelId, channel::MAX_MESSAGE_BYTES, protocol::PROTOCOL};
use ixward_proto::filter::{
    AttestRequest, AttestResponse, ChannelRequest, ChannelResponse,
    filter_service_server::{FilterService, FilterServiceServer},
};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{
    Request, Response, Status, Streaming,
    service::{Routes, interceptor::InterceptedService},
};

use crate::enclave::Enclave;

/// Each may hold a message.
const CHANNELS_PER_MEMBER: usize = 4;
/// Attestations, each of which may hold a message and a thread, and channels that are being opened.
const CALLS_PER_MEMBER: usize = 8;

/// Gives the enclave's evidence as of now. It may block.
pub type Attester = Box<dyn Fn() -> anyhow::Result<Evidence> + Send + Sync>;

struct Members {
    enclave: Enclave,
    attester: Arc<Attester>,
    addresses: Vec<IpAddr>,
    allowances: Mutex<HashMap<PublicKey, Arc<Allowance>>>,
    next: AtomicU64,
}

/// What one member's channels share.
struct Allowance {
    channels: Arc<Semaphore>,
    turn: tokio::sync::Mutex<()>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { channels: Semaphore::new(CHANNELS_PER_MEMBER).into(), turn: ().into() }
    }
}

impl Allowance {
    /// A member has one place in the queue for the enclave. Its channels take that in turns and for one call, so an
    /// install that is slow to arrive, or an answer that is not read, does not hold up its audits.
    async fn in_turn<T>(&self, call: impl Future<Output = T>) -> T {
        let _turn = self.turn.lock().await;
        call.await
    }
}

pub fn routes(enclave: Enclave, attester: Attester, addresses: Vec<IpAddr>) -> Routes {
    let (allowances, next) = Default::default();
    let members = Members { enclave, attester: attester.into(), addresses, allowances, next };
    let service = FilterServiceServer::new(members).max_decoding_message_size(MAX_MESSAGE_BYTES + 16);
    Routes::new(InterceptedService::new(service, MemberCalls::new(CALLS_PER_MEMBER)))
}

fn unavailable(error: impl Into<anyhow::Error>) -> Status {
    Status::unavailable(format!("{:#}", error.into()))
}

#[tonic::async_trait]
impl FilterService for Members {
    async fn attest(&self, request: Request<AttestRequest>) -> Result<Response<AttestResponse>, Status> {
        let theirs = request.get_ref().protocol;
        if theirs != PROTOCOL {
            let message = format!("the instance speaks protocol {PROTOCOL} and the member {theirs}: upgrade the older");
            return Err(Status::failed_precondition(message));
        }
        let attester = self.attester.clone();
        // The request goes with the work, so that a caller who hangs up does not get its place back early.
        let (evidence, _) = spawn_blocking(move || (attester(), request)).await.map_err(unavailable)?;
        Ok(Response::new(AttestResponse {
            evidence: evidence.map_err(unavailable)?.encode().into(),
            addresses: self.addresses.iter().map(IpAddr::to_string).collect(),
        }))
    }

    type ChannelStream = ReceiverStream<Result<ChannelResponse, Status>>;

    async fn channel(
        &self,
        request: Request<Streaming<ChannelRequest>>,
    ) -> Result<Response<Self::ChannelStream>, Status> {
        let member = ixward_transport::caller(&request)?;
        let allowance = self.allowances.lock().entry(member).or_default().clone();
        let place = allowance.channels.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("a member may have {CHANNELS_PER_MEMBER} channels to an instance"))
        })?;
        let (enclave, id) = (self.enclave.clone(), self.next.fetch_add(1, Relaxed));
        let (answers, stream) = mpsc::channel(1);
        let requests = request.into_inner();
        tokio::spawn(async move {
            if let Err(status) = carry(&enclave, &allowance, id, requests, &answers).await {
                let _ = answers.send(Err(status)).await;
            }
            let _ = enclave.call(move |enclave| enclave.close(id)).await;
            drop(place);
        });
        Ok(Response::new(stream.into()))
    }
}

async fn carry(
    enclave: &Enclave,
    allowance: &Allowance,
    id: ChannelId,
    mut requests: Streaming<ChannelRequest>,
    answers: &mpsc::Sender<Result<ChannelResponse, Status>>,
) -> Result<(), Status> {
    while let Some(ChannelRequest { message }) = requests.message().await? {
        let call = enclave.call(move |enclave| enclave.receive(id, &message));
        let answer = allowance.in_turn(call).await.map_err(unavailable)?;
        let message = answer.map_err(|error| Status::aborted(error.to_string()))?.into();
        if answers.send(Ok(ChannelResponse { message })).await.is_err() {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_member_waits_behind_one_call_of_another_however_many_channels_that_has() {
        let (busy, other, served) =
            (Allowance::default(), Allowance::default(), tokio::sync::Mutex::new(String::new()));
        let call = async |name| {
            let mut served = served.lock().await;
            tokio::task::yield_now().await;
            served.push(name);
        };
        tokio::join!(biased; busy.in_turn(call('a')), busy.in_turn(call('b')), busy.in_turn(call('c')), other.in_turn(call('x')));
        assert_eq!(served.into_inner(), "axbc");
    }
}
