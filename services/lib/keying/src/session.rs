//! One IKE SA, and the ESP SAs that it has made.

use std::time::{Duration, Instant};

use ixward_tunnel::Direction;

use crate::wire::SessionId;

pub(crate) struct Session {
    /// `None` once its charon has died. The peer does not know that yet, so its ESP SAs still work.
    pub id: Option<SessionId>,
    pub established: Instant,
    pub heard: Instant,
    /// Whether the peer is known to have its SAs. A responder has them first.
    pub confirmed: bool,
    /// Whether it has ever had an outbound SA.
    pub keyed: bool,
    /// Whether the peer has been asked to delete it.
    pub closing: bool,
    /// Oldest first.
    pub sas: Vec<Lifetime>,
}

/// What is kept of an ESP SA once the plane has its key.
pub(crate) struct Lifetime {
    pub direction: Direction,
    pub spi: u32,
    pub esn: bool,
    pub added: Instant,
    /// When to ask charon for a rekey, or to ask again.
    pub rekey_at: Option<Instant>,
    pub expires: Instant,
}

impl Session {
    pub(crate) fn new(id: SessionId, initiator: bool, now: Instant) -> Self {
        let sas = Vec::new();
        Self { id: Some(id), established: now, heard: now, confirmed: initiator, keyed: false, closing: false, sas }
    }

    pub(crate) fn outbound(&self) -> Option<&Lifetime> {
        self.sas.iter().rfind(|sa| sa.direction == Direction::Outbound)
    }

    pub(crate) fn heard_within(&self, timeout: Duration, now: Instant) -> bool {
        now < self.heard + timeout
    }

    /// Whether it has a future.
    pub(crate) fn is_open(&self) -> bool {
        self.id.is_some() && !self.closing
    }
}

impl Lifetime {
    pub(crate) fn is(&self, direction: Direction, spi: u32) -> bool {
        (self.direction, self.spi) == (direction, spi)
    }
}
