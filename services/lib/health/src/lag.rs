//! How long a path's packets take to be reported.
//!
//! All paths share the reports, so the lags differ as the forward delays do. It is coarse, but needs no acknowledgement:
//! a path cannot hide a long delay by dropping those, nor by outlasting their time limit.

use std::{collections::VecDeque, time::Duration};

/// How far lags may differ for no reason, since packets and samples come at intervals.
pub const COARSENESS_SECONDS: f64 = 0.15;
const SAMPLES: usize = 30;

/// How many packets had been sent by each of the last samples.
#[derive(Default)]
pub struct Lag {
    sent: VecDeque<(Duration, u64)>,
    due: u64,
}

impl Lag {
    pub fn push(&mut self, at: Duration, sent: u64, due: u64) {
        if self.sent.len() == SAMPLES {
            self.sent.pop_front();
        }
        self.sent.push_back((at, sent));
        self.due = due;
    }

    /// The packets sent in the last second.
    pub fn load(&self) -> f64 {
        let mut totals = self.sent.iter().rev().take(11).map(|(_, sent)| *sent);
        totals.next().zip(totals.next_back()).map_or(0.0, |(now, then)| now.saturating_sub(then) as f64)
    }

    /// Since the last sample by which only settled packets had been sent.
    pub fn seconds(&self) -> Option<f64> {
        let (now, _) = self.sent.back()?;
        let (then, _) = self.sent.iter().rfind(|(_, sent)| *sent <= self.due)?;
        Some(now.saturating_sub(*then).as_secs_f64())
    }
}
