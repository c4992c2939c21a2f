//! Server B's end of the handshake.

use ixward_directory::{SecretKey, Server, Side};
use ixward_proto::mpc::{ExtendRequest, LinkRequest, frame::Kind, pair_service_client::PairServiceClient};
use tonic::transport::Channel;

use crate::{
    PATIENCE, Pair, PairError, Settings,
    handshake::Greeting,
    link::Link,
    wire::{Incoming, MAX_MESSAGE_BYTES, Outgoing, Wire},
    work::within,
};

/// Makes one attempt at a link to server A, as server B.
pub async fn dial(key: &SecretKey, server_a: &Server, settings: Settings) -> Result<Pair, PairError> {
    let handshake = async {
        let (greeting, hello) = Greeting::new(Side::B);
        let mut control = call_link(key, server_a, hello).await?;
        let (answering, answer) = greeting.answer(control.incoming.next().await?).await?;
        let mut extension = call_extend(key, server_a, answer).await?;
        let epoch = answering.epoch;
        let extender = answering.finish(extension.incoming.next().await?).await?;
        Ok(Pair::new(Side::B, epoch, Link::start(control, extension, extender, settings)))
    };
    within(PATIENCE, handshake).await
}

pub(crate) async fn call_link(key: &SecretKey, server: &Server, hello: Kind) -> Result<Wire, PairError> {
    let (outgoing, requests) = Outgoing::new(hello, |frame| LinkRequest { frame });
    let responses = connect(key, server).await?.link(requests).await.map_err(PairError::lost)?;
    Ok(Wire { outgoing, incoming: Incoming::new(responses.into_inner(), |response| response.frame) })
}

pub(crate) async fn call_extend(key: &SecretKey, server: &Server, answer: Kind) -> Result<Wire, PairError> {
    let (outgoing, requests) = Outgoing::new(answer, |frame| ExtendRequest { frame });
    let responses = connect(key, server).await?.extend(requests).await.map_err(PairError::lost)?;
    Ok(Wire { outgoing, incoming: Incoming::new(responses.into_inner(), |response| response.frame) })
}

async fn connect(key: &SecretKey, server: &Server) -> Result<PairServiceClient<Channel>, PairError> {
    let channel = ixward_transport::connect(key, server).await.map_err(PairError::lost)?;
    Ok(PairServiceClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
}
