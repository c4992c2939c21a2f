//! What an agent's table has to ask and to say.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use ixward_directory::Position;

use crate::{
    MAX_RANKINGS,
    ballot::{Ballot, Ranking},
};

/// A pass over an agent's routes.
#[derive(Default)]
pub struct Survey {
    exports: BTreeSet<Position>,
    /// For each set of tied neighbours, its prefixes and the neighbour that carries the first.
    ties: HashMap<Vec<Position>, (usize, Position)>,
}

impl Survey {
    /// Counts the recipients of an own route.
    pub fn add_exports(&mut self, recipients: impl IntoIterator<Item = Position>) {
        self.exports.extend(recipients);
    }

    /// Counts a prefix for which the neighbours in `tied`, in rising order, tie. `best` names the one that carries it.
    pub fn add_tie(&mut self, tied: Vec<Position>, best: impl FnOnce() -> Position) {
        self.ties.entry(tied).or_insert_with(|| (0, best())).0 += 1;
    }

    /// The sets with the most prefixes come first.
    pub(super) fn into_ballot(self) -> Ballot {
        let mut ties: Vec<_> =
            self.ties.into_iter().map(|(tied, (prefixes, best))| (Reverse(prefixes), tied, best)).collect();
        ties.sort_unstable();
        let rankings = ties.into_iter().take(MAX_RANKINGS as usize);
        Ballot {
            exports: self.exports.into_iter().collect(),
            rankings: rankings.map(|(_, tied, current)| Ranking { tied, current }).collect(),
        }
    }
}
