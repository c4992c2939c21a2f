//! The packets of one SA that were sent, until a report says what became of them.

use std::{collections::VecDeque, time::Duration};

use crate::{Run, class::Counts};

#[derive(Default)]
pub struct Ledger {
    /// By sequence number, each with when it was sent.
    runs: VecDeque<(Run, Duration)>,
    /// Packets that are too old to keep one by one, and the last time at which one was sent.
    old: Counts,
    old_until: Duration,
}

impl Ledger {
    pub fn record(&mut self, run: Run, now: Duration) {
        let later = self.runs.iter().rev().take_while(|(other, _)| other.first > run.first).count();
        self.runs.insert(self.runs.len() - later, (run, now));
    }

    /// Removes the packets that a report covers: those sent by `overdue`, and those up to `mark` that were sent by
    /// `recent`. A thread can be slow to send a number that it has taken, so a number alone proves nothing.
    pub fn settle(&mut self, mark: u64, recent: Duration, overdue: Option<Duration>) -> Counts {
        let is_overdue = |sent: Duration| overdue.is_some_and(|overdue| sent <= overdue);
        if !is_overdue(self.old_until) && self.old != Counts::default() {
            return Counts::default();
        }
        let mut due = std::mem::take(&mut self.old);
        while let Some((run, sent)) = self.runs.front_mut() {
            let count = match *sent {
                sent if is_overdue(sent) => run.count,
                sent if sent <= recent => run.count_up_to(mark),
                _ => 0,
            };
            due[run.class.index()] += u64::from(count);
            if count < run.count {
                (run.first, run.count) = (run.first + u64::from(count), run.count - count);
                break;
            }
            self.runs.pop_front();
        }
        due
    }

    /// Keeps only the number of the packets that were sent by `before`, which bounds memory while no report comes.
    pub fn condense(&mut self, before: Duration) {
        while let Some((run, sent)) = self.runs.pop_front_if(|(_, sent)| *sent <= before) {
            self.old[run.class.index()] += u64::from(run.count);
            self.old_until = self.old_until.max(sent);
        }
    }
}
