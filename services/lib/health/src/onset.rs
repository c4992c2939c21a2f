//! The sequential test for a rate of faults that has risen above its limit.
//!
//! It is Shiryaev and Roberts' procedure, with time in place of a count: `R = (R + elapsed) * L`, where `L` is a
//! sample's likelihood ratio. While no packet is likelier to suffer than the limit allows, `L` averages at most 1, so
//! `R` gains at most a second each second, however many packets there are. A test that fires when `R` reaches `T`
//! seconds, and starts again, therefore fires at most once in `T` on average. The same holds for a weighted mean of
//! several `R`, and for an `L` that is capped.

use std::{array, time::Duration};

use ixward_probing::CLASSES;

use crate::tally::{Tallies, Tally};

/// The alternatives, as multiples of the limit's odds.
const ODDS: [f64; 3] = [1.25, 2.0, 8.0];
/// Their weights for all sizes together, and for each class. Twice the limit gets most, as it has a deadline.
const WEIGHTS_OF_ALL: [f64; 3] = [0.05, 0.75, 0.05];
const WEIGHTS_OF_CLASS: [f64; 3] = [0.05 / CLASSES as f64; 3];
const SAMPLE_SECONDS: f64 = 0.1;
/// Bursts that are further apart are not one fault.
const BURST_MEMORY: Duration = Duration::from_secs(60);

/// The logarithm of the likelihood ratio between two rates of faults.
#[derive(Clone, Copy)]
pub struct Ratio {
    for_fault: f64,
    for_trial: f64,
}

impl Ratio {
    /// In favour of `odds` times the odds of `limit`.
    pub fn new(limit: f64, odds: f64) -> Self {
        Self { for_fault: odds.ln(), for_trial: -(limit * (odds - 1.0)).ln_1p() }
    }

    pub fn of(self, tally: Tally) -> f64 {
        tally.faults * self.for_fault + tally.trials * self.for_trial
    }
}

pub struct Onset {
    ratios: [Ratio; 3],
    interval: f64,
    samples: u32,
    /// The most that one sample may prove. A queue that overflows drops many packets at once, which is one event.
    cap: f64,
    /// Each class, and then all together.
    scopes: [Scope; CLASSES + 1],
}

#[derive(Clone, Copy, Default)]
struct Scope {
    seconds: [f64; 3],
    run: Option<Run>,
}

/// The samples since faults began to outweigh the rest. Its evidence is not capped, or at a high packet rate one clean
/// sample would excuse any burst.
#[derive(Clone, Copy, Default)]
struct Run {
    evidence: f64,
    tallies: Tallies,
    bursts: u32,
    last_burst: Duration,
}

impl Onset {
    /// It fires once in `interval` seconds at the limit, and takes about `samples` to fire however bad they are.
    pub fn new(limit: f64, interval: f64, samples: u32) -> Self {
        let cap = (interval / SAMPLE_SECONDS).ln() / (f64::from(samples) - 0.5);
        Self { ratios: ODDS.map(|odds| Ratio::new(limit, odds)), interval, samples, cap, scopes: Default::default() }
    }

    /// If it fires, gives the counts since the fault seems to have begun.
    pub fn feed(&mut self, tallies: &Tallies, elapsed: Duration, now: Duration) -> Option<Tallies> {
        let (mut sum, mut strongest, elapsed) = (0.0, None, elapsed.as_secs_f64());
        let all = tallies.all();
        for (index, scope) in self.scopes.iter_mut().enumerate() {
            let (tally, weights) = tallies.0.get(index).map_or((all, WEIGHTS_OF_ALL), |it| (*it, WEIGHTS_OF_CLASS));
            if tally == Tally::default() {
                continue;
            }
            let evidence = self.ratios.map(|ratio| ratio.of(tally));
            scope.seconds = array::from_fn(|it| (scope.seconds[it] + elapsed) * evidence[it].min(self.cap).exp());
            scope.extend_run(evidence[0], self.cap, tallies, now);
            let Some(run) = scope.run.as_ref().filter(|_| evidence[0] > 0.0) else { continue };
            // Both are at most the uncapped R of the first alternative.
            let by_bursts = if run.bursts >= self.samples { SAMPLE_SECONDS * run.evidence.exp() } else { 0.0 };
            let [nearest, double, far] = scope.seconds;
            let seconds = weights[0] * nearest.max(by_bursts) + weights[1] * double + weights[2] * far;
            sum += seconds;
            if strongest.is_none_or(|(most, _)| seconds > most) {
                strongest = Some((seconds, index));
            }
        }
        let (_, index) = strongest.filter(|_| sum >= self.interval)?;
        std::mem::take(&mut self.scopes)[index].run.map(|run| run.tallies)
    }
}

impl Scope {
    fn extend_run(&mut self, evidence: f64, cap: f64, tallies: &Tallies, now: Duration) {
        self.run.take_if(|run| run.evidence + evidence <= 0.0 || run.bursts > 0 && now > run.last_burst + BURST_MEMORY);
        if self.run.is_none() && evidence <= 0.0 {
            return;
        }
        let run = self.run.get_or_insert_default();
        run.evidence += evidence;
        run.tallies = run.tallies + *tallies;
        if evidence > cap {
            (run.bursts, run.last_burst) = (run.bursts + 1, now);
        }
    }
}
