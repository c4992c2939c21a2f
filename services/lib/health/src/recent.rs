//! The last seconds of a tally.

use std::{collections::VecDeque, time::Duration};

use crate::tally::Tallies;

/// How far back figures look.
pub const WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default)]
struct Totals {
    tallies: Tallies,
    taken_back: f64,
}

#[derive(Default)]
pub struct Recent {
    totals: Totals,
    /// When each sample came, and the totals before it.
    before: VecDeque<(Duration, Totals)>,
    now: Duration,
}

impl Recent {
    pub fn push(&mut self, tallies: &Tallies, now: Duration) {
        self.now = now;
        while self.before.pop_front_if(|(at, _)| *at + WINDOW <= now).is_some() {}
        self.before.push_back((now, self.totals));
        self.totals.tallies = self.totals.tallies + *tallies;
        self.totals.taken_back -= tallies.0.iter().map(|tally| tally.faults.min(0.0)).sum::<f64>();
    }

    pub fn last(&self, span: Duration) -> Tallies {
        self.since(self.now.saturating_sub(span))
    }

    /// Of the samples that came after `start`.
    pub fn since(&self, start: Duration) -> Tallies {
        let first = self.before.partition_point(|(at, _)| *at <= start);
        self.before.get(first).map_or_else(Tallies::default, |(_, before)| self.totals.tallies - before.tallies)
    }

    /// How many faults were taken back in the window.
    pub fn taken_back(&self) -> f64 {
        self.before.front().map_or(0.0, |(_, before)| self.totals.taken_back - before.taken_back)
    }
}
