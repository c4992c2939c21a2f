//! All that a verdict rests on. Times are on the verifier's clock, which must never step.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::encoding::Format;
use crate::{Counters, Instance, KeyId, Mac, Malformed, Role, Scope, SignedReport};

const EVIDENCE: Format = Format { name: "ixward audit evidence 1", max_bytes: 1 << 30 };
const MAX_INSTANCES: usize = 64;
const MAX_WAIT: Duration = Duration::from_secs(3600);

/// What the verifier holds the exchange to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// The packets in question.
    pub scope: Scope,
    /// The attested instances that may handle them.
    pub roster: Vec<Instance>,
    /// What shows that the roster's keys belong to enclaves. It is kept for a later reader, and not read here.
    pub attestation: Vec<u8>,
    /// The share of packets that may be lost.
    pub loss_budget: f64,
    /// The longest that a packet may take between an enclave and the tap, with every queue full.
    pub max_delay: Duration,
    /// The longest that a report may take.
    pub deadline: Duration,
}

/// Terms that no audit can be held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTerms {
    /// See [`Terms::roster`].
    #[error("a roster has 1 to {MAX_INSTANCES} instances, each with a key of its own")]
    Roster,
    /// See [`Terms::loss_budget`].
    #[error("a loss budget is at least 0 and less than 1")]
    LossBudget,
    /// See [`Terms::max_delay`] and [`Terms::deadline`].
    #[error("the greatest delay and the deadline are above zero and at most an hour")]
    Wait,
}

impl Terms {
    pub(crate) fn check(&self) -> Result<(), InvalidTerms> {
        let keys: HashSet<_> = self.roster.iter().map(|instance| instance.key).collect();
        if keys.len() != self.roster.len() || !(1..=MAX_INSTANCES).contains(&keys.len()) {
            Err(InvalidTerms::Roster)
        } else if !(0.0..1.0).contains(&self.loss_budget) {
            Err(InvalidTerms::LossBudget)
        } else if [self.max_delay, self.deadline].iter().any(|wait| wait.is_zero() || *wait > MAX_WAIT) {
            Err(InvalidTerms::Wait)
        } else {
            Ok(())
        }
    }

    /// A neighbour waits until what it has counted has reached the enclave.
    pub(crate) fn ask_at(&self, before: &Snapshot) -> Duration {
        match self.scope.role() {
            Role::Victim => before.taken.end,
            Role::Neighbour => before.taken.end.saturating_add(self.max_delay),
        }
    }

    /// A victim waits until what the enclave has counted has reached its port.
    pub(crate) fn close_at(&self, answered: Duration) -> Duration {
        match self.scope.role() {
            Role::Victim => answered.saturating_add(self.max_delay),
            Role::Neighbour => answered,
        }
    }
}

/// A rule set that the victim has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreed {
    /// It grows by at least one with each change, and so bounds the changes that an instance may have seen.
    pub version: u64,
    /// Its [`commitment`](crate::commitment).
    pub hash: [u8; 32],
}

/// What a tap has seen of a scope since it began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// It holds every packet that crossed the port before the start, and none from after the end.
    pub taken: Range<Duration>,
    /// The packets from or to the roster's MACs.
    pub counters: Vec<Counters>,
    /// The others, by the MAC at their other end.
    pub bypass: BTreeMap<Mac, Traffic>,
    /// Reasons not to blame the exchange.
    pub faults: Faults,
    /// The port's IP packets in the audited direction, for any prefix, if the tap counts them.
    pub port_packets: Option<u64>,
    /// Whether there may be faults that were not counted, as in a capture file.
    pub inexact: bool,
}

/// An amount of traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Frames.
    pub packets: u64,
    /// Their bytes, with the Ethernet header.
    pub bytes: u64,
}

/// Cumulative counts of trouble on the verifier's own side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults {
    /// Frames that crossed the port unseen by the tap.
    pub missed: u64,
    /// Times that the tap missed an unknown number of frames, as when its interface went down.
    pub interruptions: u64,
    /// Frames that the tap saw leave, and the interface then dropped.
    pub unsent: u64,
    /// Packets of the scope that the tap saw merged, not yet segmented, or without their checksum.
    pub offloaded: u64,
    /// For how long the port had no room for more.
    pub port_full: Duration,
}

/// One request, its answers, and the bracket around them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Round {
    pub nonce: [u8; 32],
    pub keys: Vec<KeyId>,
    /// The rule sets that an instance could rightly have at some time during the round.
    pub rules: Vec<Agreed>,
    pub before: Snapshot,
    pub answers: Vec<(Duration, SignedReport)>,
    pub after: Snapshot,
}

/// The signed reports and the verifier's own snapshots behind one verdict. It holds no key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub(crate) terms: Terms,
    /// The start of the longest run of windows under one key with nothing amiss, if it lies before the other two.
    pub(crate) origin: Option<Round>,
    /// The start of the previous window, if that was verified.
    pub(crate) earlier: Option<Round>,
    /// The last round before this one whose reports were in order.
    pub(crate) previous: Option<Round>,
    pub(crate) current: Round,
}

impl Evidence {
    /// What the verdict was held to.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// The bytes to keep.
    pub fn encode(&self) -> Vec<u8> {
        EVIDENCE.encode(self)
    }

    /// Reads kept bytes. Signatures are checked by [`Self::judge`].
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let evidence: Self = EVIDENCE.decode(bytes)?;
        evidence.terms.check().map_err(|cause| EVIDENCE.refuse(cause.to_string()))?;
        Ok(evidence)
    }
}
