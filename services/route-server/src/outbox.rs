//! The messages waiting for one member. Adding to it never waits, so a slow member delays no other.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use futures::Stream;
use ixward_proto::routes::ExchangeResponse;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::Notify;
use tonic::Status;

/// Below this backlog a member is ready for more.
const ROOM_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Queue {
    messages: VecDeque<(Result<ExchangeResponse, Status>, usize)>,
    bytes: usize,
    closed: bool,
    reader: Option<Waker>,
}

impl Queue {
    fn push(&mut self, message: Result<ExchangeResponse, Status>, size: usize) {
        self.messages.push_back((message, size));
        self.bytes += size;
        self.reader.take().into_iter().for_each(Waker::wake);
    }
}

/// The end that the engine fills.
pub struct Outbox(Arc<Mutex<Queue>>);

/// The end that gRPC drains.
pub struct Responses {
    queue: Arc<Mutex<Queue>>,
    room: Arc<Notify>,
}

/// `room` is notified whenever the backlog becomes short again.
pub fn channel(room: Arc<Notify>) -> (Outbox, Responses) {
    let queue = Arc::new(Mutex::new(Queue::default()));
    (Outbox(queue.clone()), Responses { queue, room })
}

impl Outbox {
    /// Gives the backlog in bytes.
    #[must_use]
    pub fn push(&self, message: ExchangeResponse) -> usize {
        let size = message.encoded_len() + size_of::<ExchangeResponse>();
        let mut queue = self.0.lock();
        queue.push(Ok(message), size);
        queue.bytes
    }

    pub fn has_room(&self) -> bool {
        self.0.lock().bytes < ROOM_BYTES
    }

    /// Frees the backlog at once, since the member may never read it, and ends the stream with `status`.
    pub fn close(self, status: Status) {
        let mut queue = self.0.lock();
        *queue = Queue { closed: true, reader: queue.reader.take(), ..Queue::default() };
        queue.push(Err(status), 0);
    }
}

impl Stream for Responses {
    type Item = Result<ExchangeResponse, Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut queue = self.queue.lock();
        match queue.messages.pop_front() {
            Some((message, size)) => {
                queue.bytes -= size;
                if queue.bytes < ROOM_BYTES && queue.bytes + size >= ROOM_BYTES {
                    self.room.notify_one();
                }
                Poll::Ready(Some(message))
            }
            None if queue.closed => Poll::Ready(None),
            None => {
                queue.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt};
    use ixward_proto::routes::{Withdrawal, exchange_response::Kind};

    use super::*;

    fn megabyte() -> ExchangeResponse {
        ExchangeResponse { kind: Some(Kind::Withdrawal(Withdrawal { handles: vec![0; 1 << 20].into() })) }
    }

    #[tokio::test]
    async fn reading_makes_room_and_says_so() {
        let room = Arc::new(Notify::new());
        let (outbox, mut responses) = channel(room.clone());
        assert!(outbox.push(megabyte()) > 1 << 20 && !outbox.has_room());
        assert!(room.notified().now_or_never().is_none());
        assert!(responses.next().await.unwrap().is_ok());
        assert!(outbox.has_room() && room.notified().now_or_never().is_some());
    }

    #[tokio::test]
    async fn closing_drops_the_backlog_and_gives_the_reason() {
        let (outbox, mut responses) = channel(Arc::default());
        let message = megabyte();
        assert_eq!((0..).take_while(|_| outbox.push(message.clone()) <= 16 << 20).count(), 15);
        outbox.close(Status::resource_exhausted("slow"));
        assert_eq!(responses.next().await.unwrap().unwrap_err().message(), "slow");
        assert!(responses.next().await.is_none());
    }
}
