//! The delays of recent probes, and the quickest that a link offers.

use std::{collections::VecDeque, time::Duration};

use ixward_probing::{CLASSES, Class, Delay};

use crate::{Estimate, recent::WINDOW};

const KEPT: usize = 512;
/// The quickest delay is a median of so many of the latest probes.
const LATEST: usize = 15;
const FEWEST: usize = 3;
/// More than two clocks drift apart within the window.
const DRIFT_SECONDS: f64 = 0.005;

/// Seconds each way. The clocks' offset is added to one and taken from the other.
#[derive(Clone, Copy)]
pub struct Trip {
    pub forward: f64,
    pub reverse: f64,
}

impl From<Delay> for Trip {
    fn from(delay: Delay) -> Self {
        let forward = delay.forward_nanos as f64 / 1e9;
        Self { forward, reverse: delay.round_trip.as_secs_f64() - forward }
    }
}

impl Trip {
    /// No delay is negative, so each trip bounds the offset from both sides. Trips that disagree had different clocks.
    pub fn shares_clocks_with(self, other: Self) -> bool {
        (self.forward + other.reverse).min(self.reverse + other.forward) >= -DRIFT_SECONDS
    }

    pub fn quicker(self, other: Self) -> Self {
        Self { forward: self.forward.min(other.forward), reverse: self.reverse.min(other.reverse) }
    }
}

/// Each class, and then all together.
#[derive(Default)]
pub struct Timings([VecDeque<(Duration, Trip)>; CLASSES + 1]);

impl Timings {
    pub fn push(&mut self, class: Class, trip: Trip, now: Duration) {
        for index in [class.index(), CLASSES] {
            let trips = &mut self.0[index];
            if trips.len() == KEPT {
                trips.pop_front();
            }
            trips.push_back((now, trip));
        }
    }

    /// The latest first.
    fn since(&self, class: Option<usize>, start: Duration) -> impl Iterator<Item = Trip> {
        let trips = self.0[class.unwrap_or(CLASSES)].iter().rev();
        trips.take_while(move |(at, _)| *at > start).map(|(_, trip)| *trip)
    }

    /// What the path does for the size that it treats best, so that favouring one shows even with no other path.
    pub fn quickest(&self, now: Duration) -> Option<Trip> {
        let usual = |class: usize| {
            let (mut forward, mut reverse, mut count) = ([0.0; LATEST], [0.0; LATEST], 0);
            for trip in self.since(Some(class), now.saturating_sub(WINDOW)).take(LATEST) {
                (forward[count], reverse[count], count) = (trip.forward, trip.reverse, count + 1);
            }
            let middle = |all: &mut [f64]| *all[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1;
            (count >= FEWEST).then(|| Trip { forward: middle(&mut forward), reverse: middle(&mut reverse) })
        };
        (0..=CLASSES).filter_map(usual).reduce(Trip::quicker)
    }

    pub fn median(&self, class: Option<usize>, start: Duration, measure: impl Fn(Trip) -> f64) -> Option<Estimate> {
        Estimate::of_median(self.since(class, start).map(|trip| measure(trip).max(0.0)).collect())
    }
}
