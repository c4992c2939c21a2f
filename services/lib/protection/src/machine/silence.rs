//! Telling a dead instance from the member's own full port, when placement cannot.

use std::time::Duration;

use super::{Machine, Time};

/// How long an instance and placement must both be silent, while the route servers answer, to give the instance up.
pub const LONG_SILENCE: Duration = Duration::from_secs(30);
/// Longer than this without an answer is silence.
const SILENCE: Duration = Duration::from_secs(5);

impl Machine {
    pub(super) fn hear_servers(&mut self, now: Time) {
        let (first, last) = self.servers_heard;
        self.servers_heard = (if now < last + SILENCE { first } else { now }, now);
    }

    /// A full port silences everyone, so silence counts only for as long as the route servers have kept answering.
    pub(super) fn give_up_on_silence(&mut self) {
        let (first, last) = self.servers_heard;
        for replica in self.contracts.values_mut().flat_map(|contract| contract.replicas.values_mut()) {
            if replica.installed.is_some() && last >= first.max(replica.heard).max(self.placement_heard) + LONG_SILENCE
            {
                replica.lose("neither it nor placement answers, although the route servers do");
            }
        }
    }

    /// Whether to ask the route servers for a sign of life, about once a second.
    pub fn doubts(&self, now: Time) -> bool {
        let mut replicas = self.contracts.values().flat_map(|contract| contract.replicas.values());
        replicas.any(|replica| replica.installed.is_some() && now > replica.heard.max(self.placement_heard) + SILENCE)
    }
}
