//! Two meters, joined by three paths that a test can make misbehave.

use std::{collections::BTreeMap, time::Duration};

use ixward_probing::{CLASSES, Class, Meter, Probe, Run, Sample};
use rand::{RngExt, SeedableRng, rngs::StdRng};

pub const PATHS: u32 = 3;
/// How far the second end's clock is ahead.
pub const OFFSET: Duration = Duration::from_secs(1000);

pub fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub struct Packet {
    pub from: usize,
    pub path: u32,
    pub run: Run,
    pub payload: Option<Vec<u8>>,
}

/// A packet's delay in milliseconds, or none to lose it.
pub type Fate = Box<dyn FnMut(&Packet, &mut StdRng) -> Option<u64>>;

pub struct Network {
    pub meters: [Meter; 2],
    pub fate: Fate,
    /// The first end's traffic, for each millisecond.
    pub rate: u32,
    pub classes: Vec<Class>,
    /// Of the first end's packets, by path.
    pub lost: [[u64; CLASSES]; PATHS as usize],
    pub probes: [Vec<Probe>; PATHS as usize],
    pub now: u64,
    rng: StdRng,
    /// By end and path: the SPI, and the next sequence number.
    sas: BTreeMap<(usize, u32), (u32, u64)>,
    flying: BTreeMap<u64, Vec<Packet>>,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut network = Self {
            meters: [Meter::new(0.02, rng.random()), Meter::new(0.02, rng.random())],
            fate: Box::new(|_, _| Some(5)),
            rate: 10,
            classes: Class::ALL.to_vec(),
            lost: Default::default(),
            probes: Default::default(),
            now: 0,
            rng,
            sas: BTreeMap::new(),
            flying: BTreeMap::new(),
        };
        network.rekey();
        network
    }

    pub fn clock(&self, end: usize) -> Duration {
        ms(self.now) + OFFSET * end as u32
    }

    pub fn rekey(&mut self) {
        for (from, path) in (0..2).flat_map(|from| (0..PATHS).map(move |path| (from, path))) {
            let (spi, here, there) = (self.rng.random(), self.clock(from), self.clock(1 - from));
            self.meters[from].add_path(path, here);
            self.meters[1 - from].start_receiving(path, spi);
            self.meters[from].start_sending(path, spi, here);
            if let Some((old, _)) = self.sas.insert((from, path), (spi, 1)) {
                self.meters[1 - from].stop_receiving(old, there);
            }
        }
    }

    fn send(&mut self, from: usize, path: u32, class: Class, payload: Option<Vec<u8>>) {
        let now = self.clock(from);
        let (spi, next) = self.sas.get_mut(&(from, path)).unwrap();
        let packet = Packet { from, path, run: Run { spi: *spi, first: *next, count: 1, class }, payload };
        *next += 1;
        self.meters[from].sent(path, packet.run, now);
        match (self.fate)(&packet, &mut self.rng) {
            Some(delay) => self.flying.entry(self.now + delay).or_default().push(packet),
            None if from == 0 => self.lost[path as usize][class.index()] += 1,
            None => {}
        }
    }

    /// Calls `watch` with the first end's samples.
    pub fn run(&mut self, milliseconds: u64, mut watch: impl FnMut(u32, &Sample)) {
        for _ in 0..milliseconds {
            self.now += 1;
            for Packet { from, run, payload, .. } in self.flying.remove(&self.now).unwrap_or_default() {
                let now = self.clock(1 - from);
                self.meters[1 - from].received(run, now);
                if let Some(mut payload) = payload {
                    assert!(payload.len() <= run.class.padded(1400));
                    payload.resize(run.class.padded(1400), 0);
                    self.meters[1 - from].message(&payload, now).unwrap();
                }
            }
            for _ in 0..self.rate {
                let (path, class) = (self.rng.random_range(..PATHS), self.rng.random_range(..self.classes.len()));
                self.send(0, path, self.classes[class], None);
            }
            let is_tick = self.now.is_multiple_of(10);
            for end in (0..2).filter(|_| is_tick) {
                let now = self.clock(end);
                for message in self.meters[end].poll(now) {
                    self.send(end, message.path, message.class, Some(message.payload));
                }
            }
            if self.now.is_multiple_of(100) {
                (0..PATHS).for_each(|path| watch(path, &self.sample(path)));
            }
        }
    }

    pub fn sample(&mut self, path: u32) -> Sample {
        let sample = self.meters[0].sample(path, ms(self.now)).unwrap();
        self.probes[path as usize].extend(&sample.probes);
        sample
    }
}

pub fn missing(sample: &Sample) -> [u64; CLASSES] {
    std::array::from_fn(|class| sample.due[class] - sample.arrived[class])
}
