//! Reaching an instance through its host.

use std::{io, net::IpAddr, time::SystemTime};

use ixward_attest::{Evidence, Record};
use ixward_directory::{SecretKey, Server};
use ixward_enclave::{channel::MAX_MESSAGE_BYTES, protocol::PROTOCOL};
use ixward_proto::filter::{
    AttestRequest, ChannelRequest, ChannelResponse, filter_service_client::FilterServiceClient,
};
use ixward_transport::ControlPath;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::{Error, Session, Transport, Trust};

/// A stream to an instance's host.
pub struct Grpc {
    requests: mpsc::Sender<ChannelRequest>,
    responses: Streaming<ChannelResponse>,
}

/// An attested instance.
pub struct Connection {
    /// The channel to its enclave.
    pub session: Session<Grpc>,
    /// What was verified, to keep beside its reports.
    pub attestation: Record,
    /// Its addresses on the peering LAN, on its host's word. Audits show whether traffic sent there reaches it.
    pub addresses: Vec<IpAddr>,
}

fn failed(status: Status) -> io::Error {
    io::Error::other(status.message().escape_debug().to_string())
}

/// Attests the instance whose host is `host`, and opens a session as the member with `key`.
pub async fn connect(path: ControlPath, host: &Server, trust: &Trust, key: &SecretKey) -> Result<Connection, Error> {
    let channel = path.connect(key, host).await?;
    let mut client = FilterServiceClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let offer = client.attest(AttestRequest { protocol: PROTOCOL }).await.map_err(failed)?.into_inner();
    let addresses = offer.addresses.iter().map(|text| text.parse().map_err(io::Error::other));
    let addresses = addresses.collect::<Result<_, _>>()?;
    let (evidence, time) = (Evidence::decode(&offer.evidence)?, SystemTime::now());
    let (requests, stream) = mpsc::channel(1);
    let responses = client.channel(ReceiverStream::new(stream)).await.map_err(failed)?.into_inner();
    let session = Session::open(Grpc { requests, responses }, &evidence, trust, key, time).await?;
    Ok(Connection { session, attestation: Record { time, evidence }, addresses })
}

impl Transport for Grpc {
    async fn exchange(&mut self, message: Vec<u8>) -> io::Result<Vec<u8>> {
        // If the stream has ended, its other half says why.
        let _ = self.requests.send(ChannelRequest { message: message.into() }).await;
        let response = self.responses.message().await.map_err(failed)?;
        Ok(response.ok_or(io::ErrorKind::UnexpectedEof)?.message.into())
    }
}
