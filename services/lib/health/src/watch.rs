//! One kind of fault on one path, from its onset until the path has proved that it is over.

use std::time::Duration;

use crate::{
    Alarm, Sizes,
    onset::{Onset, Ratio},
    recent::Recent,
    tally::{Tallies, Tally},
};

/// A fault is over when half the limit explains what followed it 100 times better than the limit does.
const PROOF: f64 = 4.6;
/// A rare size is judged as if it were this part of the traffic, or its proof would never end.
const RAREST: f64 = 0.1;
const DESCRIPTION_SECONDS: f64 = 20.0;

pub struct Watch {
    pub limit: f64,
    pub recent: Recent,
    pub fault: Option<Fault>,
    onset: Onset,
    proof: Ratio,
    quiet: Duration,
}

pub struct Fault {
    pub since: Duration,
    /// When the test last fired.
    pub confirmed: Duration,
    pub sizes: Sizes,
    /// Among those sizes.
    pub rate: f64,
    doubt: f64,
    /// While it showed, with the older counting less.
    seen: Tallies,
}

impl Watch {
    /// See [`Onset::new`]. A fault lasts until the test has been `quiet` for so long.
    pub fn new(limit: f64, interval: f64, samples: u32, quiet: Duration) -> Self {
        let (onset, proof) = (Onset::new(limit, interval, samples), Ratio::new(limit, 0.5));
        Self { limit, recent: Recent::default(), fault: None, onset, proof, quiet }
    }

    pub fn feed(&mut self, tallies: &Tallies, elapsed: Duration, now: Duration) {
        self.recent.push(tallies, now);
        if let Some(fault) = &mut self.fault {
            let Tally { trials, faults } = tallies.of(fault.sizes);
            // Packets that come late prove nothing, or a path could clear its name by holding some back.
            let tally = Tally { trials: trials.max(tallies.all().trials * RAREST), faults: faults.max(0.0) };
            fault.doubt = (fault.doubt - self.proof.of(tally)).clamp(0.0, PROOF);
        }
        if let Some(run) = self.onset.feed(tallies, elapsed, now) {
            let kept = |fault: &Fault| (-now.saturating_sub(fault.confirmed).as_secs_f64() / DESCRIPTION_SECONDS).exp();
            let (since, seen) = self.fault.as_ref().map_or((now, run), |it| (it.since, run.plus(kept(it), &it.seen)));
            // A name that it has already is kept on weaker evidence.
            let is_named = self.fault.as_ref().is_some_and(|fault| fault.sizes != Sizes::ALL);
            let sizes = seen.suffering(self.limit, if is_named { 2.0 } else { 4.0 });
            self.fault = Some(Fault { since, confirmed: now, sizes, rate: seen.of(sizes).rate(), doubt: PROOF, seen });
        }
        self.fault.take_if(|fault| fault.doubt == 0.0 && now >= fault.confirmed + self.quiet);
    }

    pub fn restore(&mut self, alarm: &Alarm, now: Duration) {
        let &Alarm { since, sizes, amount: rate, .. } = alarm;
        self.fault = Some(Fault { since, confirmed: now, sizes, rate, doubt: PROOF, seen: Tallies::default() });
    }

    pub fn rate(&self, span: Duration, sizes: Sizes) -> f64 {
        self.recent.last(span).of(sizes).rate()
    }

    /// Its fault, unless the last second kept to the limit.
    pub fn acute(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|fault| self.rate(Duration::from_secs(1), fault.sizes) > self.limit)
    }
}
