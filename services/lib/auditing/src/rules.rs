//! Which rule sets an instance may rightly have, and until when.

use std::{collections::VecDeque, time::Duration};

use ixward_audit::Agreed;

/// How long a change may take to reach every instance, and then a neighbour's roster.
pub const GRACE: Duration = Duration::from_secs(5);
const REMEMBERED: usize = 256;

/// The rule sets of one prefix, oldest first, each with the time from which it is wrong.
#[derive(Clone, Default)]
pub struct RuleHistory(VecDeque<(Agreed, Duration)>);

impl RuleHistory {
    /// The victim is about to send these rules. If it never confirms them, the old ones still lapse.
    pub fn expect(&mut self, hash: [u8; 32], now: Duration) {
        let last = self.0.back().map(|(agreed, _)| *agreed);
        if last.is_none_or(|last| last.hash != hash) {
            self.push(Agreed { version: last.map_or(0, |last| last.version + 1), hash });
        }
        self.lapse_before(self.0.len() - 1, now + GRACE);
    }

    /// The victim's roster names these rules. It goes on naming them while the host holds newer ones back, so only
    /// [`Self::expect`] makes earlier rules right again.
    pub fn confirm(&mut self, hash: [u8; 32], now: Duration) {
        match self.0.iter().rposition(|(agreed, _)| agreed.hash == hash) {
            Some(place) => self.lapse_before(place, now),
            None => {
                self.expect(hash, now);
                self.confirm(hash, now);
            }
        }
    }

    /// A neighbour has the victim's roster. It may have missed some, so it counts by their serials.
    pub fn learn(&mut self, agreed: Agreed, now: Duration) {
        if self.0.back().is_none_or(|(last, _)| *last != agreed) {
            self.push(agreed);
            self.lapse_before(self.0.len() - 1, now);
        }
    }

    /// Those that were right at some time from `start` on.
    pub fn since(&self, start: Duration) -> impl Iterator<Item = Agreed> {
        self.0.iter().filter(move |(_, lapses)| *lapses > start).map(|(agreed, _)| *agreed)
    }

    fn push(&mut self, agreed: Agreed) {
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back((agreed, Duration::MAX));
    }

    fn lapse_before(&mut self, place: usize, time: Duration) {
        self.0.iter_mut().take(place).for_each(|(_, lapses)| *lapses = time.min(*lapses));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: u64) -> Duration {
        Duration::from_secs(second)
    }

    fn right(history: &RuleHistory, second: u64) -> Vec<(u64, u8)> {
        history.since(at(second)).map(|agreed| (agreed.version, agreed.hash[0])).collect()
    }

    #[test]
    fn old_rules_are_right_until_the_change_is_confirmed_or_overdue() {
        let mut history = RuleHistory::default();
        history.confirm([1; 32], at(0));
        history.expect([2; 32], at(10));
        assert_eq!((right(&history, 14), right(&history, 15)), (vec![(0, 1), (1, 2)], vec![(1, 2)]));
        history.confirm([2; 32], at(11));
        assert_eq!((right(&history, 10), right(&history, 11)), (vec![(0, 1), (1, 2)], vec![(1, 2)]));
        history.expect([1; 32], at(20));
        history.confirm([1; 32], at(21));
        assert_eq!(right(&history, 21), [(2, 1)]);
    }

    #[test]
    fn a_refused_change_leaves_the_old_rules_right() {
        let mut history = RuleHistory::default();
        history.confirm([1; 32], at(0));
        history.expect([2; 32], at(10));
        history.expect([1; 32], at(11));
        history.confirm([1; 32], at(11));
        assert_eq!(right(&history, 100), [(2, 1)]);
    }

    #[test]
    fn a_renewed_roster_does_not_revive_rules_whose_successors_are_held_back() {
        let mut history = RuleHistory::default();
        history.confirm([1; 32], at(0));
        history.expect([2; 32], at(10));
        history.confirm([1; 32], at(60));
        assert_eq!(right(&history, 15), [(1, 2)]);
    }

    #[test]
    fn a_neighbour_holds_the_instances_to_its_newest_roster() {
        let mut history = RuleHistory::default();
        (0..1000).for_each(|version| history.learn(Agreed { version, hash: [version as u8; 32] }, at(version)));
        assert_eq!(right(&history, 999), [(999, 231)]);
        assert_eq!(right(&history, 0).len(), REMEMBERED);
    }
}
