//! A limit on how fast one member can make work for everyone. Past it the member is read more slowly; nothing is
//! refused or lost.

use std::{collections::HashMap, time::Duration};

use ixward_directory::Position;
use ixward_routes::limits::MAX_ROUTES;
use parking_lot::Mutex;
use tokio::time::Instant;

/// 20,000 announcements or withdrawals a second, sustained.
const PER_CHANGE: Duration = Duration::from_micros(50);
/// At full speed a member may replace its largest table once.
const BURST: Duration = PER_CHANGE.saturating_mul(2 * MAX_ROUTES as u32);
/// What a new stream or session counts as, in changes.
pub const SESSION_COST: usize = 10_000;

/// For each member, the time by which the sustained rate will have paid for its work. It outlives the member's
/// streams, so that reconnecting earns nothing.
#[derive(Default)]
pub struct Pacing(Mutex<HashMap<Position, Instant>>);

impl Pacing {
    pub async fn admit(&self, member: Position, changes: usize) {
        let now = Instant::now();
        let debt = {
            let mut members = self.0.lock();
            let paid_at = members.entry(member).or_insert(now);
            *paid_at = now.max(*paid_at) + PER_CHANGE * changes as u32;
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
        pacing.admit(0, 2 * MAX_ROUTES).await;
        pacing.admit(1, 1).await;
        assert_eq!(start.elapsed(), Duration::ZERO);
        pacing.admit(0, 40_000).await;
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }
}
