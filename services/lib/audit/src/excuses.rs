//! How much of what the counters show may be the verifier's own doing.

use std::time::Duration;

use crate::{Cause, Faults, Findings, Role, Terms};

/// No instance forwards more packets in a second than the shortest frames on 100 Gbit/s.
const MOST_PACKETS_PER_SECOND: f64 = 148.8e6;
/// While the port is full, the traffic is seldom more than so many times its mean.
const LIKELY_PEAK: f64 = 10.0;

impl Faults {
    pub(crate) fn since(&self, first: &Self) -> Self {
        Self {
            missed: self.missed.abs_diff(first.missed),
            interruptions: self.interruptions.abs_diff(first.interruptions),
            unsent: self.unsent.abs_diff(first.unsent),
            offloaded: self.offloaded.abs_diff(first.offloaded),
            port_full: self.port_full.abs_diff(first.port_full),
        }
    }

    /// A frame that the tap missed looks lost to a victim and injected to a neighbour. The other bound still holds.
    pub(crate) fn discount_misses(&self, role: Role, findings: &mut Findings) {
        let bound = match role {
            Role::Victim => &mut findings.lost,
            Role::Neighbour => &mut findings.injected,
        };
        *bound = if self.interruptions > 0 { 0 } else { bound.saturating_sub(self.missed) };
    }

    /// Why loss beyond the budget is no violation, if the port can have caused it.
    pub(crate) fn excuse_loss(&self, terms: &Terms, findings: &Findings, window: Duration) -> Option<Cause> {
        let excess = findings.lost.saturating_sub(findings.tolerated).saturating_sub(self.unsent) as f64;
        let full = self.port_full.as_secs_f64();
        if excess > full * MOST_PACKETS_PER_SECOND * terms.roster.len() as f64 {
            return None;
        }
        let packets = findings.packets as f64 + if terms.scope.role() == Role::Neighbour { excess } else { 0.0 };
        let is_likely = excess * window.as_secs_f64() <= LIKELY_PEAK * packets * full;
        Some(if is_likely { Cause::PortFull } else { Cause::UnlikelyLoss(self.port_full) })
    }
}
