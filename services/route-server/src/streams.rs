//! The agents' open streams, one each.

use std::{collections::HashMap, convert::Infallible};

use ixward_directory::PublicKey;
use ixward_routes::server::Seat;
use tokio::sync::oneshot;

use crate::outbox::Outbox;

/// Tells a member's stream from the one that it replaced, whose last messages may still be queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StreamId {
    pub member: Seat,
    pub serial: u64,
}

pub struct MemberStream {
    pub id: StreamId,
    pub key: PublicKey,
    pub outbox: Outbox,
    /// Dropping it stops the task that reads the stream.
    pub _reader: oneshot::Sender<Infallible>,
}

#[derive(Default)]
pub struct Streams(HashMap<Seat, MemberStream>);

impl Streams {
    /// Gives the stream that the new one replaces.
    pub fn insert(&mut self, stream: MemberStream) -> Option<MemberStream> {
        self.0.insert(stream.id.member, stream)
    }

    pub fn remove(&mut self, id: StreamId) -> Option<MemberStream> {
        self.is_current(id).then(|| self.0.remove(&id.member))?
    }

    pub fn is_current(&self, id: StreamId) -> bool {
        self.get(id.member).is_some_and(|stream| stream.id == id)
    }

    pub fn get(&self, member: Seat) -> Option<&MemberStream> {
        self.0.get(&member)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &MemberStream> {
        self.0.values()
    }
}
