//! The one queue into keying's thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use ixward_tunnel::{Event, PathId};

use crate::Peer;
use crate::wire::Message;

/// Only the network can fill the queue, and IKE repeats what is lost. Every other input must arrive.
const MAX_DATAGRAMS: usize = 1024;

pub(crate) enum Input {
    Plane(Event),
    /// No message means that this run of charon is over.
    Plugin {
        run: u64,
        message: Option<Message>,
    },
    Set(PathId, Peer),
    /// The sender is dropped once the path is gone.
    Remove(PathId, Sender<()>),
    Rekey(PathId),
    Stop,
}

/// Holds the plane's events for [`Keying::start`](crate::Keying::start).
pub struct Inbox {
    pub(crate) sender: Sender<Input>,
    receiver: Receiver<Input>,
    datagrams: Arc<AtomicUsize>,
}

/// The callback for [`Plane::start`](ixward_tunnel::Plane::start), and where its events go.
pub fn channel() -> (impl Fn(Event) + Send + Sync + 'static, Inbox) {
    let (sender, receiver) = mpsc::channel();
    let datagrams = Arc::new(AtomicUsize::new(0));
    let inbox = Inbox { sender: sender.clone(), receiver, datagrams: datagrams.clone() };
    let callback = move |event| {
        let one_more = |count| (count < MAX_DATAGRAMS).then_some(count + 1);
        if !matches!(event, Event::Ike { .. })
            || datagrams.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
        {
            let _ = sender.send(Input::Plane(event));
        }
    };
    (callback, inbox)
}

impl Inbox {
    pub(crate) fn next(&self, timeout: Duration) -> Option<Input> {
        let input = self.receiver.recv_timeout(timeout).ok()?;
        if matches!(input, Input::Plane(Event::Ike { .. })) {
            self.datagrams.fetch_sub(1, Ordering::Relaxed);
        }
        Some(input)
    }
}
