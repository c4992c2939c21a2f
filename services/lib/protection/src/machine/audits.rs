//! What a contract remembers of its audits.

use std::collections::VecDeque;

use ixward_audit::{Cause, Findings, Outcome};
use ixward_proto::placement as wire;
use serde::{Deserialize, Serialize};

use super::{Id, Time};

/// As many as placement reads.
const KEPT_VIOLATIONS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Audits {
    verified: u64,
    violated: u64,
    unverified: u64,
    /// The latest, oldest first.
    violations: VecDeque<Violation>,
    /// The first instances with an unlikely loss. A flood in sharp pulses looks the same, so it is worth one move only.
    #[serde(skip)]
    doubted: Vec<Id>,
}

#[derive(Serialize, Deserialize)]
struct Violation {
    number: u64,
    time: Time,
    instances: Vec<Id>,
    lost: u64,
    injected: u64,
}

impl Audits {
    pub fn add(&mut self, instances: Vec<Id>, outcome: &Outcome, time: Time) {
        match *outcome {
            Outcome::Verified(_) => self.verified += 1,
            Outcome::Unverified(Cause::UnlikelyLoss(_)) if self.doubted.is_empty() => {
                (self.unverified, self.doubted) = (self.unverified + 1, instances);
            }
            Outcome::Unverified(_) => self.unverified += 1,
            Outcome::Violated(Findings { lost, injected, .. }) => {
                self.violated += 1;
                if self.violations.len() == KEPT_VIOLATIONS {
                    self.violations.pop_front();
                }
                self.violations.push_back(Violation { number: self.violated, time, instances, lost, injected });
            }
        }
    }

    /// An audit covers a whole roster, so it cannot tell which of its instances is at fault.
    pub fn suspects(&self) -> impl Iterator<Item = &Id> {
        self.violations.iter().flat_map(|violation| &violation.instances).chain(&self.doubted)
    }

    pub fn report(&self) -> wire::Audits {
        let violations = self.violations.iter().map(|it| wire::Violation {
            number: it.number,
            time: it.time.as_secs(),
            instances: it.instances.iter().map(|id| id.to_vec().into()).collect(),
            lost: it.lost,
            injected: it.injected,
        });
        let Self { verified, violated, unverified, .. } = *self;
        wire::Audits { verified, violated, unverified, violations: violations.collect() }
    }
}
