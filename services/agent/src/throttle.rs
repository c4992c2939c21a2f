//! A limit on log lines that someone else can cause.

use std::time::{Duration, Instant};

const LINES_PER_WINDOW: u32 = 100;
const WINDOW: Duration = Duration::from_secs(60);

/// Lets one kind of line through, a hundred times a minute at most.
#[derive(Default)]
pub struct Throttle {
    window_end: Option<Instant>,
    lines: u32,
    suppressed: u64,
}

impl Throttle {
    /// If a line may be logged now, how many were suppressed since the last.
    pub fn admit(&mut self, now: Instant) -> Option<u64> {
        if self.window_end.is_none_or(|end| end <= now) {
            (self.window_end, self.lines) = (Some(now + WINDOW), 0);
        }
        if self.lines == LINES_PER_WINDOW {
            self.suppressed += 1;
            return None;
        }
        self.lines += 1;
        Some(std::mem::take(&mut self.suppressed))
    }
}

/// Logs a warning if the throttle admits it. Its fields are worked out only then.
macro_rules! warn_throttled {
    ($throttle:expr, $($line:tt)+) => {
        if let Some(suppressed) = $throttle.admit(std::time::Instant::now()) {
            tracing::warn!(suppressed = (suppressed > 0).then_some(suppressed), $($line)+);
        }
    };
}
pub(crate) use warn_throttled;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_and_then_counted() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        assert_eq!((0..250).filter_map(|_| throttle.admit(start)).count(), 100);
        assert_eq!(throttle.admit(start + WINDOW), Some(150));
        assert_eq!(throttle.admit(start + WINDOW), Some(0));
    }
}
