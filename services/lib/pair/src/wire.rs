//! One gRPC call as a two-way stream of frames, the same for the client and the server.

use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use ixward_proto::mpc::{Frame, frame::Kind};
use tokio::sync::mpsc;
use tonic::{Status, Streaming};

use crate::{MAX_NOTE_BYTES, PairError};

/// The largest note, with room for its framing.
pub(crate) const MAX_MESSAGE_BYTES: usize = MAX_NOTE_BYTES + 64;
const QUEUED_FRAMES: usize = 2;

pub(crate) struct Wire {
    pub(crate) outgoing: Outgoing,
    pub(crate) incoming: Incoming,
}

/// The stream ends, after what is queued, when the last of these is dropped.
pub(crate) struct Outgoing(pub(crate) mpsc::Sender<Kind>);

pub(crate) struct Incoming(BoxStream<'static, Result<Option<Frame>, Status>>);

impl Outgoing {
    /// Also gives the messages for gRPC to send, which begin with `first`.
    pub(crate) fn new<Message>(first: Kind, wrap: fn(Option<Frame>) -> Message) -> (Self, impl Stream<Item = Message>) {
        let (sender, queue) = mpsc::channel(QUEUED_FRAMES);
        let kinds = stream::iter([first]).chain(tokio_stream::wrappers::ReceiverStream::new(queue));
        (Self(sender), kinds.map(move |kind| wrap(Some(Frame { kind: Some(kind) }))))
    }

    pub(crate) async fn send(&self, kind: Kind) -> Result<(), PairError> {
        self.0.send(kind).await.map_err(|_| PairError::closed())
    }
}

impl Incoming {
    pub(crate) fn new<Message: 'static>(messages: Streaming<Message>, unwrap: fn(Message) -> Option<Frame>) -> Self {
        Self(messages.map_ok(unwrap).boxed())
    }

    pub(crate) async fn next(&mut self) -> Result<Kind, PairError> {
        let frame = self.0.next().await.ok_or_else(PairError::closed)?.map_err(PairError::lost)?;
        frame.and_then(|frame| frame.kind).ok_or(PairError::Protocol("a frame of no known kind"))
    }
}
