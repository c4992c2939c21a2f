//! A limit on how fast one member can make work for everyone. Past it the member is read more slowly; nothing is
//! refused or lost.

use std::{collections::HashMap, time::Duration};

use ixward_directory::Position;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::outbox::MAX_BACKLOG_BYTES;

/// 4 MB a second, sustained: about 25,000 routes. A member that reads that fast is never cut off by one announcer.
const PER_BYTE: Duration = Duration::from_nanos(250);
/// The servers take turns to send a batch, so each queues half of a burst, which stays within the backlog limit.
const BURST_BYTES: usize = MAX_BACKLOG_BYTES / 4 * 7;
const BURST: Duration = PER_BYTE.saturating_mul(BURST_BYTES as u32);
/// What a new stream or session counts as, in bytes.
pub const SESSION_COST: usize = 1 << 20;
/// What any message counts as, besides the bytes that it makes the servers send to each member.
pub const MESSAGE_COST: usize = 256;

/// For each member, the time by which the sustained rate will have paid for its work. It outlives the member's
/// streams, so that reconnecting earns nothing.
#[derive(Default)]
pub struct Pacing(Mutex<HashMap<Position, Instant>>);

impl Pacing {
    pub async fn admit(&self, member: Position, bytes: usize) {
        let now = Instant::now();
        let debt = {
            let mut members = self.0.lock();
            let paid_at = members.entry(member).or_insert(now);
            *paid_at = now.max(*paid_at) + PER_BYTE * bytes as u32;
            *paid_at - now
        };
        if debt > BURST {
            tokio::time::sleep(debt - BURST).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_member_past_its_burst_waits() {
        let (pacing, start) = (Pacing::default(), Instant::now());
        pacing.admit(0, BURST_BYTES).await;
        pacing.admit(1, 1).await;
        assert_eq!(start.elapsed(), Duration::ZERO);
        pacing.admit(0, 8_000_000).await;
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }
}
