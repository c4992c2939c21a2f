//! Members' gRPC: attestation, and channels that the host carries but cannot read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{collections::HashMap, net::IpAddr, sync::Arc};

use ixward_attest::Evidence;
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
use tonic::{Request, Response, Status, Streaming, service::Routes};

use crate::enclave::Enclave;

/// Each may hold a message, and a place in the queue for the enclave.
const CHANNELS_PER_MEMBER: usize = 4;

/// Gives the enclave's evidence as of now. It may block.
pub type Attester = Box<dyn Fn() -> anyhow::Result<Evidence> + Send + Sync>;

struct Members {
    enclave: Enclave,
    attester: Arc<Attester>,
    addresses: Vec<IpAddr>,
    channels: Mutex<HashMap<PublicKey, Arc<Semaphore>>>,
    next: AtomicU64,
}

pub fn routes(enclave: Enclave, attester: Attester, addresses: Vec<IpAddr>) -> Routes {
    let (channels, next) = Default::default();
    let members = Members { enclave, attester: attester.into(), addresses, channels, next };
    Routes::new(FilterServiceServer::new(members).max_decoding_message_size(MAX_MESSAGE_BYTES + 16))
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
        let evidence = spawn_blocking(move || attester()).await.map_err(unavailable)?.map_err(unavailable)?;
        Ok(Response::new(AttestResponse {
            evidence: evidence.encode().into(),
            addresses: self.addresses.iter().map(IpAddr::to_string).collect(),
        }))
    }

    type ChannelStream = ReceiverStream<Result<ChannelResponse, Status>>;

    async fn channel(
        &self,
        request: Request<Streaming<ChannelRequest>>,
    ) -> Result<Response<Self::ChannelStream>, Status> {
        let member = ixward_transport::caller(&request)?;
        let places = self.channels.lock().entry(member).or_insert(Semaphore::new(CHANNELS_PER_MEMBER).into()).clone();
        let place = places.try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("a member may have {CHANNELS_PER_MEMBER} channels to an instance"))
        })?;
        let (enclave, id) = (self.enclave.clone(), self.next.fetch_add(1, Relaxed));
        let (answers, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(status) = carry(&enclave, id, request.into_inner(), &answers).await {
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
    id: ChannelId,
    mut requests: Streaming<ChannelRequest>,
    answers: &mpsc::Sender<Result<ChannelResponse, Status>>,
) -> Result<(), Status> {
    while let Some(ChannelRequest { message }) = requests.message().await? {
        let answer = enclave.call(move |enclave| enclave.receive(id, &message)).await.map_err(unavailable)?;
        let message = answer.map_err(|error| Status::aborted(error.to_string()))?.into();
        if answers.send(Ok(ChannelResponse { message })).await.is_err() {
            break;
        }
    }
    Ok(())
}
