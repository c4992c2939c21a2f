//! What the monitor is told of a path.

use std::time::Duration;

use crate::{CLASSES, Class};

/// A path at one moment. Counts are for its whole life, across rekeys, and never fall.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// When it was taken.
    pub at: Duration,
    /// Whether packets can be sent.
    pub has_sa: bool,
    /// The packets that were sent, in each class.
    pub sent: [u64; CLASSES],
    /// Those of them that the peer's reports have settled.
    pub due: [u64; CLASSES],
    /// Those of the due ones that arrived. One that is very late counts as lost until it does.
    pub arrived: [u64; CLASSES],
    /// Since the peer's last report came, by any path.
    pub report_age: Option<Duration>,
    /// The peer's packets on this path, by their sequence numbers.
    pub reverse_due: u64,
    /// Those of them that arrived.
    pub reverse_arrived: u64,
    /// Since an authentic packet came by this path.
    pub heard_age: Option<Duration>,
    /// The probes that were settled since the last sample, or a random 512 of them.
    pub probes: Vec<Probe>,
}

/// A packet that both ends secretly chose to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    /// Its size.
    pub class: Class,
    /// None if it was not acknowledged within a second.
    pub delay: Option<Delay>,
}

/// How long a probe took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delay {
    /// There and back on its path, without the time for which the peer held the acknowledgement.
    pub round_trip: Duration,
    /// The way there, plus the offset between the two clocks. All paths share that, and it jumps if the peer restarts.
    pub forward_nanos: i64,
}
