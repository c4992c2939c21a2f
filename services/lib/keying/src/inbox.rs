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
/// What anyone could have sent leaves room for the IKE SAs' own messages.
const MAX_UNEXPECTED: usize = MAX_DATAGRAMS / 2;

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
        let most = if matches!(event, Event::Ike { is_expected: true, .. }) { MAX_DATAGRAMS } else { MAX_UNEXPECTED };
        let one_more = |count| (count < most).then_some(count + 1);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_over_many_paths_leaves_room_for_an_expected_message() {
        let ((deliver, inbox), local) = (channel(), ([192, 0, 2, 1], 4500).into());
        for (path, is_expected) in (0..2000).map(|path| (path, path == 1999)) {
            deliver(Event::Ike { path: Some(path), local, remote: local, via: None, is_expected, message: Vec::new() });
        }
        let last = std::iter::from_fn(|| inbox.next(Duration::ZERO)).last();
        assert!(matches!(last, Some(Input::Plane(Event::Ike { path: Some(1999), .. }))));
    }
}
