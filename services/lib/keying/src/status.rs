//! What keying reports.

use std::fmt;
use std::time::Instant;

/// How IKE fares on a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// There is no SA, and it is too early to say why.
    Connecting,
    /// There are SAs, and IKE works in both directions.
    Up,
    /// The peer answers that it has no such path. Nothing authenticates that answer.
    NotConsented,
    /// One end does not accept the other's key or name for the path.
    AuthenticationFailed,
    /// The ends have no algorithms or traffic selectors in common.
    Mismatch,
    /// IKE gets no answer. The path may still have SAs, and ESP may still pass.
    NoAnswer,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Connecting => "connecting",
            Self::Up => "up",
            Self::NotConsented => "the peer has not consented",
            Self::AuthenticationFailed => "authentication failed",
            Self::Mismatch => "no algorithms or prefixes in common",
            Self::NoAnswer => "no answer",
        })
    }
}

/// One path's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// How IKE fares.
    pub state: State,
    /// When the state last changed.
    pub since: Instant,
    /// Whether the outbound SA has extended sequence numbers.
    pub esn: bool,
    /// How often its ESP SAs have been replaced by a rekey.
    pub rekeys: u64,
    /// How often its IKE SA has been replaced by a rekey.
    pub ike_rekeys: u64,
    /// Its IKE SAs. There is more than one only for seconds.
    pub sessions: usize,
}

impl Status {
    pub(crate) fn new(now: Instant) -> Self {
        Self { state: State::Connecting, since: now, esn: false, rekeys: 0, ike_rekeys: 0, sessions: 0 }
    }
}

/// The charon process.
#[derive(Clone, Debug, Default)]
pub struct Daemon {
    /// False between its death and the start of the next.
    pub running: bool,
    /// Its id, while it runs.
    pub process: Option<u32>,
    /// How often it has been started again.
    pub restarts: u64,
}
