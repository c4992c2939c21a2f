//! Totals and rates from the instances' counters, which start again with each instance and each change of rules.

use std::collections::HashMap;
use std::iter::Sum;
use std::ops::AddAssign;
use std::time::Duration;

use ixward_filter_client::{Counts, Volume};

use super::Time;
use super::rules::{Rules, Source};

/// How long a rate stands with no newer reading.
const FRESH: Duration = Duration::from_secs(3);

/// Traffic in a second.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    pub packets: f64,
    pub bytes: f64,
}

impl AddAssign for Pace {
    fn add_assign(&mut self, other: Self) {
        *self = Self { packets: self.packets + other.packets, bytes: self.bytes + other.bytes };
    }
}

impl Sum for Pace {
    fn sum<I: Iterator<Item = Self>>(paces: I) -> Self {
        let mut sum = Self::default();
        paces.for_each(|pace| sum += pace);
        sum
    }
}

fn plus(one: Volume, other: Volume) -> Volume {
    Volume { packets: one.packets.saturating_add(other.packets), bytes: one.bytes.saturating_add(other.bytes) }
}

fn minus(one: Volume, other: Volume) -> Volume {
    Volume { packets: one.packets.saturating_sub(other.packets), bytes: one.bytes.saturating_sub(other.bytes) }
}

fn sum(volumes: &[Volume]) -> Volume {
    volumes.iter().copied().fold(Volume::default(), plus)
}

/// One contract's traffic over all of its instances.
#[derive(Default)]
pub(super) struct Totals {
    pub passed: Volume,
    /// What passed, and what did not.
    pub seen: Volume,
    /// For each of the latest rules.
    pub hits: Vec<Volume>,
}

impl Totals {
    pub fn dropped(&self) -> Volume {
        minus(self.seen, self.passed)
    }

    /// Keeps the hits of each flow, and of each file that is the same.
    pub fn carry_over(&mut self, old: &Rules, new: &Rules) {
        let flows: HashMap<_, _> = old.flows().collect();
        let mut hits = vec![Volume::default(); new.count()];
        for (part, place) in &new.parts {
            let before = match &part.source {
                Source::Flow(name) => flows.get(name),
                source => {
                    old.parts.iter().find(|(it, _)| it.source == *source && it.rules == part.rules).map(|it| &it.1)
                }
            };
            if let Some(before) = before.filter(|before| before.len() == place.len()) {
                hits[place.clone()].copy_from_slice(&self.hits[before.clone()]);
            }
        }
        self.hits = hits;
    }
}

/// One instance's rates between its last two readings.
#[derive(Default)]
pub(super) struct Rates {
    pub passed: Pace,
    pub dropped: Pace,
    pub flows: Vec<(String, Pace)>,
}

/// Reads one slice's counters on one instance.
#[derive(Default)]
pub(super) struct Meter {
    last: Option<(Time, Counts)>,
    rates: Option<(Time, Rates)>,
}

impl Meter {
    /// Notes that the counters are at zero.
    pub fn restart(&mut self, rules: [u8; 32], now: Time) {
        let zero = Volume::default();
        self.last = Some((now, Counts { rules, matched: Vec::new(), unmatched: zero, passed: zero }));
    }

    /// Adds what is new in `counts` to `totals`, whose hits are those of `rules`.
    pub fn read(&mut self, counts: Counts, rules: &Rules, totals: &mut Totals, now: Time) {
        let mut new = counts.clone();
        let last = self.last.replace((now, counts)).filter(|(_, last)| last.rules == new.rules);
        if let Some((_, last)) = &last {
            new.matched.iter_mut().zip(&last.matched).for_each(|(new, &last)| *new = minus(*new, last));
            (new.unmatched, new.passed) = (minus(new.unmatched, last.unmatched), minus(new.passed, last.passed));
        }
        let seen = plus(sum(&new.matched), new.unmatched);
        (totals.seen, totals.passed) = (plus(totals.seen, seen), plus(totals.passed, new.passed));
        let is_latest = new.rules == rules.hash && new.matched.len() == rules.count();
        if is_latest {
            totals.hits.iter_mut().zip(&new.matched).for_each(|(total, &new)| *total = plus(*total, new));
        }

        let Some((then, _)) = last.filter(|(then, _)| *then < now) else { return };
        let seconds = (now - then).as_secs_f64();
        let pace = |it: Volume| Pace { packets: it.packets as f64 / seconds, bytes: it.bytes as f64 / seconds };
        let flows = rules.flows().filter(|_| is_latest);
        let flows = flows.map(|(name, place)| (name.clone(), pace(sum(&new.matched[place])))).collect();
        self.rates = Some((now, Rates { passed: pace(new.passed), dropped: pace(minus(seen, new.passed)), flows }));
    }

    pub fn rates(&self, now: Time) -> Option<&Rates> {
        self.rates.as_ref().filter(|(at, _)| now < *at + FRESH).map(|(_, rates)| rates)
    }
}
