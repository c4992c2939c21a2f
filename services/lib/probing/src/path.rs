//! What belongs to a path, and so outlives its SAs.

use std::time::Duration;

use rand::{Rng, RngExt};

use crate::{Probe, Sample, cover::Debt};

const MAX_PROBES: usize = 512;

#[derive(Default)]
pub struct Path {
    /// The outbound SA.
    pub spi: Option<u32>,
    pub heard: Option<Duration>,
    pub cover: Debt,
    /// The counts, and the probes for the next sample.
    pub totals: Sample,
    probes_offered: usize,
}

impl Path {
    /// Every probe is as likely to be kept as any other, so no moment is a safe one to misbehave in.
    pub fn keep(&mut self, probe: Probe, rng: &mut impl Rng) {
        self.probes_offered += 1;
        let probes = &mut self.totals.probes;
        if probes.len() < MAX_PROBES {
            probes.push(probe);
        } else if let Some(place) = probes.get_mut(rng.random_range(..self.probes_offered)) {
            *place = probe;
        }
    }

    pub fn sample(&mut self, last_report: Option<Duration>, now: Duration) -> Sample {
        self.probes_offered = 0;
        let age = |then: Option<Duration>| then.map(|then| now.saturating_sub(then));
        Sample {
            at: now,
            has_sa: self.spi.is_some(),
            report_age: age(last_report),
            heard_age: age(self.heard),
            probes: std::mem::take(&mut self.totals.probes),
            ..self.totals
        }
    }
}
