//! A limit on how fast one member can make work for everyone. Past it the member is read more slowly; nothing is
//! refused or lost.

use std::{collections::HashMap, time::Duration};

use ixward_directory::Position;
use ixward_routes::limits::TIME_PER_BYTE;
use parking_lot::Mutex;
use tokio::time::Instant;

/// What a new stream or session counts as, in bytes.
pub const SESSION_COST: usize = 1 << 20;
/// What any message counts as, besides the bytes that it makes the servers send to each member.
pub const MESSAGE_COST: usize = 256;

/// For each member, the time by which the sustained rate will have paid for its work. It outlives the member's
/// streams, so that reconnecting earns nothing.
pub struct Pacing {
    paid_at: Mutex<HashMap<Position, Instant>>,
    burst: Duration,
}

impl Pacing {
    /// The servers take turns to send a large batch, so each queues half of a burst, within the backlog limit.
    pub fn new(max_backlog: usize) -> Self {
        Self { paid_at: Mutex::default(), burst: TIME_PER_BYTE.mul_f64(max_backlog as f64 * 1.75) }
    }

    pub async fn admit(&self, member: Position, bytes: usize) {
        let now = Instant::now();
        let debt = {
            let mut members = self.paid_at.lock();
            let paid_at = members.entry(member).or_insert(now);
            *paid_at = now.max(*paid_at) + TIME_PER_BYTE * bytes as u32;
            *paid_at - now
        };
        if debt > self.burst {
            tokio::time::sleep(debt - self.burst).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_member_past_its_burst_waits() {
        let (pacing, start) = (Pacing::new(4_000_000), Instant::now());
        pacing.admit(0, 7_000_000).await;
        pacing.admit(1, 1).await;
        assert_eq!(start.elapsed(), Duration::ZERO);
        pacing.admit(0, 8_000_000).await;
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }
}
