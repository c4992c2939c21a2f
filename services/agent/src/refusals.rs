//! Telling the operator why the member's routes are refused.

use std::collections::HashMap;
use std::sync::Arc;

use ixward_bgp::{Attributes, Nlri};
use ixward_member::Member;
use ixward_vetting::{Reason, explain, name};
use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, family::Family};
use prometheus_client::registry::Registry;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::metrics;
use crate::throttle::{Throttle, warn_throttled};

#[derive(Clone)]
pub struct Refusals {
    counts: Family<[(&'static str, &'static str); 1], Counter>,
    /// One for each reason, so that a flood of one hides no other.
    lines: Arc<Mutex<HashMap<Reason, Throttle>>>,
}

impl Refusals {
    pub fn new(registry: &mut Registry) -> Self {
        let counts = metrics::add(registry, "refusals", "Refusals of the member's routes, by servers or by receivers");
        Self { counts, lines: Arc::default() }
    }

    /// Reports what receiving agents will say of a route. They tell nobody themselves.
    pub fn foresee(&self, member: &Member, nlri: Nlri, attributes: &Attributes) {
        if let Some(reason) = member.foresee(&nlri.prefix, attributes) {
            self.report(nlri, reason, "other members will refuse a route");
        }
    }

    /// Reports the servers' verdicts. Those that come faster than they are read are counted as `unspecified`.
    pub async fn follow(self, mut verdicts: broadcast::Receiver<(Nlri, Reason)>) {
        loop {
            match verdicts.recv().await {
                Ok((nlri, reason)) => self.report(nlri, reason, "a route server refused a route"),
                Err(RecvError::Lagged(missed)) => self.count(Reason::Unspecified, missed),
                Err(RecvError::Closed) => return,
            }
        }
    }

    fn count(&self, reason: Reason, count: u64) {
        self.counts.get_or_create(&[("reason", name(reason))]).inc_by(count);
    }

    fn report(&self, nlri: Nlri, reason: Reason, what: &str) {
        self.count(reason, 1);
        let mut lines = self.lines.lock();
        warn_throttled!(lines.entry(reason).or_default(), route = %nlri, reason = name(reason), "{what}: {}", explain(reason));
    }
}
