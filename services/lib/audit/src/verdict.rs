//! What an audit concludes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::{Mac, Malformed, Traffic};

/// The conclusion of one round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The time that it covers, on the verifier's clock.
    pub window: Range<Duration>,
    /// Whether the filter and the port agree.
    pub outcome: Outcome,
    /// The prefix's traffic that crossed the port but no filter of the roster, by the MAC at its other end.
    pub bypass: BTreeMap<Mac, Traffic>,
}

/// Whether the filter and the port agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No packet was seen to be forged, and loss was within the budget.
    Verified(Findings),
    /// Packets were forged, or more were lost than the budget allows.
    Violated(Findings),
    /// Nothing can be said.
    Unverified(Cause),
}

/// What the counters show, in packets. An altered packet is one lost and one injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Findings {
    /// Counted by the enclaves.
    pub packets: u64,
    /// A lower bound on those that were sent and did not arrive.
    pub lost: u64,
    /// A lower bound on those that arrived and were not sent.
    pub injected: u64,
    /// The loss that the budget allows.
    pub tolerated: u64,
    /// Those that crossed the port while a report was under way. Loss can exceed [`Self::lost`] by as many.
    pub in_doubt: u64,
    /// So many forged packets would have been seen, 99 times in 100.
    pub smallest_forgery: u64,
}

/// Why a round is unverified. An instance is named by its MAC.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The next round can be judged.
    #[error("this is the first report, so there is nothing to compare it with")]
    FirstReport,
    /// It could not be reached, or is not the roster's enclave, so no round has begun.
    #[error("instance {} is not attested", name(.0))]
    Unattested(Mac),
    /// No answer.
    #[error("instance {} sent no report", name(.0))]
    Missing(Mac),
    /// An answer after the deadline, which would leave too many packets in doubt.
    #[error("instance {} reported after the deadline", name(.0))]
    Late(Mac),
    /// Damaged or forged.
    #[error(transparent)]
    Invalid(#[from] Malformed),
    /// Another nonce, scope or key.
    #[error("the report of instance {} answers another request, so it is a replay", name(.0))]
    Replayed(Mac),
    /// A roster's MAC with another key.
    #[error("instance {} signs with another key, so it was restarted or cloned", name(.0))]
    RestartedOrCloned(Mac),
    /// Neither its key nor its MAC is listed.
    #[error("instance {} is not in the roster", name(.0))]
    OutsideRoster(Mac),
    /// At the report, or at some time since the one before.
    #[error("instance {} had other rules than the agreed ones", name(.0))]
    WrongRules(Mac),
    /// An enclave or the tap forgot its counters.
    #[error("counting started again within the window")]
    CountersReset,
    /// The verifier took a snapshot too close to a report.
    #[error("the tap's snapshots do not enclose the reports and the path's delay")]
    NarrowBracket,
    /// See [`Faults::missed`](crate::Faults::missed).
    #[error("the verifier's own tap missed {0} frames")]
    TapMissed(u64),
    /// See [`Faults::interruptions`](crate::Faults::interruptions).
    #[error("the verifier's own interface was down")]
    TapInterrupted,
    /// See [`Faults::offloaded`](crate::Faults::offloaded).
    #[error(
        "the tap saw {0} packets that differ from those on the wire: turn off GRO, LRO, TSO, GSO and transmit \
         checksum offload on its interface"
    )]
    Offloaded(u64),
    /// See [`Faults::port_full`](crate::Faults::port_full).
    #[error("packets were lost while the verifier's own port was full")]
    PortFull,
    /// Only a sharp burst would explain it. That proves nothing, and is a reason to try another instance.
    #[error("far more packets were lost than is likely in the {} ms that the verifier's own port was full", .0.as_millis())]
    UnlikelyLoss(Duration),
    /// See [`Findings::in_doubt`]. An operator that sends a burst of its own at that time can hide as much loss.
    #[error("{0} packets crossed the port while reports were under way, which is far above the window's rate")]
    Doubt(u64),
    /// See [`Snapshot::inexact`](crate::Snapshot::inexact).
    #[error("the counters differ, but the capture may have dropped or merged packets")]
    InexactTap,
    /// See [`Snapshot::port_packets`](crate::Snapshot::port_packets).
    #[error("the tap saw no packet of the port at all: check its interface, mirror, VLAN and MAC")]
    BlindTap,
    /// There is no snapshot.
    #[error("the tap failed")]
    TapFailed,
}

fn name(mac: &Mac) -> String {
    mac.map(|byte| format!("{byte:02x}")).join(":")
}
