//! A rate limit.

use std::time::Duration;

use parking_lot::Mutex;

/// A token bucket that starts full.
pub struct Bucket {
    per_second: f64,
    burst: f64,
    /// The tokens, and when they were counted.
    level: Mutex<(f64, Duration)>,
}

impl Bucket {
    pub fn new(per_second: f64, burst: f64) -> Self {
        Self { per_second, burst, level: Mutex::new((burst, Duration::ZERO)) }
    }

    pub fn take(&self, amount: usize, now: Duration) -> bool {
        let (tokens, counted) = &mut *self.level.lock();
        *tokens = self.burst.min(*tokens + now.saturating_sub(*counted).as_secs_f64() * self.per_second);
        *counted = now.max(*counted);
        let has_enough = *tokens >= amount as f64;
        if has_enough {
            *tokens -= amount as f64;
        }
        has_enough
    }
}
