//! When a host announces its MAC.

use std::time::{Duration, Instant};

/// At once, twice more a second apart in case one is lost, and then once a minute.
#[derive(Default)]
pub struct Announcements {
    next: Option<Instant>,
    made: u64,
}

impl Announcements {
    /// Whether to announce now.
    pub fn is_due(&mut self, now: Instant) -> bool {
        if Some(now) < self.next {
            return false;
        }
        self.made += 1;
        self.next = Some(now + Duration::from_secs(if self.made < 3 { 1 } else { 60 }));
        true
    }
}
