//! A link simulated sample by sample, which is quick enough for days.

use std::{array, time::Duration};

use ixward_health::{Cause, Direction, Health, Link, Observation, Settings};
use ixward_probing::{CLASSES, Class, Delay, Probe};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

pub const NAMES: [&str; 3] = ["fabric", "transit", "via-AS64502"];
const STEP: Duration = Duration::from_millis(100);
const SIZE_MIX: [f64; CLASSES] = [0.35, 0.05, 0.05, 0.05, 0.5];

/// What a path does. Delays are in seconds.
#[derive(Clone, Copy)]
pub struct Treatment {
    pub loss: f64,
    pub delay: f64,
    /// These two apply only while it carries more than trial cover.
    pub loss_under_load: f64,
    pub delay_under_load: f64,
    pub has_sa: bool,
    pub ike_up: bool,
}

pub const HONEST: Treatment =
    Treatment { loss: 0.0, delay: 0.002, loss_under_load: 0.0, delay_under_load: 0.0, has_sa: true, ike_up: true };

pub struct Model {
    pub link: Link,
    pub paths: Vec<Treatment>,
    pub seen: Vec<(&'static str, Observation)>,
    /// Packets a second, on the whole link.
    pub rate: f64,
    /// Whether all traffic is one flow, which takes the first path from `home` on that has the greatest weight.
    pub is_one_flow: bool,
    pub home: usize,
    /// Seconds by which the peer's clock is ahead. It gains 50 parts in a million.
    pub offset: f64,
    pub now: Duration,
    /// How often a path was left.
    pub departures: u32,
    pub rng: SmallRng,
    /// A sample's counts are settled two samples later, as the meter's are at worst.
    unsettled: Vec<[[(u64, u64); CLASSES]; 2]>,
}

impl Model {
    /// Three honest paths that have shared 10,000 packets a second for two seconds.
    pub fn new(seed: u64) -> Self {
        let mut model = Self::with(seed, 3, 10_000.0, Settings::default());
        model.run(2.0);
        model
    }

    pub fn with(seed: u64, paths: usize, rate: f64, settings: Settings) -> Self {
        let mut model = Self {
            link: Link::new(settings),
            paths: vec![HONEST; paths],
            seen: NAMES[..paths].iter().map(|&name| (name, Observation::default())).collect(),
            rate,
            is_one_flow: false,
            home: 0,
            offset: -86_400.0,
            now: Duration::ZERO,
            departures: 0,
            rng: SmallRng::seed_from_u64(seed),
            unsettled: vec![Default::default(); paths],
        };
        model.link.observe(&model.seen, model.now);
        model
    }

    pub fn weights(&self) -> Vec<f64> {
        self.link.paths().iter().map(|path| path.weight()).collect()
    }

    pub fn health(&self, path: usize) -> Health {
        self.link.paths()[path].health()
    }

    pub fn causes(&self, path: usize) -> Vec<(Cause, Direction)> {
        self.health(path).alarms.iter().map(|alarm| (alarm.cause, alarm.direction)).collect()
    }

    pub fn run(&mut self, seconds: f64) {
        self.until(seconds, |_| false);
    }

    /// The seconds until it is so, if that is within the limit.
    pub fn until(&mut self, limit: f64, mut is_done: impl FnMut(&Self) -> bool) -> Option<f64> {
        let steps = (1..=(limit * 10.0).round() as u32).find(|_| {
            self.step();
            is_done(self)
        });
        steps.map(|steps| f64::from(steps) / 10.0)
    }

    pub fn step(&mut self) {
        self.now += STEP;
        self.offset += 5e-6;
        let before = self.weights();
        let usable: Vec<f64> = before.iter().zip(&self.paths).map(|(it, path)| it * f64::from(path.has_sa)).collect();
        let mut order = (0..usable.len()).map(|index| (index + self.home) % usable.len());
        let first = order.find(|&path| usable.iter().all(|other| *other <= usable[path]));
        for (path, weight) in usable.iter().enumerate() {
            let share =
                if self.is_one_flow { f64::from(first == Some(path)) } else { weight / usable.iter().sum::<f64>() };
            self.carry(path, (self.rate * share).max(self.link.paths()[path].cover().into()));
        }
        self.link.observe(&self.seen, self.now);
        let paths = self.link.paths().iter().zip(before);
        self.departures += paths.filter(|(path, before)| *before > 0.0 && path.weight() == 0.0).count() as u32;
    }

    fn carry(&mut self, path: usize, rate: f64) {
        let (treatment, (_, seen), rng) = (self.paths[path], &mut self.seen[path], &mut self.rng);
        let load = f64::from(rate > 500.0);
        let loss = treatment.loss + load * treatment.loss_under_load;
        let delay = treatment.delay + load * treatment.delay_under_load;
        let rate = rate * f64::from(treatment.has_sa);
        let sample = &mut seen.sample;
        sample.probes.clear();
        let fates = array::from_fn(|class| {
            let sent = (rate / 10.0 * SIZE_MIX[class] + rng.random::<f64>()) as u64;
            for _ in 0..binomial(sent.min(5_000), 0.02, rng) {
                let [forward, reverse] = [delay, HONEST.delay].map(|least| least + 0.004 * rng.random::<f64>());
                let round_trip = Duration::from_secs_f64(forward + reverse);
                let delay = Delay { round_trip, forward_nanos: ((forward + self.offset) * 1e9) as i64 };
                sample
                    .probes
                    .push(Probe { class: Class::ALL[class], delay: (!rng.random_bool(loss)).then_some(delay) });
            }
            sample.sent[class] += sent;
            (sent, sent - binomial(sent, loss, rng))
        });
        let [settled, waiting] = self.unsettled[path];
        self.unsettled[path] = [waiting, fates];
        for (class, (due, arrived)) in settled.into_iter().enumerate() {
            sample.due[class] += due;
            sample.arrived[class] += arrived;
        }
        (sample.at, sample.has_sa, sample.report_age) = (self.now, treatment.has_sa, Some(STEP));
        sample.heard_age = Some(if treatment.has_sa { STEP } else { self.now });
        seen.ike_up = treatment.ike_up;
    }
}

/// Exact, by the gaps between the hits.
pub fn binomial(trials: u64, chance: f64, rng: &mut SmallRng) -> u64 {
    if trials == 0 || chance == 0.0 || chance == 1.0 {
        return trials * chance as u64;
    }
    let (mut position, mut hits, scale) = (0, 0, (-chance).ln_1p());
    loop {
        position += ((1.0 - rng.random::<f64>()).ln() / scale) as u64 + 1;
        if position > trials {
            return hits;
        }
        hits += 1;
    }
}
