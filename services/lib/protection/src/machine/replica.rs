//! One contract's slice on one instance.

use std::time::Duration;

use ixward_audit::Mac;
use serde::{Deserialize, Serialize};

use super::meter::Meter;
use super::{CONVERGENCE, Enclave, Time};

/// How long an instance is asked to remove a slice. After that, the end of its grant does it.
const REMOVAL: Duration = Duration::from_secs(10);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replica {
    pub endpoint: String,
    /// Whether placement wants the rules here.
    pub assigned: bool,
    /// The share of the traffic that placement wants here.
    pub weight: f64,
    /// The hash of the rules that it was last known to have, and its MAC.
    pub installed: Option<([u8; 32], Mac)>,
    /// Until when some neighbour may have a roster that names it.
    pub named_until: Time,
    /// Likewise for the narrower contracts whose slices it replaces there.
    pub inherited_until: Time,
    pub removing_since: Option<Time>,
    pub simulated: bool,
    #[serde(skip)]
    pub attestation: String,
    #[serde(skip)]
    pub heard: Time,
    #[serde(skip)]
    pub error: String,
    #[serde(skip)]
    pub meter: Meter,
}

impl Replica {
    pub fn has(&self, rules: [u8; 32]) -> bool {
        self.installed.is_some_and(|(hash, _)| hash == rules)
    }

    /// Until when neighbours may be told to send traffic to it.
    pub fn used_until(&self) -> Time {
        self.named_until.max(self.inherited_until)
    }

    /// Whether it is to have traffic, and can take it.
    pub fn is_ready(&self) -> bool {
        self.weight > 0.0 && self.installed.is_some()
    }

    pub fn holds(&mut self, Enclave { mac, attestation, simulated }: Enclave, rules: [u8; 32]) {
        (self.installed, self.attestation, self.simulated) = (Some((rules, mac)), attestation, simulated);
    }

    pub fn lose(&mut self, cause: &str) {
        (self.installed, self.meter) = Default::default();
        cause.clone_into(&mut self.error);
    }

    pub fn release(&mut self) {
        (self.assigned, self.weight) = (false, 0.0);
    }

    /// Starts its removal once no router can still be sending to it, and says whether it is still needed.
    pub fn retire(&mut self, now: Time) -> bool {
        if self.assigned || now < self.used_until() {
            return true;
        }
        if now >= self.used_until() + CONVERGENCE {
            self.removing_since.get_or_insert(now);
        }
        self.installed.is_some() && self.removing_since.is_none_or(|since| now < since + REMOVAL)
    }
}
