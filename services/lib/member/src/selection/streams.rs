//! An agent's selection streams to both servers. One alone is of no use, so they live and end together.

use std::time::SystemTime;

use ixward_directory::{PairId, Server, ServerPair, Side};
use ixward_proto::routes::{
    BallotShare, SelectRequest, SelectResponse, SelectionHello, select_request::Kind,
    selection_service_client::SelectionServiceClient,
};
use ixward_selection::PROTOCOL_VERSION;
use ixward_transport::describe;
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::Streaming;

use crate::connection::Dialler;

const QUEUED_BALLOTS: usize = 2;

pub(super) struct Streams {
    dialler: Dialler,
    pair: ServerPair,
    ballots: [mpsc::Sender<BallotShare>; 2],
    responses: [Streaming<SelectResponse>; 2],
}

impl Streams {
    pub(super) async fn open(dialler: &Dialler, pair: PairId) -> Result<Self, String> {
        let directory = dialler.directory.borrow().clone();
        directory.check_expiry(SystemTime::now()).map_err(|error| error.to_string())?;
        let pair = directory.pair(pair).ok_or("the directory no longer lists the pair")?.clone();
        let [a, b] = Side::BOTH.map(|side| {
            let opening = open(dialler, pair.server(side));
            async move { opening.await.map_err(|reason| format!("server {side}: {reason}")) }
        });
        let (a, b) = tokio::try_join!(a, b)?;
        Ok(Self { dialler: dialler.clone(), pair, ballots: [a.0, b.0], responses: [a.1, b.1] })
    }

    /// It fails as soon as the directory replaces a server, which must get no more shares.
    pub(super) async fn next(&mut self) -> Result<(Side, SelectResponse), String> {
        let Self { dialler, pair, responses: [a, b], .. } = self;
        let (side, message) = tokio::select! {
            biased;
            Ok(_) = dialler.directory.wait_for(|new| new.pair(pair.id) != Some(pair)) => {
                return Err("the directory changed the pair".to_owned());
            }
            message = a.message() => (Side::A, message),
            message = b.message() => (Side::B, message),
        };
        let message = message.map_err(|status| format!("server {side}: {}", describe(&status)))?;
        Ok((side, message.ok_or_else(|| format!("server {side} closed the stream"))?))
    }

    pub(super) fn send(&self, shares: [BallotShare; 2]) -> Result<(), String> {
        Side::BOTH.into_iter().zip(shares).try_for_each(|(side, share)| {
            self.ballots[side.index()].try_send(share).map_err(|_| format!("server {side} has stopped reading"))
        })
    }
}

async fn open(
    dialler: &Dialler,
    server: &Server,
) -> Result<(mpsc::Sender<BallotShare>, Streaming<SelectResponse>), String> {
    let channel = dialler.control_path.connect(&dialler.key, server).await.map_err(|error| describe(&error))?;
    let hello = Kind::Hello(SelectionHello { protocol_version: PROTOCOL_VERSION, instance: dialler.instance });
    let (ballots, queued) = mpsc::channel(QUEUED_BALLOTS);
    let requests = tokio_stream::once(hello).chain(ReceiverStream::new(queued).map(Kind::Ballot));
    let requests = requests.map(|kind| SelectRequest { kind: Some(kind) });
    let responses = SelectionServiceClient::new(channel).select(requests).await.map_err(|status| describe(&status))?;
    Ok((ballots, responses.into_inner()))
}
