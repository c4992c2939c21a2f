//! What a polling thread does when there is no work.

use std::{hint, thread, time::Duration};

const SPINS: u32 = 2048;
/// At the line rate of 10 GbE, a receive queue of 4,096 frames takes 275 µs to fill. Both threads may nap in that time.
const NAP: Duration = Duration::from_micros(100);

/// Spins through a short pause in the traffic, and sleeps through a longer one.
#[derive(Default)]
pub struct Backoff {
    idle: u32,
}

impl Backoff {
    /// Follows each poll.
    #[inline]
    pub fn after(&mut self, worked: bool) {
        self.spin_or(worked, || thread::sleep(NAP));
    }

    /// In place of [`Self::after`], for a thread that may give up its core but must not sleep.
    #[inline]
    pub fn awake_after(&mut self, worked: bool) {
        self.spin_or(worked, thread::yield_now);
    }

    #[inline]
    fn spin_or(&mut self, worked: bool, rest: impl FnOnce()) {
        if worked {
            self.idle = 0;
        } else if self.idle < SPINS {
            self.idle += 1;
            hint::spin_loop();
        } else {
            rest();
        }
    }
}
