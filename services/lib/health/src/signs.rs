//! Faults that need no statistics.

use std::time::Duration;

const LEAST_REJECTED: u64 = 3;
const REJECTIONS_APART: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(2);

/// Packets that failed one of ESP's checks, each soon after the last.
#[derive(Default)]
pub struct Rejections {
    pub since: Option<Duration>,
    pub count: u64,
    last: Duration,
}

impl Rejections {
    pub fn restored(since: Duration, count: u64, now: Duration) -> Self {
        Self { since: Some(since), count, last: now }
    }

    pub fn feed(&mut self, more: u64, now: Duration) {
        if more > 0 {
            (self.count, self.last) = (self.count.saturating_add(more), now);
        } else if now >= self.last + REJECTIONS_APART {
            *self = Self::default();
        }
        if self.count >= LEAST_REJECTED {
            self.since.get_or_insert(now);
        }
    }
}

/// A condition that is a fault once it has lasted.
#[derive(Default)]
pub struct Outage {
    pub since: Option<Duration>,
    suspected: Option<Duration>,
}

impl Outage {
    /// It may be neither suspect nor over, which leaves an alarm as it is.
    pub fn feed(&mut self, is_suspect: bool, is_over: bool, now: Duration) {
        self.suspected = is_suspect.then(|| self.suspected.unwrap_or(now));
        if is_over {
            self.since = None;
        } else if self.suspected.is_some_and(|suspected| now >= suspected + GRACE) {
            self.since.get_or_insert(now);
        }
    }
}
