//! The time that a polling thread spends on work.

use std::time::{Duration, Instant};

/// No burst takes so long, so the thread was set aside for another.
const INTERRUPTED: Duration = Duration::from_micros(200);

/// A thread's CPU time would not do, because it includes the polls that found nothing.
pub struct Busy {
    last: Instant,
    spent: Duration,
    polls: u32,
    interrupted: u32,
}

impl Busy {
    pub fn start() -> Self {
        Self { last: Instant::now(), spent: Duration::ZERO, polls: 0, interrupted: 0 }
    }

    /// Follows each poll.
    pub fn after(&mut self, worked: bool) {
        let now = Instant::now();
        let took = now - std::mem::replace(&mut self.last, now);
        if worked && took < INTERRUPTED {
            self.spent += took;
            self.polls += 1;
        } else {
            self.interrupted += u32::from(worked);
        }
    }

    /// An interrupted poll counts as the mean of the others.
    pub fn nanoseconds_each(&self, packets: usize) -> f64 {
        self.spent.as_nanos() as f64 / f64::from(self.polls) * f64::from(self.polls + self.interrupted) / packets as f64
    }
}
