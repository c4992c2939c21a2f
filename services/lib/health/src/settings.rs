//! What a member asks of its paths.

use std::{ops::RangeInclusive, time::Duration};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);

/// A setting that is out of its range.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) &'static str);

/// The same for every path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The share of packets that a path may lose, of all sizes together and of each.
    pub loss_threshold: f64,
    /// How much longer than the link's quickest path a path may take, one way, for nine packets in ten.
    pub delay_bound: Duration,
    /// The least mean time between a path's alarms while it keeps to both limits, at any packet rate.
    pub false_alarm_interval: Duration,
    /// How long a path that was left must go without a fault before it is tried.
    pub hold_down: Duration,
    /// Each relapse doubles the hold-down, up to this. So long in use forgives one.
    pub longest_hold_down: Duration,
    /// How long a path that has recovered takes to regain its full weight.
    pub return_over: Duration,
    /// The least that a path carries, in packets a second.
    pub cover: u32,
    /// The same, just after it is left and while it is tried.
    pub trial_cover: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            loss_threshold: 0.005,
            delay_bound: Duration::from_millis(25),
            false_alarm_interval: 60 * MINUTE,
            hold_down: Duration::from_secs(10),
            longest_hold_down: 15 * MINUTE,
            return_over: Duration::from_secs(10),
            cover: 50,
            trial_cover: 500,
        }
    }
}

impl Settings {
    /// Errors name a setting as the configuration does.
    pub fn check(&self) -> Result<(), Invalid> {
        let ms = Duration::from_millis;
        within(self.loss_threshold, 0.0001..=0.2, "loss-threshold must be from 0.01% to 20%, as in 0.5%")?;
        within(self.delay_bound, ms(1)..=ms(500), "delay-bound must be from 1ms to 500ms")?;
        within(self.false_alarm_interval, MINUTE..=3653 * DAY, "false-alarm-interval must be from 1m to 10years")?;
        within(self.hold_down, ms(500)..=DAY, "hold-down must be from 500ms to 1day")?;
        within(self.longest_hold_down, self.hold_down..=DAY, "longest-hold-down must be from hold-down to 1day")?;
        within(self.return_over, ms(0)..=60 * MINUTE, "return-over must be at most 1h")?;
        within(self.cover, 20..=10_000, "cover must be from 20 to 10000 packets a second")?;
        within(self.trial_cover, self.cover..=10_000, "trial-cover must be from cover to 10000 packets a second")
    }
}

pub(crate) fn within<T: PartialOrd>(value: T, range: RangeInclusive<T>, rule: &'static str) -> Result<(), Invalid> {
    if range.contains(&value) { Ok(()) } else { Err(Invalid(rule)) }
}
