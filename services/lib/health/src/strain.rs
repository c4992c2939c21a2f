//! The harm that a path does under load, which its cover traffic would not show.

use std::time::Duration;

use crate::{
    Estimate, Sizes,
    evidence::Evidence,
    standing::{DIAGNOSIS, Standing},
    watch::Watch,
};

/// Its keys still work for a while, so it is better than a path with heavy loss.
const IKE_HARM: f64 = 2.0;
/// The most loss that is put down to load.
pub const MOST_LOSS: f64 = 0.5;
/// By then a path that was left has emptied its queues, and all reports on them are in.
const DRAINED: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Strain {
    /// The worst second, since congestion comes in waves.
    pub harm: f64,
    /// When it last did harm.
    pub at: Duration,
    /// Whether the fault went away when the traffic did.
    pub is_from_load: bool,
}

impl Strain {
    pub fn next(last: Option<Self>, evidence: &Evidence, standing: &Standing, now: Duration) -> Option<Self> {
        if !standing.is_left() {
            if !evidence.is_acute() {
                return last;
            }
            let harm = harm(evidence, Duration::from_secs(1)).value.min(MOST_LOSS / evidence.loss.limit);
            let last = last.unwrap_or(Self { harm, at: now, is_from_load: false });
            return Some(Self { harm: last.harm.max(harm), at: now, ..last });
        }
        // A fault that goes on without load shows by itself, and needs no remembering.
        let last = last.filter(|_| evidence.confirmed(now).is_none_or(|at| at <= standing.since + DRAINED))?;
        if last.is_from_load || standing.age() < DIAGNOSIS {
            return Some(last);
        }
        let is_clean = |watch: &Watch| watch.rate(DIAGNOSIS - DRAINED, Sizes::ALL) <= watch.limit / 2.0;
        (is_clean(&evidence.loss) && is_clean(&evidence.delay)).then_some(Self { is_from_load: true, ..last })
    }
}

/// The sum of its faults, each as a multiple of its limit.
pub fn harm(evidence: &Evidence, span: Duration) -> Estimate {
    let delay = evidence.delay.fault.as_ref().map_or(0.0, |_| evidence.lateness[0] / evidence.delay_bound);
    let rest = delay + evidence.ike.since.map_or(0.0, |_| IKE_HARM);
    let Watch { fault, recent, limit, .. } = &evidence.loss;
    let loss = fault.as_ref().map(|fault| recent.last(span).of(fault.sizes).estimate());
    let [value, lower, upper] = loss.map_or([0.0; 3], |it| [it.value, it.lower, it.upper]).map(|it| it / limit + rest);
    Estimate { value, lower, upper }
}
