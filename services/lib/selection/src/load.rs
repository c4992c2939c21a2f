//! The ports' load, as server A keeps it: one of four classes for each port, and no figure.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use ixward_directory::Position;
use ixward_proto::routes::{IgnoredLoad, PortLoad};

use crate::Fault;

/// A port leaves a class only this far below the threshold at which it entered.
const HYSTERESIS: f64 = 0.05;
/// Ports near a threshold can pass traffic round for ever, each dipping below it in turn. So a port's hysteresis widens
/// each time that its class rises again this soon after falling, until all of them stay in one class.
const RELAPSE: Duration = Duration::from_secs(6 * 3600);
const MAX_HYSTERESIS: f64 = 0.15;
/// Offered traffic and jittery counters can pass 1. A figure past this is a percentage or a rate.
const MAX_UTILISATION: f64 = 2.0;

/// How full a port is, from 0 to 3. It has no `Debug`, which keeps it out of logs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(pub(crate) u8);

impl Class {
    pub(crate) const FULL: Self = Self(3);
    /// A port without a reading gains traffic only from ports that are known to be full.
    const UNKNOWN: Self = Self(2);
}

/// The utilisations at which classes 1, 2 and 3 begin.
#[derive(Clone, Copy)]
pub struct Thresholds([f64; 3]);

impl Default for Thresholds {
    fn default() -> Self {
        Self([0.6, 0.75, 0.9])
    }
}

impl TryFrom<[f64; 3]> for Thresholds {
    type Error = Fault;

    fn try_from(figures @ [low, middle, high]: [f64; 3]) -> Result<Self, Fault> {
        let rising = MAX_HYSTERESIS < low && low < middle && middle < high && high <= 1.0;
        rising.then_some(Self(figures)).ok_or(Fault::Range("thresholds must rise, from above 0.15 to at most 1"))
    }
}

impl Thresholds {
    fn class(self, utilisation: f64) -> Class {
        Class(self.0.iter().filter(|&&threshold| utilisation >= threshold).count() as u8)
    }
}

#[derive(Clone, Copy)]
struct Reading {
    class: Class,
    taken: Instant,
    hysteresis: f64,
    /// When the class fell, unless it has risen since.
    fell: Option<Instant>,
}

impl Reading {
    fn first(now: Instant) -> Self {
        Self { class: Class(0), taken: now, hysteresis: HYSTERESIS, fell: None }
    }

    fn next(mut self, utilisation: f64, thresholds: Thresholds, now: Instant) -> Self {
        let class = self.class.clamp(thresholds.class(utilisation), thresholds.class(utilisation + self.hysteresis));
        if class < self.class {
            self.fell = Some(now);
        } else if let Some(fell) = self.fell.take_if(|_| class > self.class) {
            let relapsed = now.duration_since(fell) < RELAPSE;
            self.hysteresis = if relapsed { (self.hysteresis + HYSTERESIS).min(MAX_HYSTERESIS) } else { HYSTERESIS };
        }
        Self { class, taken: now, ..self }
    }
}

/// Every port's latest class.
pub struct Loads {
    thresholds: Thresholds,
    max_age: Duration,
    readings: HashMap<Position, Reading>,
}

impl Loads {
    /// No port has a reading yet. One lapses after `max_age`.
    pub fn new(thresholds: Thresholds, max_age: Duration) -> Self {
        Self { thresholds, max_age, readings: HashMap::new() }
    }

    /// Takes a feed's report, and gives the entries that it left out. No reason quotes a figure.
    pub fn report(
        &mut self,
        entries: &[PortLoad],
        port_at: impl Fn(IpAddr) -> Option<Position>,
        now: Instant,
    ) -> Vec<IgnoredLoad> {
        let (mut highest, mut ignored) = (HashMap::new(), Vec::new());
        for (index, entry) in (0..).zip(entries) {
            match locate(entry, &port_at) {
                Ok(port) => {
                    let figure = highest.entry(port).or_insert(0.0);
                    *figure = entry.utilisation.max(*figure);
                }
                Err(reason) => ignored.push(IgnoredLoad { index, reason: reason.to_owned() }),
            }
        }
        for (port, utilisation) in highest {
            let before = self.fresh(port, now).unwrap_or(Reading::first(now));
            self.readings.insert(port, before.next(utilisation, self.thresholds, now));
        }
        ignored
    }

    /// The class at each of the first `width` positions.
    pub fn classes(&self, width: u32, now: Instant) -> Vec<Class> {
        (0..width).map(|port| self.fresh(port, now).map_or(Class::UNKNOWN, |reading| reading.class)).collect()
    }

    /// How many ports have a reading that has not lapsed.
    pub fn known(&self, now: Instant) -> usize {
        self.readings.keys().filter_map(|&port| self.fresh(port, now)).count()
    }

    fn fresh(&self, port: Position, now: Instant) -> Option<Reading> {
        self.readings.get(&port).copied().filter(|reading| now.duration_since(reading.taken) < self.max_age)
    }
}

fn locate(entry: &PortLoad, port_at: impl Fn(IpAddr) -> Option<Position>) -> Result<Position, &'static str> {
    let address = entry.address.trim().parse().map_err(|_| "the port is not named by an IP address")?;
    let port = port_at(address).ok_or("the directory lists no member at this address")?;
    let plausible = (0.0..=MAX_UTILISATION).contains(&entry.utilisation);
    plausible.then_some(port).ok_or("the utilisation is not a number from 0 to 2, where 1 is a full port")
}
