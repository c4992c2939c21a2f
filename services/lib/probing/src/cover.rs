//! Cover traffic, which lets an idle path be measured.

use std::time::Duration;

use rand::{Rng, RngExt, seq::IndexedRandom};

use crate::{CLASSES, Class};

const FIRST_RATE: u32 = 50;
/// The most cover that a path can be given, in packets a second.
pub const MAX_COVER: u32 = 10_000;
/// Traffic excuses a path from cover for at most this long, and a late tick is made up for by no more.
const MEMORY_SECONDS: f64 = 0.1;
const MIX_SECONDS: f64 = 5.0;
/// The share of cover that ignores the mix, so that every size is tried.
const ANY_SIZE: f64 = 0.25;

/// How many packets a path owes to its least rate.
pub struct Debt {
    rate: f64,
    packets: f64,
}

impl Default for Debt {
    fn default() -> Self {
        Self { rate: FIRST_RATE.into(), packets: 0.0 }
    }
}

impl Debt {
    pub fn set_rate(&mut self, packets_per_second: u32) {
        self.rate = packets_per_second.min(MAX_COVER).into();
    }

    pub fn pay(&mut self, packets: u32) {
        self.packets -= f64::from(packets);
    }

    /// How many packets to send now. It rounds at random, so that they have no rhythm.
    pub fn due(&mut self, elapsed: Duration, rng: &mut impl Rng) -> usize {
        let most = self.rate * MEMORY_SECONDS;
        self.packets = (self.packets + self.rate * elapsed.as_secs_f64()).clamp(-most, most);
        if self.packets > 0.0 { (self.packets + rng.random::<f64>()) as usize } else { 0 }
    }
}

/// The sizes of the link's recent traffic, without its measurement messages.
#[derive(Default)]
pub struct Mix([f64; CLASSES]);

impl Mix {
    pub fn count(&mut self, class: Class, packets: f64) {
        self.0[class.index()] += packets;
    }

    pub fn age(&mut self, elapsed: Duration) {
        let kept = (-elapsed.as_secs_f64() / MIX_SECONDS).exp();
        self.0 = self.0.map(|packets| packets.max(0.0) * kept);
    }

    pub fn draw(&self, rng: &mut impl Rng) -> Class {
        let any = Class::ALL[rng.random_range(..CLASSES)];
        if rng.random_bool(ANY_SIZE) {
            return any;
        }
        Class::ALL.choose_weighted(rng, |class| self.0[class.index()].max(0.0) as u64).map_or(any, |&class| class)
    }
}
