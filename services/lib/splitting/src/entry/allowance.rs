//! What the entry may send for one member, on all its threads together.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How far ahead of its rate a member may get.
const BURST: Duration = Duration::from_millis(10);

/// A token bucket whose clock counts the bytes that the rate has allowed since the start.
pub struct Allowance {
    megabits_per_second: u32,
    start: Instant,
    /// When the bytes so far will have been paid for.
    paid: AtomicU64,
}

impl Allowance {
    pub fn new(megabits_per_second: u32, start: Instant) -> Self {
        Self { megabits_per_second, start, paid: AtomicU64::new(0) }
    }

    /// Pays for as many packets of these costs as it can, from the first, and says how many. Threads that overdraw it
    /// together leave a debt.
    pub fn admit(&self, costs: impl Iterator<Item = usize>, now: Instant) -> usize {
        let clock = self.bytes_in(now.saturating_duration_since(self.start));
        let credit = (clock + self.bytes_in(BURST)).saturating_sub(self.paid.fetch_max(clock, Relaxed).max(clock));
        let (mut admitted, mut spent) = (0, 0);
        for cost in costs {
            if spent >= credit {
                break;
            }
            (admitted, spent) = (admitted + 1, spent + cost as u64);
        }
        self.paid.fetch_add(spent, Relaxed);
        admitted
    }

    fn bytes_in(&self, time: Duration) -> u64 {
        (time.as_micros() * u128::from(self.megabits_per_second) / 8) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_the_rate_and_a_pause_saves_only_a_burst() {
        let start = Instant::now();
        let allowance = Allowance::new(8, start);
        let flood = |millis| allowance.admit(std::iter::repeat_n(100, 1000), start + Duration::from_millis(millis));
        assert_eq!([0, 0].map(flood), [100, 0]);
        assert_eq!((1..=1000).map(flood).sum::<usize>(), 10_000);
        assert_eq!(flood(60_000), 100);
    }
}
