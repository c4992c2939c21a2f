//! The size of a batch or of a note between the servers, and when the next batch may go.

use std::time::Duration;

/// How much more a batch may take. Large batches save messages; small ones keep latency and buffers low.
pub(super) struct Budget {
    routes: usize,
    bytes: usize,
}

impl Budget {
    const OUTPUTS: usize = 1 << 20;
    const BYTES: usize = 256 << 10;

    pub fn new(recipients: usize) -> Self {
        Self { routes: (Self::OUTPUTS / recipients.max(1)).max(1), bytes: Self::BYTES }
    }

    /// Allows anything while some budget is left, so that even the largest update fits a batch.
    pub fn spend(&mut self, routes: usize, bytes: usize) -> bool {
        let allowed = self.is_left();
        self.routes = self.routes.saturating_sub(routes);
        self.bytes = self.bytes.saturating_sub(bytes);
        allowed
    }

    fn is_left(&self) -> bool {
        self.routes > 0 && self.bytes > 0
    }
}

/// How long changes gather after a batch of so many routes and withdrawals.
///
/// A message to a member costs as much as a hundred routes in it, so a server that sent whatever it had would spend a
/// burst of changes on messages. The pause grows with the batch: a lone change delays the next by 2 ms for 750 members,
/// and a burst soon fills its batches. A full batch has no pause, so throughput does not suffer.
pub(super) fn pause(recipients: usize, routes: usize, withdrawn: usize, bytes: usize) -> Duration {
    const FOR_EACH_OUTPUT: Duration = Duration::from_micros(3);
    const MOST_CHANGES: usize = 100;
    const LONGEST: Duration = Duration::from_millis(250);
    let mut budget = Budget::new(recipients);
    budget.spend(routes, bytes);
    let changes = if budget.is_left() { routes.max(withdrawn).min(MOST_CHANGES) } else { 0 };
    LONGEST.min(FOR_EACH_OUTPUT * (recipients * changes) as u32)
}

/// Whether changes go out although some of the recipients have a backlog.
///
/// Slow members do not delay the others. But each backlog holds shares of its own, so at a large exchange one fast
/// member must not set the pace for most.
pub(super) fn may_run_ahead(recipients: usize, behind: usize) -> bool {
    const FEW: usize = 32;
    behind < recipients && behind <= FEW.max(recipients / 2)
}

/// The size below which a batch costs less than a message, so that one server carries both halves to each member.
///
/// Server A then sees only half of the backlogs. Carrying stops when twice that many would hold changes up.
pub(super) fn carried_bytes(recipients: usize, behind: usize) -> u32 {
    if may_run_ahead(recipients, 2 * behind) { 4 << 10 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_wait_only_for_everyone_or_for_most_of_a_large_exchange() {
        assert_eq!([0, 2, 3].map(|behind| may_run_ahead(3, behind)), [true, true, false]);
        assert_eq!([375, 376].map(|behind| may_run_ahead(750, behind)), [true, false]);
    }

    #[test]
    fn carrying_stops_before_it_hides_that_most_members_are_behind() {
        assert_eq!([0, 187, 188].map(|behind| carried_bytes(750, behind) > 0), [true, true, false]);
    }

    #[test]
    fn only_a_burst_that_leaves_batches_part_empty_waits_long() {
        let after = |recipients, routes| pause(recipients, routes, 0, routes * 160).as_millis();
        assert_eq!([0, 1, 30, 1000, 1400].map(|routes| after(750, routes)), [0, 2, 67, 225, 0]);
        assert_eq!([3, 2400].map(|recipients| after(recipients, 200)), [0, 250]);
    }
}
