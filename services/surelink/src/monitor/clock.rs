//! A monotonic clock whose times can be told as Unix time.

use std::time::{Duration, Instant, SystemTime};

/// Its first reading, which leaves room for the alarms of earlier monitors.
const HEAD_START: Duration = Duration::from_secs(1 << 30);
/// Smaller corrections are ignored, so that an alarm's time does not waver.
const STEP_MS: u64 = 1000;

pub struct Clock {
    start: Instant,
    /// Unix time less its own.
    offset_ms: i64,
}

impl Clock {
    pub fn new() -> Self {
        let mut clock = Self { start: Instant::now(), offset_ms: i64::MIN };
        clock.adjust();
        clock
    }

    pub fn now(&self) -> Duration {
        HEAD_START + self.start.elapsed()
    }

    /// Follows the system's clock if that has been set.
    pub fn adjust(&mut self) {
        let unix = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let offset_ms = unix.as_millis() as i64 - self.now().as_millis() as i64;
        if offset_ms.abs_diff(self.offset_ms) > STEP_MS {
            self.offset_ms = offset_ms;
        }
    }

    pub fn unix_ms(&self, time: Duration) -> u64 {
        (time.as_millis() as u64).saturating_add_signed(self.offset_ms)
    }

    pub fn time_of(&self, unix_ms: u64) -> Duration {
        Duration::from_millis(unix_ms.saturating_add_signed(-self.offset_ms))
    }
}
