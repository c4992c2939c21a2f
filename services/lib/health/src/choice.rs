//! Whether traffic would be better off on another path.
//!
//! An alarm alone moves nothing. A peer that is overloaded loses packets from every path, and TCP fills whichever path
//! it is given, so leaving would only take the fault along.

use std::time::Duration;

use crate::{
    Path, Sizes,
    recent::WINDOW,
    strain::{MOST_LOSS, harm},
    watch::Watch,
};

const SECOND: Duration = Duration::from_secs(1);
/// By what factor a path with no alarm must do better, over each span. The shorter are noisier.
const MARGINS: [(Duration, f64); 3] = [(SECOND, 3.0), (Duration::from_secs(3), 3.0), (WINDOW, MARGIN)];
const MARGIN: f64 = 2.0;
/// A path with this much less traffic has not shown what it would do with ours.
const LIGHTER: f64 = 3.0;

impl Path {
    pub(crate) fn is_in_use(&self) -> bool {
        self.evidence.has_sa() && !self.standing.is_left()
    }

    /// The most harm that it can be expected to do if it is given traffic.
    pub(crate) fn feared_harm(&self) -> f64 {
        self.present_harm().max(self.strain.map_or(0.0, |strain| strain.harm))
    }

    fn present_harm(&self) -> f64 {
        harm(&self.evidence, WINDOW).upper.max(harm(&self.evidence, SECOND).value)
    }

    /// Whether this path's traffic should move to `other`.
    pub(crate) fn is_worse_than(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.evidence, &other.evidence);
        let is_blocked = ours.ike.since.is_some();
        if !theirs.has_sa() || !is_blocked && !ours.is_acute() {
            return false;
        }
        if ours.loss.rate(SECOND, Sizes::ALL) == 1.0 {
            // No load explains that.
            return theirs.loss.rate(SECOND, Sizes::ALL) < MOST_LOSS;
        }
        // Until a path has been left once, nobody knows whether load is the cause, so others' strain is no excuse.
        let is_from_load = !is_blocked && self.strain.is_some_and(|strain| strain.is_from_load);
        let calm = self.standing.hold_down(&self.settings);
        let is_strained = other.strain.is_some_and(|it| self.seen < it.at.max(other.standing.since) + calm);
        let is_untried = theirs.lag.load() * LIGHTER < ours.lag.load() || other.standing.is_left();
        if is_untried || theirs.is_alarmed() || is_from_load && is_strained {
            let feared =
                if is_from_load || other.standing.is_left() { other.feared_harm() } else { other.present_harm() };
            feared == 0.0 || feared * MARGIN < harm(ours, WINDOW).lower
        } else {
            is_blocked || stands_out(&ours.loss, &theirs.loss) || stands_out(&ours.delay, &theirs.delay)
        }
    }

    /// Whether it was left for congestion that has only moved to the other paths, which then need its capacity.
    pub(crate) fn is_missed(&self, paths: &[Self]) -> bool {
        let Some(strain) = self.strain.filter(|strain| strain.is_from_load && self.standing.is_left()) else {
            return false;
        };
        let is_no_better = |other: &Self| {
            other.feared_harm() * MARGIN >= strain.harm && (other.standing.is_left() || other.evidence.is_acute())
        };
        self.evidence.is_reported() && paths.iter().filter(|other| other.evidence.has_sa()).all(is_no_better)
    }
}

/// Whether `theirs` is spared a fault of `ours`, even though its own test may only be a little slower to fire.
fn stands_out(ours: &Watch, theirs: &Watch) -> bool {
    let differs = |sizes: Sizes, (span, margin): (Duration, f64)| {
        let rate = ours.rate(span, sizes);
        rate > ours.limit && rate > margin * theirs.rate(span, sizes).max(theirs.rate(WINDOW, sizes))
    };
    ours.acute().is_some_and(|fault| MARGINS.into_iter().any(|margin| differs(fault.sizes, margin)))
}
