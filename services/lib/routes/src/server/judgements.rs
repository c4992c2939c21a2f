//! Server A's queue of changed verdicts, and of routes for which the prefix limit now has room.

use std::collections::BTreeMap;

use ixward_directory::Side;
use ixward_proto::routes::{Judgement, Step, step};
use ixward_vetting::Reason;

use super::{budget::Budget, table::Table};

/// For each serial number, the latest verdict of each server that has changed its mind.
#[derive(Default)]
pub(super) struct Judgements(BTreeMap<u64, [Option<Judgement>; 2]>);

impl Judgements {
    pub fn add(&mut self, side: Side, judgement: Judgement) {
        self.0.entry(judgement.serial).or_default()[side.index()] = Some(judgement);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds as many steps as one batch holds, supposing that each sends its route out.
    pub fn plan(&mut self, table: &Table, mut budget: Budget, steps: &mut Vec<Step>) {
        let mut fits = |serial| table.get(serial).is_none_or(|entry| budget.spend(1, entry.route.batch_bytes()));
        let mut push = |serial, kind| {
            steps.extend(table.get(serial).map(|entry| Step { member: entry.seat.number(), kind: Some(kind) }));
        };
        while let Some(next) = self.0.first_entry().filter(|next| fits(*next.key())) {
            let (serial, [a, b]) = next.remove_entry();
            let mut kinds = [a.map(step::Kind::JudgeA), b.map(step::Kind::JudgeB)];
            // A refusal goes first, or the other server's acceptance would let the route out.
            if b.is_some_and(|b| b.reason() != Reason::Unspecified) {
                kinds.reverse();
            }
            kinds.into_iter().flatten().for_each(|kind| push(serial, kind));
        }
        table
            .promotable()
            .take_while(|serial| fits(*serial))
            .for_each(|serial| push(serial, step::Kind::Promote(serial)));
    }
}
