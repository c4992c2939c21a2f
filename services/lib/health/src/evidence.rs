//! Turns a path's samples into alarms.

use std::{array, time::Duration};

use ixward_probing::{Probe, Sample};

use crate::{
    Alarm, Cause, Direction, Settings, Sizes,
    lag::{COARSENESS_SECONDS, Lag},
    recent::WINDOW,
    signs::{Outage, Rejections},
    tally::{Tallies, Tally},
    timing::{Timings, Trip},
    watch::{Fault, Watch},
};

const SECOND: Duration = Duration::from_secs(1);
/// The share of probes that may be late, and the share that may go unacknowledged.
const PROBE_LIMIT: f64 = 0.1;
/// Above this loss, missing acknowledgements say nothing of the way back.
const EXPLAINING_LOSS: f64 = 0.02;
/// Loss that is called silence.
const TOTAL_LOSS: f64 = 0.99;
/// The part of the false alarms that goes to forward loss, which must be found soonest. Four tests share the rest.
const LOSS_BUDGET: f64 = 0.9;

/// What the tunnel knows of a path.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// Changes when the counts start again.
    pub life: u64,
    /// The meter's.
    pub sample: Sample,
    /// Whether the peer answers IKE by this path.
    pub ike_up: bool,
    /// The packets that have failed the integrity check.
    pub corrupt: u64,
    /// Those that have failed the replay check.
    pub replayed: u64,
}

/// What the link's other paths add.
pub struct Context {
    pub quickest: Option<Trip>,
    pub least_lag: f64,
    pub any_ike_up: bool,
    pub now: Duration,
}

pub struct Evidence {
    pub loss: Watch,
    pub delay: Watch,
    pub reverse_loss: Watch,
    reverse_delay: Watch,
    acknowledgements: Watch,
    /// By how many seconds late probes have lately been late, forward and back.
    pub lateness: [f64; 2],
    pub delay_bound: f64,
    pub timings: Timings,
    pub lag: Lag,
    pub ike: Outage,
    silence: Outage,
    replays: Rejections,
    corruption: Rejections,
    /// The last observation without its probes, and when it came.
    last: Option<(Observation, Duration)>,
}

impl Evidence {
    pub fn new(settings: &Settings) -> Self {
        let (interval, quiet) = (settings.false_alarm_interval.as_secs_f64(), settings.hold_down / 2);
        let lesser = |limit| Watch::new(limit, interval * 4.0 / (1.0 - LOSS_BUDGET), 6, quiet);
        Self {
            loss: Watch::new(settings.loss_threshold, interval / LOSS_BUDGET, 4, quiet),
            delay: lesser(PROBE_LIMIT),
            reverse_loss: lesser(settings.loss_threshold),
            reverse_delay: lesser(PROBE_LIMIT),
            acknowledgements: lesser(PROBE_LIMIT),
            lateness: [0.0; 2],
            delay_bound: settings.delay_bound.as_secs_f64(),
            timings: Timings::default(),
            lag: Lag::default(),
            ike: Outage::default(),
            silence: Outage::default(),
            replays: Rejections::default(),
            corruption: Rejections::default(),
            last: None,
        }
    }

    pub fn has_sa(&self) -> bool {
        self.last.as_ref().is_some_and(|(last, _)| last.sample.has_sa)
    }

    /// Whether the peer still says what becomes of our packets.
    pub fn is_reported(&self) -> bool {
        self.has_sa() && self.last.as_ref().is_some_and(|(last, _)| is_fresh(last.sample.report_age))
    }

    pub fn feed(&mut self, seen: &Observation, context: &Context) {
        let (sample, now) = (&seen.sample, context.now);
        let counts = Observation { sample: Sample { probes: Vec::new(), ..*sample }, ..*seen };
        let Some((last, then)) = self.last.replace((counts, now)).filter(|(last, _)| last.life == seen.life) else {
            self.lag = Lag::default();
            return;
        };
        let (before, elapsed) = (&last.sample, now.saturating_sub(then).min(SECOND));
        let class = |it: usize| lost([before.due[it], sample.due[it]], [before.arrived[it], sample.arrived[it]]);
        self.loss.feed(&Tallies(array::from_fn(class)), elapsed, now);
        let reverse = lost([before.reverse_due, sample.reverse_due], [before.reverse_arrived, sample.reverse_arrived]);
        self.reverse_loss.feed(&Tallies::of_any_size(reverse), elapsed, now);
        self.feed_probes(&sample.probes, context, elapsed);
        let total = |counts: &[u64]| counts.iter().fold(0, |sum: u64, &count| sum.saturating_add(count));
        self.lag.push(sample.at, total(&sample.sent), total(&sample.due));
        dismiss_if_only_late(&mut self.loss, &self.delay);
        dismiss_if_only_late(&mut self.reverse_loss, &self.reverse_delay);

        let is_heard = is_fresh(sample.heard_age);
        self.silence.feed(sample.has_sa && !is_heard, is_heard, now);
        // With no sign of the peer at all, it may be down, or not have consented.
        self.ike.feed(!seen.ike_up && (context.any_ike_up || is_heard), seen.ike_up, now);
        self.replays.feed(seen.replayed.saturating_sub(last.replayed), now);
        self.corruption.feed(seen.corrupt.saturating_sub(last.corrupt), now);
    }

    fn feed_probes(&mut self, probes: &[Probe], context: &Context, elapsed: Duration) {
        let (mut late, mut unanswered) = ([Tallies::default(); 2], Tally::default());
        let has_unanswered = probes.iter().any(|probe| probe.delay.is_none());
        let behind = if has_unanswered { self.behind(context) } else { None };
        for &Probe { class, delay } in probes {
            let trip = delay.map(Trip::from);
            trip.into_iter().for_each(|trip| self.timings.push(class, trip, context.now));
            let extras = match (trip, context.quickest) {
                (Some(trip), Some(best)) => [Some(trip.forward - best.forward), Some(trip.reverse - best.reverse)],
                (Some(_), None) => [None; 2],
                (None, _) => [behind, None],
            };
            for ((extra, late), usual) in extras.into_iter().zip(&mut late).zip(&mut self.lateness) {
                let Some(extra) = extra else { continue };
                late.count(class, extra > self.delay_bound);
                if extra > self.delay_bound {
                    *usual = if *usual == 0.0 { extra } else { *usual + (extra - *usual) / 4.0 };
                }
            }
            unanswered.trials += 1.0;
            unanswered.faults += f64::from(trip.is_none());
        }
        let is_explained = || behind.is_some() || self.loss.rate(3 * SECOND, Sizes::ALL) > EXPLAINING_LOSS;
        if has_unanswered && (!self.is_reported() || is_explained()) {
            unanswered = Tally::default();
        }
        self.delay.feed(&late[0], elapsed, context.now);
        self.reverse_delay.feed(&late[1], elapsed, context.now);
        self.acknowledgements.feed(&Tallies::of_any_size(unanswered), elapsed, context.now);
    }

    /// By how many seconds the reports show it to be slower than the quickest path, if that is beyond doubt.
    fn behind(&self, context: &Context) -> Option<f64> {
        let behind = self.lag.seconds()? - context.least_lag;
        let delivers = self.is_reported() && self.loss.rate(SECOND, Sizes::ALL) < 0.5;
        (delivers && behind > self.delay_bound + COARSENESS_SECONDS).then_some(behind)
    }

    /// Whether it has a fault for which traffic moves.
    pub fn is_alarmed(&self) -> bool {
        self.loss.fault.is_some() || self.delay.fault.is_some() || self.ike.since.is_some()
    }

    /// Whether its loss or delay is in alarm, and went on in the last second.
    pub fn is_acute(&self) -> bool {
        self.loss.acute().or(self.delay.acute()).is_some()
    }

    /// When a fault for which traffic moves was last confirmed.
    pub fn confirmed(&self, now: Duration) -> Option<Duration> {
        let faults = self.loss.fault.iter().chain(&self.delay.fault);
        faults.map(|fault| fault.confirmed).chain(self.ike.since.map(|_| now)).max()
    }

    pub fn alarms(&self) -> Vec<Alarm> {
        use Direction::{Either, Forward, Reverse};
        let of = |fault: &Fault, cause, direction, amount| {
            let &Fault { sizes, since, .. } = fault;
            Alarm { cause, direction, sizes, since, amount }
        };
        let plain = |since: Option<Duration>, cause, direction, amount: u64| {
            Some(Alarm { cause, direction, sizes: Sizes::ALL, since: since?, amount: amount as f64 })
        };
        let loss_cause = |fault: &Fault| match fault.sizes {
            Sizes::ALL if fault.rate > TOTAL_LOSS || self.loss.rate(SECOND / 2, Sizes::ALL) == 1.0 => Cause::Silence,
            Sizes::ALL => Cause::Loss,
            _ => Cause::SizeLoss,
        };
        let delay_cause = |fault: &Fault| if fault.sizes.has(0) { Cause::Delay } else { Cause::SmallFavoured };
        // An acknowledgement's size is not its probe's, and the peer's packets are not counted by size.
        let back = |watch: &Watch, cause, amount: Option<f64>| {
            let fault = watch.fault.as_ref().filter(|_| self.silence.since.is_none())?;
            Some(Alarm { sizes: Sizes::ALL, ..of(fault, cause, Reverse, amount.unwrap_or(fault.rate)) })
        };
        let alarms = [
            self.loss.fault.as_ref().map(|fault| of(fault, loss_cause(fault), Forward, fault.rate)),
            self.delay.fault.as_ref().map(|fault| of(fault, delay_cause(fault), Forward, self.lateness[0])),
            plain(self.ike.since, Cause::IkeBlocked, Either, 0),
            plain(self.silence.since, Cause::Silence, if self.is_reported() { Reverse } else { Either }, 0),
            back(&self.acknowledgements, Cause::AcknowledgementsLost, None),
            back(&self.reverse_loss, Cause::Loss, None),
            back(&self.reverse_delay, Cause::Delay, Some(self.lateness[1])),
            plain(self.replays.since, Cause::Replay, Reverse, self.replays.count),
            plain(self.corruption.since, Cause::Corruption, Reverse, self.corruption.count),
        ];
        alarms.into_iter().flatten().collect()
    }

    pub fn restore(&mut self, alarm: &Alarm, now: Duration) {
        let is_forward = alarm.direction == Direction::Forward;
        match alarm.cause {
            Cause::Loss | Cause::SizeLoss | Cause::Silence if is_forward => self.loss.restore(alarm, now),
            Cause::Loss | Cause::SizeLoss => self.reverse_loss.restore(alarm, now),
            Cause::Silence => self.silence.since = Some(alarm.since),
            Cause::Delay | Cause::SmallFavoured => {
                if is_forward { &mut self.delay } else { &mut self.reverse_delay }.restore(alarm, now);
                self.lateness[usize::from(!is_forward)] = alarm.amount;
            }
            Cause::AcknowledgementsLost => self.acknowledgements.restore(alarm, now),
            Cause::IkeBlocked => self.ike.since = Some(alarm.since),
            Cause::Replay => self.replays = Rejections::restored(alarm.since, alarm.amount as u64, now),
            Cause::Corruption => self.corruption = Rejections::restored(alarm.since, alarm.amount as u64, now),
        }
    }
}

fn is_fresh(age: Option<Duration>) -> bool {
    age.is_some_and(|age| age < SECOND)
}

/// From two readings of each count.
fn lost(due: [u64; 2], arrived: [u64; 2]) -> Tally {
    let [trials, arrived] = [due, arrived].map(|[before, after]| after.saturating_sub(before) as f64);
    Tally { trials, faults: trials - arrived }
}

/// Packets that are far overtaken count as lost until they come. That is the delay's alarm, and not a second one.
fn dismiss_if_only_late(loss: &mut Watch, delay: &Watch) {
    if loss.fault.is_some() && delay.fault.is_some() {
        let taken_back = loss.recent.taken_back();
        loss.fault.take_if(|_| taken_back > loss.recent.last(WINDOW).all().faults.max(0.0));
    }
}
