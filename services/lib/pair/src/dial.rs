//! Server B's end of the handshake.

use ixward_directory::{SecretKey, Server, Side};
use ixward_proto::mpc::{
    ExtendRequest, ExtendSelectionRequest, LinkRequest, LinkSelectionRequest, frame::Kind,
    pair_service_client::PairServiceClient, selection_pair_service_client::SelectionPairServiceClient,
};

use crate::{
    PATIENCE, Pair, PairError, Settings,
    handshake::Greeting,
    link::Link,
    wire::{Incoming, MAX_MESSAGE_BYTES, Outgoing, Wire},
    work::within,
};

/// Makes one attempt at a link to server A, as server B.
pub async fn dial(key: &SecretKey, server_a: &Server, settings: Settings) -> Result<Pair, PairError> {
    within(PATIENCE, handshake([Rpc::Link, Rpc::Extend], key, server_a, settings)).await
}

/// As [`dial`], for the second link, which server A serves with [`crate::selection_acceptor`].
pub async fn dial_selection(key: &SecretKey, server_a: &Server, settings: Settings) -> Result<Pair, PairError> {
    within(PATIENCE, handshake([Rpc::LinkSelection, Rpc::ExtendSelection], key, server_a, settings)).await
}

async fn handshake(
    [link, extend]: [Rpc; 2],
    key: &SecretKey,
    server_a: &Server,
    settings: Settings,
) -> Result<Pair, PairError> {
    let (greeting, hello) = Greeting::new(Side::B);
    let mut control = link.call(key, server_a, hello).await?;
    let (answering, answer) = greeting.answer(control.incoming.next().await?).await?;
    let mut extension = extend.call(key, server_a, answer).await?;
    let epoch = answering.epoch;
    let extender = answering.finish(extension.incoming.next().await?).await?;
    Ok(Pair::new(epoch, Link::start(control, extension, extender, settings)))
}

pub(crate) enum Rpc {
    Link,
    Extend,
    LinkSelection,
    ExtendSelection,
}

impl Rpc {
    /// Makes the call on a connection of its own.
    pub(crate) async fn call(self, key: &SecretKey, server: &Server, first: Kind) -> Result<Wire, PairError> {
        let channel = ixward_transport::connect(key, server).await.map_err(PairError::lost)?;
        // The generated clients and messages have the same form, but no trait in common.
        macro_rules! call {
            ($client:ident, $method:ident, $request:ident) => {{
                let (outgoing, requests) = Outgoing::new(first, |frame| $request { frame });
                let mut client = $client::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
                let responses = client.$method(requests).await.map_err(PairError::lost)?;
                Wire { outgoing, incoming: Incoming::new(responses.into_inner(), |response| response.frame) }
            }};
        }
        Ok(match self {
            Self::Link => call!(PairServiceClient, link, LinkRequest),
            Self::Extend => call!(PairServiceClient, extend, ExtendRequest),
            Self::LinkSelection => call!(SelectionPairServiceClient, link_selection, LinkSelectionRequest),
            Self::ExtendSelection => call!(SelectionPairServiceClient, extend_selection, ExtendSelectionRequest),
        })
    }
}
