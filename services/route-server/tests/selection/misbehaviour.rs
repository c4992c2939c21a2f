//! An agent that is driven message by message, beside three that behave.

use futures::{future::select_all, stream::pending};
use ixward_directory::Side;
use ixward_lab::Layout;
use ixward_proto::routes::{
    BallotShare, SelectRequest, SelectResponse, SelectionHello, ballot_share::Share, select_request::Kind,
    select_response, selection_service_client::SelectionServiceClient,
};
use ixward_selection::PROTOCOL_VERSION;
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::UnboundedReceiverStream};
use tonic::{Code, Status, Streaming};

use crate::lab::{FAST, Lab, layout, more_answers, soon};

const ROGUE: usize = 3;
const HELLO: SelectionHello = SelectionHello { protocol_version: PROTOCOL_VERSION, instance: 0 };

struct Raw {
    requests: mpsc::UnboundedSender<Kind>,
    responses: Streaming<SelectResponse>,
}

impl Raw {
    async fn open(lab: &Lab, pair: usize, side: Side, first: Kind) -> Result<Self, Status> {
        let channel = lab.connect(&lab.exchange.member_key(ROGUE), pair, side).await.unwrap();
        let (requests, queued) = mpsc::unbounded_channel();
        requests.send(first).unwrap();
        let queued = UnboundedReceiverStream::new(queued).map(|kind| SelectRequest { kind: Some(kind) });
        Ok(Self { requests, responses: SelectionServiceClient::new(channel).select(queued).await?.into_inner() })
    }

    /// Answers every call with `reply` until the server ends the stream.
    async fn until_refused(mut self, reply: impl Fn(u64) -> Vec<Kind>) -> Status {
        loop {
            match soon(self.responses.message()).await.map(|response| response.unwrap().kind.unwrap()) {
                Ok(select_response::Kind::Call(call)) => {
                    reply(call.epoch).into_iter().for_each(|kind| _ = self.requests.send(kind));
                }
                Ok(select_response::Kind::Answer(_)) => panic!("a ballot that only one server has was counted"),
                Err(status) => return status,
            }
        }
    }
}

fn ballot(epoch: u64, share: Share) -> Kind {
    Kind::Ballot(BallotShare { epoch, tag: 1, share: Some(share) })
}

#[tokio::test]
async fn a_member_has_few_streams_that_have_not_said_hello() {
    let lab = Lab::start([FAST; 2]).await;
    let channel = lab.connect(&lab.exchange.member_key(ROGUE), 0, Side::A).await.unwrap();
    let silent = async || SelectionServiceClient::new(channel.clone()).select(pending()).await;
    let (first, _, _waiting) = soon(select_all((0..5).map(|_| Box::pin(silent())))).await;
    assert_eq!(first.unwrap_err().message(), "a member may make 4 calls at once");
    more_answers(&lab.members, 2).await;
}

#[tokio::test]
async fn bad_input_ends_only_the_sender_s_stream_and_names_the_cause() {
    let lab = Lab::start([FAST; 2]).await;
    for (first, cause) in [
        (Kind::Hello(SelectionHello { protocol_version: 99, ..HELLO }), "version 99 of the selection protocol"),
        (Kind::Hello(SelectionHello { instance: 2, ..HELLO }), "instance must be 0 or 1"),
        (Kind::Ballot(BallotShare::default()), "where a hello was due"),
    ] {
        let status = Raw::open(&lab, 0, Side::A, first).await.err().unwrap();
        assert!(status.message().contains(cause), "{status}");
    }
    type Reply = fn(u64) -> Vec<Kind>;
    let replies: [(Reply, &str); 4] = [
        (|epoch| vec![ballot(epoch, Share::Explicit(vec![0; 5].into()))], "5 bytes came where one of 33 was due"),
        (|epoch| vec![ballot(epoch, Share::Explicit(vec![0; 1 << 20].into()))], "too large"),
        (|epoch| vec![ballot(epoch, Share::Seed(vec![0; 16].into())); 100], "more ballots than calls"),
        (|_| vec![Kind::Hello(HELLO)], "where a ballot was due"),
    ];
    for ((reply, cause), side) in replies.into_iter().zip(Side::BOTH.into_iter().cycle()) {
        let status = Raw::open(&lab, 0, side, Kind::Hello(HELLO)).await.unwrap().until_refused(reply).await;
        assert!(status.message().contains(cause), "{status}");
    }
    more_answers(&lab.members, 2).await;
    assert!(lab.members.iter().all(|member| member.counts().sessions == 1));
}

#[tokio::test]
async fn a_silent_agent_stops_no_epoch_and_a_removed_one_is_dropped() {
    let mut lab = Lab::start([FAST; 2]).await;
    let a = Raw::open(&lab, 0, Side::A, Kind::Hello(HELLO)).await.unwrap();
    let b = Raw::open(&lab, 0, Side::B, Kind::Hello(HELLO)).await.unwrap();
    more_answers(&lab.members, 5).await;
    lab.exchange.remove_port(ROGUE).unwrap();
    for raw in [a, b] {
        assert_eq!(raw.until_refused(|_| Vec::new()).await.code(), Code::PermissionDenied);
    }
}

#[tokio::test]
async fn a_member_cannot_get_more_rankings_from_another_pair_or_stream() {
    let lab = Lab::start_with(Layout { pairs: 2, ..layout(4, [FAST; 2]) }, 3).await;
    for side in Side::BOTH {
        let status = Raw::open(&lab, 1, side, Kind::Hello(HELLO)).await.err().unwrap();
        assert_eq!(status.message(), "only the lowest-numbered pair selects");
    }
    let first = Raw::open(&lab, 0, Side::A, Kind::Hello(HELLO)).await.unwrap();
    let _second = Raw::open(&lab, 0, Side::A, Kind::Hello(HELLO)).await.unwrap();
    assert_eq!(first.until_refused(|_| Vec::new()).await.code(), Code::Aborted);
}
