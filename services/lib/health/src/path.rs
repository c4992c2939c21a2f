//! One path, as the monitor sees it.

use std::{array, time::Duration};

use crate::{
    Figures, Health, Point, Settings, Verdict,
    evidence::Evidence,
    recent::WINDOW,
    standing::{Phase, Standing},
    strain::Strain,
    tally::{Tally, Z},
    timing::Trip,
};

/// Its state belongs to its name, and so outlasts its SAs and the tunnel.
pub struct Path {
    pub(crate) name: String,
    pub(crate) evidence: Evidence,
    pub(crate) standing: Standing,
    pub(crate) strain: Option<Strain>,
    /// The link's.
    pub(crate) quickest: Option<Trip>,
    pub(crate) seen: Duration,
    pub(crate) settings: Settings,
}

impl Path {
    pub(crate) fn new(name: &str, settings: Settings, health: &Health, now: Duration) -> Self {
        let mut evidence = Evidence::new(&settings);
        health.alarms.iter().for_each(|alarm| evidence.restore(alarm, now));
        let standing = Standing::restored(health, &settings, now);
        Self { name: name.into(), evidence, standing, strain: None, quickest: None, seen: now, settings }
    }

    /// As it was observed.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// From 0 to 1. It does not depend on how many other paths there are.
    pub fn weight(&self) -> f64 {
        self.standing.weight(&self.settings)
    }

    /// The least that it should carry, in packets a second.
    pub fn cover(&self) -> u32 {
        self.standing.cover(&self.settings)
    }

    /// Its verdict and alarms.
    pub fn health(&self) -> Health {
        let (held, strikes) = (self.standing.held(), self.standing.strikes);
        Health { verdict: self.verdict(), alarms: self.evidence.alarms(), weight: self.weight(), held, strikes }
    }

    fn verdict(&self) -> Verdict {
        match self.standing.phase {
            Phase::Left { .. } => Verdict::Bad,
            _ if self.evidence.is_alarmed() && self.evidence.has_sa() => Verdict::Tolerated,
            _ if self.evidence.is_alarmed() => Verdict::Bad,
            Phase::Returning => Verdict::Recovering,
            Phase::InUse if self.evidence.is_reported() && self.is_proved() => Verdict::Healthy,
            Phase::InUse => Verdict::Unknown,
        }
    }

    /// Whether it carried more than cover, and enough for its loss to be bounded below the threshold.
    fn is_proved(&self) -> bool {
        let packets = self.evidence.loss.recent.last(WINDOW).all().trials;
        let cover = f64::from(self.settings.cover) * WINDOW.as_secs_f64();
        packets >= (Z * Z / self.settings.loss_threshold).max(2.0 * cover)
    }

    /// The alarms, or why it is unknown or still avoided. Empty if there is nothing to say.
    pub fn reason(&self) -> String {
        let state = match self.verdict() {
            Verdict::Bad if !self.evidence.is_alarmed() => Some("it is held down after an alarm"),
            Verdict::Tolerated => Some("it stays in use, since no other path is clearly better"),
            Verdict::Unknown if !self.evidence.has_sa() => Some("it has no keys"),
            Verdict::Unknown if !self.evidence.is_reported() => Some("no report comes from the peer"),
            Verdict::Unknown => Some("it carries too little traffic to judge"),
            _ => None,
        };
        let alarms = self.evidence.alarms().into_iter().map(|alarm| alarm.to_string());
        alarms.chain(state.map(String::from)).collect::<Vec<_>>().join("; ")
    }

    /// Its loss and delay.
    pub fn figures(&self) -> Figures {
        self.figures_since(self.seen.saturating_sub(WINDOW))
    }

    fn figures_since(&self, start: Duration) -> Figures {
        let Evidence { loss, reverse_loss, timings, .. } = &self.evidence;
        let measured = |tally: Tally| (tally.trials > 0.0).then(|| tally.estimate());
        let lost = loss.recent.since(start);
        let extra = |class| self.quickest.and_then(|best| timings.median(class, start, |it| it.forward - best.forward));
        Figures {
            loss: measured(lost.all()),
            reverse_loss: measured(reverse_loss.recent.since(start).all()),
            round_trip: timings.median(None, start, |trip| trip.forward + trip.reverse),
            extra_delay: extra(None),
            reverse_extra_delay: self
                .quickest
                .and_then(|best| timings.median(None, start, |it| it.reverse - best.reverse)),
            size_loss: lost.0.map(measured),
            size_extra_delay: array::from_fn(|class| extra(Some(class))),
        }
    }

    /// What happened after `start`, which is at most ten seconds ago.
    pub fn point(&self, start: Duration) -> Point {
        let [(packets, lost), (reverse_packets, reverse_lost)] = [&self.evidence.loss, &self.evidence.reverse_loss]
            .map(|watch| {
                let tally = watch.recent.since(start).all();
                (tally.trials as u64, tally.faults as u64)
            });
        let figures = self.figures_since(start);
        let [round_trip, extra_delay] = [figures.round_trip, figures.extra_delay].map(|it| it.map(|it| it.value));
        Point { packets, lost, reverse_packets, reverse_lost, round_trip, extra_delay }
    }
}
