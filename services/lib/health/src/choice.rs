//! Whether traffic would be better off on another path.
//!
//! An alarm alone moves nothing. A peer that is overloaded loses packets from every path, and TCP fills whichever path
//! it is given, so leaving would only take the fault along.

use std::time::Duration;

use crate::{Estimate, Path, Sizes, evidence::Evidence, recent::WINDOW, watch::Watch};

const SECOND: Duration = Duration::from_secs(1);
/// By what factor a path with no alarm must do better, over each span. The shorter are noisier.
const MARGINS: [(Duration, f64); 3] = [(SECOND, 3.0), (Duration::from_secs(3), 3.0), (WINDOW, MARGIN)];
const MARGIN: f64 = 2.0;
/// A path with this much less traffic has not shown what it would do with ours.
const LIGHTER: f64 = 3.0;
/// Its keys still work for a while, so it is better than a path with heavy loss.
const IKE_HARM: f64 = 2.0;
/// The most that is held against a path that has proved itself since. It may have had a short outage, and not load.
const MOST_STRAIN_IN_USE: f64 = 10.0;
/// The most loss that is put down to load.
const MOST_STRAINED_LOSS: f64 = 0.5;
/// By then a path that was left has emptied its queues, and all reports on them are in.
const DRAINED: Duration = Duration::from_secs(2);

/// The harm that a path did under load, which its cover traffic would not show.
#[derive(Default)]
pub struct Strain(Option<(f64, Duration)>);

impl Path {
    pub(crate) fn note_strain(&mut self, memory: Duration, now: Duration) {
        let Self { evidence, standing, strain, .. } = self;
        if standing.is_left() {
            // A fault that goes on without load needs no remembering.
            strain.0.take_if(|_| evidence.confirmed(now).is_some_and(|at| at > standing.since + DRAINED));
        } else if evidence.loss.acute().or(evidence.delay.acute()).is_some() {
            let harm = harm(evidence, SECOND).value.max(harm(evidence, WINDOW).value);
            strain.0 = Some((harm.min(MOST_STRAINED_LOSS / evidence.loss.limit), now));
        }
        strain.0.take_if(|(_, at)| now >= *at + memory);
    }

    /// The most harm that it can be expected to do if it is given traffic.
    pub(crate) fn feared_harm(&self) -> f64 {
        let most = if self.standing.is_left() { f64::INFINITY } else { MOST_STRAIN_IN_USE };
        self.present_harm().max(self.strain.0.map_or(0.0, |(harm, _)| harm.min(most)))
    }

    fn present_harm(&self) -> f64 {
        harm(&self.evidence, WINDOW).upper.max(harm(&self.evidence, SECOND).value)
    }

    /// Whether this path's traffic should move to `other`.
    pub(crate) fn is_worse_than(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.evidence, &other.evidence);
        let is_blocked = ours.ike.since.is_some();
        if !theirs.has_sa() || !is_blocked && ours.loss.acute().or(ours.delay.acute()).is_none() {
            return false;
        }
        let load = |evidence: &Evidence| evidence.loss.recent.last(SECOND).all().trials;
        if ours.loss.rate(SECOND, Sizes::ALL) == 1.0 {
            // No load explains that, and anything else is better.
            theirs.loss.rate(SECOND, Sizes::ALL) < MOST_STRAINED_LOSS
        } else if load(theirs) * LIGHTER < load(ours) || other.standing.is_left() {
            let feared = other.feared_harm();
            feared == 0.0 || feared * MARGIN < harm(ours, WINDOW).lower
        } else if theirs.is_alarmed() {
            other.present_harm() * MARGIN < harm(ours, WINDOW).lower
        } else {
            is_blocked || stands_out(&ours.loss, &theirs.loss) || stands_out(&ours.delay, &theirs.delay)
        }
    }
}

/// The sum of its faults, each as a multiple of its limit.
fn harm(evidence: &Evidence, span: Duration) -> Estimate {
    let delay = evidence.delay.fault.as_ref().map_or(0.0, |_| evidence.lateness[0] / evidence.delay_bound);
    let rest = delay + evidence.ike.since.map_or(0.0, |_| IKE_HARM);
    let Watch { fault, recent, limit, .. } = &evidence.loss;
    let loss = fault.as_ref().map(|fault| recent.last(span).of(fault.sizes).estimate());
    let [value, lower, upper] = loss.map_or([0.0; 3], |it| [it.value, it.lower, it.upper]).map(|it| it / limit + rest);
    Estimate { value, lower, upper }
}

/// Whether `theirs` is spared a fault of `ours`, even though its own test may only be a little slower to fire.
fn stands_out(ours: &Watch, theirs: &Watch) -> bool {
    let differs = |sizes: Sizes, (span, margin): (Duration, f64)| {
        let rate = ours.rate(span, sizes);
        rate > ours.limit && rate > margin * theirs.rate(span, sizes).max(theirs.rate(WINDOW, sizes))
    };
    ours.acute().is_some_and(|fault| MARGINS.into_iter().any(|margin| differs(fault.sizes, margin)))
}
