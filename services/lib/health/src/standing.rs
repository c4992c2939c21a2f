//! Whether a path is in use: hold-down, back-off and gradual return.

use std::time::Duration;

use crate::{Health, Settings, Verdict};

/// A path that is left keeps its trial cover for so long, which shows what its fault is, and whether load caused it.
pub const DIAGNOSIS: Duration = Duration::from_secs(5);
const STEPS: f64 = 10.0;
const MOST_STRIKES: u32 = 20;

#[derive(Clone, Copy, Default)]
pub enum Phase {
    #[default]
    InUse,
    Left {
        until: Duration,
    },
    Returning,
}

#[derive(Default)]
pub struct Standing {
    pub phase: Phase,
    /// When the phase began, or a strike was last forgiven.
    pub since: Duration,
    pub strikes: u32,
    now: Duration,
}

impl Standing {
    pub fn restored(health: &Health, settings: &Settings, now: Duration) -> Self {
        let phase = match health.verdict {
            Verdict::Bad if health.weight == 0.0 => {
                Phase::Left { until: now + health.held.min(settings.longest_hold_down) }
            }
            Verdict::Recovering => Phase::Returning,
            _ => Phase::InUse,
        };
        Self { phase, since: now, strikes: health.strikes.min(MOST_STRIKES), now }
    }

    pub fn is_left(&self) -> bool {
        matches!(self.phase, Phase::Left { .. })
    }

    pub fn leave(&mut self, settings: &Settings) {
        self.strikes += u32::from(self.strikes == 0 || self.hold_down(settings) < settings.longest_hold_down);
        self.enter(Phase::Left { until: self.now + self.hold_down(settings) });
    }

    pub fn enter(&mut self, phase: Phase) {
        (self.phase, self.since) = (phase, self.now);
    }

    pub fn hold_down(&self, settings: &Settings) -> Duration {
        (settings.hold_down * (1 << self.strikes.saturating_sub(1))).min(settings.longest_hold_down)
    }

    /// `confirmed` is when a fault that it still has was last shown.
    pub fn advance(&mut self, confirmed: Option<Duration>, is_measured: bool, settings: &Settings, now: Duration) {
        self.now = now;
        match (self.phase, confirmed) {
            (Phase::Left { until }, Some(confirmed)) if confirmed > self.since => {
                self.phase = Phase::Left { until: until.max(confirmed + self.hold_down(settings)) };
            }
            (Phase::Left { until }, None) if now >= until && is_measured => self.enter(Phase::Returning),
            (Phase::Returning, _) if now >= self.since + settings.return_over => self.enter(Phase::InUse),
            (Phase::InUse, None) if now >= self.since + settings.longest_hold_down => {
                (self.strikes, self.since) = (self.strikes.saturating_sub(1), now);
            }
            _ => {}
        }
    }

    pub fn weight(&self, settings: &Settings) -> f64 {
        match self.phase {
            Phase::InUse => 1.0,
            Phase::Left { .. } => 0.0,
            Phase::Returning => {
                let progress = self.age().div_duration_f64(settings.return_over).min(1.0);
                (progress * (STEPS - 1.0) + 1.0).floor() / STEPS
            }
        }
    }

    pub fn age(&self) -> Duration {
        self.now.saturating_sub(self.since)
    }

    pub fn held(&self) -> Duration {
        if let Phase::Left { until } = self.phase { until.saturating_sub(self.now) } else { Duration::ZERO }
    }

    pub fn cover(&self, settings: &Settings) -> u32 {
        let is_tried = self.is_left() && (self.age() < DIAGNOSIS || self.held().is_zero());
        if is_tried { settings.trial_cover } else { settings.cover }
    }
}
