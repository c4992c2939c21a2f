//! A rate limit as a share of flows to drop.
//!
//! The filter counts what a rule matches before it drops any, so the right share follows from one measurement. The
//! difficulty is when to change it, since each change is a new rule set and roster. A cumulative sum for each direction
//! (Page's CUSUM) answers a large error at once, a small one in time, and noise hardly ever.

use std::fmt;
use std::time::Duration;

use ixward_rules::{Action, Share};

/// A relative error that is never worth a change.
const TOLERANCE: f64 = 0.1;
/// The error beyond that, times the seconds that it lasted, at which more is dropped.
const EXCESS: f64 = 0.5;
/// The same, at which less is dropped. It grows when a flood returns, so that pulses do not each cost two changes.
const LEAST_PATIENCE: f64 = 2.0;
const MOST_PATIENCE: f64 = 32.0;
/// A flood that is back within this many seconds has returned.
const RETURN_TIME: f64 = 60.0;
/// Rates that differ by this factor are not noise around one level.
const STEP: f64 = 2.0;
/// The resolution of a [`Share`].
const LEAST_PASSED: f64 = 1e-9;

/// A limit for each second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    /// Bytes.
    Bytes(f64),
    /// Packets.
    Packets(f64),
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bytes(rate) => write!(f, "{rate} bytes/s"),
            Self::Packets(rate) => write!(f, "{rate} packets/s"),
        }
    }
}

/// Chooses the action that holds some rules to a rate. It starts from [`Action::Pass`].
#[derive(Clone, Debug)]
pub struct Limiter {
    limit: Rate,
    /// The share that the action in force passes.
    passed: f64,
    too_much: Drift,
    too_little: Drift,
    patience: f64,
    /// Seconds since the last change, if that was to drop less.
    since_easing: Option<f64>,
}

impl Limiter {
    /// A limiter that has seen no traffic.
    pub fn new(limit: Rate) -> Self {
        let (too_much, too_little) = Default::default();
        Self { limit, passed: 1.0, too_much, too_little, patience: LEAST_PATIENCE, since_easing: None }
    }

    /// Takes what the rules matched in the last `elapsed`, dropped or not, about once a second. Gives a new action for
    /// all of them when that is worth a change.
    pub fn observe(&mut self, packets: u64, bytes: u64, elapsed: Duration) -> Option<Action> {
        if elapsed.is_zero() {
            return None;
        }
        let seconds = elapsed.as_secs_f64();
        let (offered, limit) = match self.limit {
            Rate::Bytes(limit) => (bytes as f64 / seconds, limit),
            Rate::Packets(limit) => (packets as f64 / seconds, limit),
        };
        let due = |offered: f64| if offered <= limit { 1.0 } else { (limit / offered).max(LEAST_PASSED) };
        let error = self.passed / due(offered) - 1.0;
        self.too_much.add(error, offered, seconds);
        // However small the share that is dropped, it is wrong once the traffic is well within the limit.
        let headroom = if self.passed < 1.0 { 1.0 - offered / limit } else { 0.0 };
        self.too_little.add((-error).max(headroom), offered, seconds);
        self.since_easing = self.since_easing.map(|since| since + seconds);

        if self.too_much.sum > EXCESS {
            self.passed = due(self.too_much.rate);
            self.patience = match self.since_easing.take() {
                Some(since) if since < RETURN_TIME => MOST_PATIENCE.min(4.0 * self.patience),
                Some(_) => LEAST_PATIENCE,
                None => self.patience,
            };
        } else if self.too_little.sum > self.patience {
            self.passed = due(self.too_little.rate);
            self.since_easing = Some(0.0);
        } else {
            return None;
        }
        (self.too_much, self.too_little) = Default::default();
        Some(Share::new(1.0 - self.passed).filter(|_| self.passed < 1.0).map_or(Action::Pass, Action::DropShare))
    }
}

/// The evidence that the share is wrong in one direction.
#[derive(Clone, Debug, Default)]
struct Drift {
    sum: f64,
    /// The mean offered rate behind that evidence, since its last step.
    rate: f64,
    seconds: f64,
}

impl Drift {
    fn add(&mut self, error: f64, rate: f64, seconds: f64) {
        let is_step = rate > STEP * self.rate || self.rate > STEP * rate;
        if is_step && error < TOLERANCE {
            self.sum = 0.0;
        }
        if is_step || self.sum == 0.0 {
            self.seconds = 0.0;
        }
        self.sum = (self.sum + (error - TOLERANCE) * seconds).max(0.0);
        self.seconds += seconds;
        self.rate += (rate - self.rate) * seconds / self.seconds;
    }
}
