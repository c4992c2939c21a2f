//! The bytes waiting for one member. Adding to it never waits, so a slow member delays no other.

use std::{
    collections::VecDeque,
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use futures::Stream;
use ixward_proto::routes::{Dispatch, ExchangeResponse, dispatch::Content, exchange_response::Kind};
use ixward_transport::message_prefix;
use parking_lot::Mutex;
use prost::{Message, bytes::Bytes};
use tokio::sync::Notify;
use tonic::Status;

/// Below this backlog a member is ready for more.
const ROOM_BYTES: usize = 256 << 10;
/// Each piece is a write of its own, which costs more than copying this much.
const PIECE_BYTES: usize = 8 << 10;

#[derive(Default)]
struct Queue {
    /// Whole messages, and the shared end of the last of them if it has one.
    runs: VecDeque<(Bytes, Option<Bytes>)>,
    /// Follows the runs. Small messages gather here.
    tail: Vec<u8>,
    bytes: usize,
    closed: Option<Status>,
    reader: Option<Waker>,
}

impl Queue {
    fn end_run(&mut self, bulk: Option<Bytes>) {
        self.runs.push_back((mem::take(&mut self.tail).into(), bulk));
    }

    fn wake(&mut self) {
        self.reader.take().into_iter().for_each(Waker::wake);
    }
}

/// Encodes once what many members are sent in turn.
#[derive(Default)]
pub struct Encoder {
    /// The field that was last encoded, which this keeps at its address, and the message that holds it.
    last: (Bytes, Bytes),
}

impl Encoder {
    /// Takes the bulk out of a message, and encodes it as a second one. A reader merges the two, as it does any
    /// Protocol Buffers messages that stand end to end.
    fn take_bulk(&mut self, message: &mut ExchangeResponse) -> Option<Bytes> {
        let bulk = match message.kind.as_ref()? {
            Kind::Dispatch(Dispatch { content: Some(Content::Batch(bulk)), .. }) | Kind::Aspas(bulk) => bulk.clone(),
            Kind::Withdrawal(withdrawal) => withdrawal.handles.clone(),
            _ => return None,
        };
        if bulk.len() < PIECE_BYTES {
            return None;
        }
        let kind = match &mut message.kind {
            Some(Kind::Dispatch(own)) => {
                Some(Kind::Dispatch(Dispatch { content: own.content.take(), ..Dispatch::default() }))
            }
            whole => whole.take(),
        };
        if !std::ptr::eq(&*self.last.0, &*bulk) {
            self.last = (bulk, ExchangeResponse { kind }.encode_to_vec().into());
        }
        Some(self.last.1.clone())
    }
}

/// The end that the engine fills.
pub struct Outbox(Arc<Mutex<Queue>>);

/// The end that the connection drains.
pub struct Responses {
    queue: Arc<Mutex<Queue>>,
    room: Arc<Notify>,
    /// The rest of a message that has begun to go out. A stream that closed without it would hide its status.
    unfinished: Option<Bytes>,
}

/// `room` is notified whenever the backlog becomes short again.
pub fn channel(room: Arc<Notify>) -> (Outbox, Responses) {
    let queue = Arc::new(Mutex::new(Queue::default()));
    (Outbox(queue.clone()), Responses { queue, room, unfinished: None })
}

impl Outbox {
    /// Gives the backlog in bytes.
    #[must_use]
    pub fn push(&self, mut message: ExchangeResponse, encoder: &mut Encoder) -> usize {
        let bulk = encoder.take_bulk(&mut message);
        let own_length = message.encoded_len();
        let length = own_length + bulk.as_ref().map_or(0, Bytes::len);
        let prefix = message_prefix(length as u32);

        let queue = &mut *self.0.lock();
        queue.tail.reserve(prefix.len() + own_length);
        queue.tail.extend(prefix);
        message.encode(&mut queue.tail).expect("a vector has room for any message");
        if bulk.is_some() || queue.tail.len() >= PIECE_BYTES {
            queue.end_run(bulk);
        }
        queue.bytes += prefix.len() + length;
        queue.wake();
        queue.bytes
    }

    pub fn has_room(&self) -> bool {
        self.0.lock().bytes < ROOM_BYTES
    }

    /// Frees the backlog at once, since the member may never read it, and ends the stream with `status`.
    pub fn close(self, status: Status) {
        let mut queue = self.0.lock();
        *queue = Queue { closed: Some(status), reader: queue.reader.take(), ..Queue::default() };
        queue.wake();
    }
}

impl Stream for Responses {
    type Item = Result<Bytes, Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { queue, room, unfinished } = self.get_mut();
        if let Some(bulk) = unfinished.take() {
            return Poll::Ready(Some(Ok(bulk)));
        }
        let mut queue = queue.lock();
        let (own, bulk) = match (queue.runs.pop_front(), &queue.closed) {
            (_, Some(status)) => return Poll::Ready(Some(Err(status.clone()))),
            (Some(run), _) => run,
            (None, _) if !queue.tail.is_empty() => (mem::take(&mut queue.tail).into(), None),
            (None, _) => {
                queue.reader = Some(context.waker().clone());
                return Poll::Pending;
            }
        };
        let had_room = queue.bytes < ROOM_BYTES;
        queue.bytes -= own.len() + bulk.as_ref().map_or(0, Bytes::len);
        if !had_room && queue.bytes < ROOM_BYTES {
            room.notify_one();
        }
        *unfinished = bulk;
        Poll::Ready(Some(Ok(own)))
    }
}

#[cfg(test)]
mod tests;
