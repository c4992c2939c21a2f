//! Server A's queue of changed verdicts, and of routes that a prefix limit now lets out or takes back.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::{Duration, Instant},
};

use ixward_directory::Side;
use ixward_proto::routes::{Judgement, Step, step};
use ixward_vetting::Reason;

use super::{Seat, budget::Budget, table::Table};
use crate::limits::TIME_PER_BYTE;

/// How far a member's releases may run ahead of the sustained rate. It can store routes slowly and have them all
/// accepted at once, which would overrun the others' backlogs.
const BURST: Duration = Duration::from_secs(2);

/// The latest verdict of each server that has changed its mind about a route.
type Verdicts = [Option<Judgement>; 2];

fn refuses(verdict: &Option<Judgement>) -> bool {
    verdict.is_some_and(|judgement| judgement.reason() != Reason::Unspecified)
}

#[derive(Default)]
pub(super) struct Judgements {
    /// By serial number. These never wait for pacing.
    refusing: BTreeMap<u64, Verdicts>,
    accepting: BTreeMap<Seat, BTreeMap<u64, Verdicts>>,
    /// When the sustained rate will have paid for each member's releases.
    paid_at: HashMap<Seat, Instant>,
}

/// The steps of one plan.
struct Planned<'a> {
    table: &'a Table,
    budget: Budget,
    steps: &'a mut Vec<Step>,
}

impl Planned<'_> {
    /// Adds the steps for a route and gives its size, or `None` if the batch is full. A route that is gone needs none.
    fn add(&mut self, serial: u64, kinds: impl IntoIterator<Item = step::Kind>) -> Option<usize> {
        let Some(entry) = self.table.get(serial) else { return Some(0) };
        let bytes = entry.route.batch_bytes();
        self.budget.spend(1, bytes).then(|| {
            self.steps.extend(kinds.into_iter().map(|kind| Step { member: entry.seat.number(), kind: Some(kind) }));
            bytes
        })
    }

    fn judge(&mut self, serial: u64, [a, b]: Verdicts) -> Option<usize> {
        let mut kinds = [a.map(step::Kind::JudgeA), b.map(step::Kind::JudgeB)];
        // A refusal goes first, or the other server's acceptance would let the route out.
        if refuses(&b) {
            kinds.reverse();
        }
        self.add(serial, kinds.into_iter().flatten())
    }
}

impl Judgements {
    pub fn add(&mut self, member: Seat, side: Side, judgement: Judgement) {
        let accepting = self.accepting.entry(member).or_default();
        let earlier = self.refusing.remove(&judgement.serial).or_else(|| accepting.remove(&judgement.serial));
        let mut verdicts = earlier.unwrap_or_default();
        verdicts[side.index()] = Some(judgement);
        let queue = if verdicts.iter().any(refuses) { &mut self.refusing } else { accepting };
        queue.insert(judgement.serial, verdicts);
    }

    pub fn has_work(&self, table: &Table) -> bool {
        !self.refusing.is_empty() || !self.accepting.is_empty() || table.at_limit().any(|seat| table.is_due(seat))
    }

    /// Adds as many steps as one batch holds, supposing that each sends its route out.
    pub fn plan(&mut self, table: &Table, budget: Budget, steps: &mut Vec<Step>, now: Instant) {
        self.fill(&mut Planned { table, budget, steps }, now);
        self.accepting.retain(|_, queue| !queue.is_empty());
    }

    fn fill(&mut self, planned: &mut Planned, now: Instant) -> Option<()> {
        let table = planned.table;
        while let Some(next) = self.refusing.first_entry() {
            planned.judge(*next.key(), *next.get())?;
            next.remove();
        }
        for serial in table.at_limit().flat_map(|member| table.excess(member)) {
            planned.add(serial, [step::Kind::Demote(serial)])?;
        }
        for member in self.accepting.keys().copied().chain(table.at_limit()).collect::<BTreeSet<_>>() {
            let paid_at = self.paid_at.entry(member).or_insert(now);
            *paid_at = now.max(*paid_at);
            let mut promotable = table.promotable(member);
            while *paid_at < now + BURST {
                let bytes = match self.accepting.get_mut(&member).and_then(BTreeMap::first_entry) {
                    Some(next) => planned.judge(*next.key(), *next.get()).inspect(|_| _ = next.remove())?,
                    None => match promotable.next() {
                        Some(serial) => planned.add(serial, [step::Kind::Promote(serial)])?,
                        None => break,
                    },
                };
                *paid_at += TIME_PER_BYTE * bytes as u32;
            }
        }
        Some(())
    }
}
