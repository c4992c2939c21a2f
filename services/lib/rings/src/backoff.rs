//! What a polling thread does when there is no work.

use std::{hint, thread, time::Duration};

const SPINS: u32 = 2048;
/// At the line rate of 10 GbE, a receive queue of 4,096 frames takes 275 µs to fill.
const NAP: Duration = Duration::from_micros(150);

/// Spins through a short pause in the traffic, and sleeps through a longer one.
#[derive(Default)]
pub struct Backoff {
    idle: u32,
}

impl Backoff {
    /// Follows each poll.
    #[inline]
    pub fn after(&mut self, worked: bool) {
        if worked {
            self.idle = 0;
        } else if self.idle < SPINS {
            self.idle += 1;
            hint::spin_loop();
        } else {
            thread::sleep(NAP);
        }
    }
}
