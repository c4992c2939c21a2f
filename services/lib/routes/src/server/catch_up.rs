//! Server A's schedule for sending the stored routes to members that join late.

use std::{
    collections::BTreeMap,
    ops::{Bound, Range},
};

use ixward_proto::routes::CatchUp;

use super::{Seat, budget::Budget, table::Table};

#[derive(Default)]
pub(super) struct CatchUps {
    /// The serial numbers that each member has yet to be sent. It gets later ones as they come.
    missing: BTreeMap<Seat, Range<u64>>,
    last_served: Seat,
}

impl CatchUps {
    pub fn start(&mut self, member: Seat, end: u64) {
        self.missing.insert(member, 0..end);
    }

    pub fn cancel(&mut self, member: Seat) {
        self.missing.remove(&member);
    }

    /// The next batch, and the members for which it is the last. Members take turns, each at the pace at which it
    /// reads, and those at the same point share a batch.
    pub fn next(&mut self, table: &Table, has_room: impl Fn(Seat) -> bool) -> Option<(CatchUp, Vec<Seat>)> {
        let in_turn = self
            .missing
            .range((Bound::Excluded(self.last_served), Bound::Unbounded))
            .chain(self.missing.range(..=self.last_served));
        let mut ready = in_turn.filter(|(member, _)| has_room(**member)).peekable();
        let (&first, &Range { start, .. }) = *ready.peek()?;
        let group: Vec<_> = ready.filter(|(_, missing)| missing.start == start).collect();
        let limit = group.iter().map(|(_, missing)| missing.end).min()?;
        let members: Vec<_> = group.into_iter().map(|(member, _)| *member).collect();

        let mut budget = Budget::new(members.len());
        let mut routes = table.out(start..limit);
        let end = routes.find(|(_, route)| !budget.spend(1, route.batch_bytes())).map_or(limit, |(serial, _)| serial);

        self.last_served = first;
        let mut finished = Vec::new();
        for member in &members {
            let missing = self.missing.get_mut(member)?;
            missing.start = end;
            if missing.is_empty() {
                self.missing.remove(member);
                finished.push(*member);
            }
        }
        let members = members.into_iter().map(Seat::number).collect();
        Some((CatchUp { members, start, end }, finished))
    }
}
