//! A link simulated packet by packet, with a real meter and a judge at each end.

use std::{collections::BTreeMap, time::Duration};

use ixward_health::{Cause, Direction, Link, Observation, Settings};
use ixward_probing::{Class, Meter, Run};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use crate::model::NAMES;

pub struct Packet {
    pub from: usize,
    pub path: usize,
    pub run: Run,
    pub message: Option<Vec<u8>>,
}

/// A packet's delay in milliseconds on the first path, or none to lose it. The other paths take 3.
pub type Fate = fn(&Packet, &mut SmallRng) -> Option<u64>;

pub struct Ends {
    pub links: [Link; 2],
    pub fate: Fate,
    meters: [Meter; 2],
    /// By end and path: the SPI, and the last sequence number.
    sas: [[(u32, u64); 3]; 2],
    flying: BTreeMap<u64, Vec<Packet>>,
    ms: u64,
    rng: SmallRng,
}

impl Ends {
    /// Each has sent 10,000 packets a second for two seconds, of the smallest and the largest size.
    pub fn new(seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut ends = Self {
            links: [(); 2].map(|()| Link::new(Settings::default())),
            fate: |_, _| Some(3),
            meters: [(); 2].map(|()| Meter::new(0.02, rng.random())),
            sas: Default::default(),
            flying: BTreeMap::new(),
            ms: 0,
            rng,
        };
        ends.rekey();
        ends.judge();
        ends.run(2.0);
        ends
    }

    fn clock(&self, end: usize) -> Duration {
        Duration::from_millis(self.ms + 777_000 * end as u64)
    }

    /// The old SAs take packets for a while longer, as IKE has it.
    pub fn rekey(&mut self) {
        for (end, path) in (0..2).flat_map(|end| (0..3).map(move |path| (end, path))) {
            let (spi, here, there) = (self.rng.random(), self.clock(end), self.clock(1 - end));
            self.meters[end].add_path(path, here);
            self.meters[1 - end].start_receiving(path, spi);
            self.meters[end].start_sending(path, spi, here);
            let (old, _) = std::mem::replace(&mut self.sas[end][path as usize], (spi, 0));
            self.meters[1 - end].stop_receiving(old, there);
        }
    }

    pub fn weights(&self, end: usize) -> Vec<f64> {
        self.links[end].paths().iter().map(|path| path.weight()).collect()
    }

    /// The first path's. No other may have any.
    pub fn causes(&self, end: usize) -> Vec<(Cause, Direction)> {
        let [first, others @ ..] = self.links[end].paths() else { panic!("no path") };
        others.iter().for_each(|path| assert_eq!(path.health().alarms, []));
        first.health().alarms.iter().map(|alarm| (alarm.cause, alarm.direction)).collect()
    }

    pub fn run(&mut self, seconds: f64) {
        self.until(seconds, |_| false);
    }

    pub fn until(&mut self, limit: f64, mut is_done: impl FnMut(&Self) -> bool) -> Option<f64> {
        let samples = (1..=(limit * 10.0) as u32).find(|_| {
            (0..100).for_each(|_| self.millisecond());
            self.judge();
            is_done(self)
        });
        samples.map(|samples| f64::from(samples) / 10.0)
    }

    fn judge(&mut self) {
        for end in 0..2 {
            let (now, meter) = (self.clock(end), &mut self.meters[end]);
            let mut observe =
                |path| Observation { sample: meter.sample(path, now).unwrap(), ike_up: true, ..Default::default() };
            let seen = [0, 1, 2].map(|path| (NAMES[path as usize], observe(path)));
            self.links[end].observe(&seen, now);
            (0..).zip(self.links[end].paths()).for_each(|(id, path)| meter.set_cover(id, path.cover()));
        }
    }

    fn millisecond(&mut self) {
        self.ms += 1;
        for Packet { from, run, message, .. } in self.flying.remove(&self.ms).unwrap_or_default() {
            let (now, meter) = (self.clock(1 - from), &mut self.meters[1 - from]);
            meter.received(run, now);
            if let Some(mut message) = message {
                message.resize(run.class.padded(1400), 0);
                meter.message(&message, now).unwrap();
            }
        }
        for end in 0..2 {
            let weights = self.weights(end);
            for _ in 0..10 {
                let path = *[0, 1, 2].choose_weighted(&mut self.rng, |&path| weights[path]).unwrap();
                let class = Class::of(if self.rng.random() { 60 } else { 1400 });
                self.send(end, path, class, None);
            }
            if self.ms % 10 == 3 {
                let now = self.clock(end);
                for message in self.meters[end].poll(now) {
                    self.send(end, message.path as usize, message.class, Some(message.payload));
                }
            }
        }
    }

    fn send(&mut self, from: usize, path: usize, class: Class, message: Option<Vec<u8>>) {
        let now = self.clock(from);
        let (spi, sequence) = &mut self.sas[from][path];
        *sequence += 1;
        let packet = Packet { from, path, run: Run { spi: *spi, first: *sequence, count: 1, class }, message };
        self.meters[from].sent(path as u32, packet.run, now);
        if let Some(delay) = if packet.path == 0 { (self.fate)(&packet, &mut self.rng) } else { Some(3) } {
            self.flying.entry(self.ms + delay).or_default().push(packet);
        }
    }
}
