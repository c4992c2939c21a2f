//! A host on a queue.

use std::sync::{Arc, mpsc};
use std::time::Instant;

use ixward_packetio::{BURST, Frame, Opened, Port, Queue};

use crate::{Announcements, Host, Interface, PortCounts, Sorted, host::Claim};

/// Claims that may wait for a queue's thread. One that finds no room is asked for again.
const RELAYED: usize = 1024;

/// One queue of a port, and the host there.
pub struct Station {
    /// It takes what is to be sent, which leaves with the next [`Self::flush`].
    pub host: Host,
    queue: Queue,
    /// The first queue speaks for the whole port.
    first: Option<(Arc<Port>, Announcements)>,
    /// An answer may arrive on any queue, so each tells the others.
    siblings: Vec<mpsc::SyncSender<Claim>>,
    relayed: mpsc::Receiver<Claim>,
}

impl Station {
    /// One for each queue of a port.
    pub fn for_queues((port, queues): Opened, interface: &Interface, now: Instant) -> Vec<Self> {
        let (senders, receivers): (Vec<_>, Vec<_>) = queues.iter().map(|_| mpsc::sync_channel(RELAYED)).unzip();
        let on_queue = |(index, (queue, relayed))| {
            let mut siblings = senders.clone();
            siblings.remove(index);
            let first = (index == 0).then(|| (port.clone(), Announcements::default()));
            Self { host: Host::new(interface.clone(), now), queue, first, siblings, relayed }
        };
        queues.into_iter().zip(receivers).enumerate().map(on_queue).collect()
    }

    /// Replaces `frames` with the next burst, each of which is for [`Self::sort`].
    #[inline]
    pub fn receive(&mut self, frames: &mut Vec<Frame>, now: Instant) {
        self.host.advance(now);
        if self.first.as_mut().is_some_and(|(_, announcements)| announcements.is_due(now)) {
            self.host.announce();
        }
        self.relayed.try_iter().take(BURST).for_each(|claim| self.host.learn(claim));
        if !frames.is_empty() {
            // With none wanted, this frees them all at once.
            self.queue.send(frames, 0);
        }
        self.queue.receive(frames);
    }

    /// As [`Host::sort`].
    #[inline]
    pub fn sort(&mut self, frame: &[u8]) -> Sorted {
        let sorted = self.host.sort(frame);
        if let Some(claim) = self.host.heard.take() {
            self.siblings.iter().for_each(|sibling| _ = sibling.try_send(claim));
        }
        sorted
    }

    /// Gives the port every frame that is ready.
    #[inline]
    pub fn flush(&mut self) {
        let (mut burst, mut ready, mut sent) = (Vec::new(), 0, 0);
        let mut send = |queue: &mut Queue, burst: &mut Vec<Frame>| {
            let offered = burst.len();
            if offered > 0 {
                sent += (offered - queue.send(burst, u64::MAX)) as u64;
            }
        };
        self.host.drain(|bytes| {
            ready += 1;
            burst.reserve(BURST - burst.len());
            burst.extend(self.queue.new_frame(bytes));
            if burst.len() == BURST {
                send(&mut self.queue, &mut burst);
            }
        });
        send(&mut self.queue, &mut burst);
        self.host.counts.sent += sent;
        self.host.counts.unsent += ready - sent;
    }

    /// What became of its frames. The sum over a port's stations is the port's.
    pub fn counts(&self) -> PortCounts {
        PortCounts { missed: self.first.as_ref().map_or(0, |(port, _)| port.missed()), ..self.host.counts }
    }
}
