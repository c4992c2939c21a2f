//! When to follow advice to move. Time is counted in answers.
//!
//! A random wait spreads a crowd's moves, so the first to leave relieve the port before the rest follow. That cannot
//! stop traffic that overloads whichever port it is on. So each move lengthens the next wait, as in route flap damping
//! (RFC 2439), and only unbroken calm shortens it again.

use rand::{Rng, RngExt};

/// The answers in a row that must advise a first move. One alone may mean that a neighbour missed the epoch.
const SHORTEST_WAIT: u32 = 2;
const LONGEST_WAIT: u32 = 32;
/// What each remembered move multiplies the wait by.
const GROWTH: u32 = 4;
const MAX_PENALTY: u32 = 4;
/// The calm that it takes to forget one move. Much less, and members that pass traffic round among ports near a
/// threshold would each be forgiven before their next turn.
const CALM: u32 = 1024;

#[derive(Default)]
pub(super) struct HoldDown {
    /// The moves that are remembered.
    penalty: u32,
    /// While the advice is to move, how many more times it has to be given.
    wait: Option<u32>,
    calm: u32,
}

impl HoldDown {
    /// Takes the advice to stay.
    pub(super) fn stay(&mut self) {
        self.wait = None;
        self.calm += 1;
        if self.calm == CALM {
            self.penalty = self.penalty.saturating_sub(1);
            self.calm = 0;
        }
    }

    /// Takes the advice to move, and says whether to follow it.
    pub(super) fn may_move(&mut self, rng: &mut impl Rng) -> bool {
        let scale = self.scale();
        let wait = self.wait.unwrap_or_else(|| rng.random_range(SHORTEST_WAIT * scale..=LONGEST_WAIT * scale)) - 1;
        self.wait = (wait > 0).then_some(wait);
        self.calm = 0;
        if wait == 0 {
            self.penalty = (self.penalty + 1).min(MAX_PENALTY);
        }
        wait == 0
    }

    fn scale(&self) -> u32 {
        GROWTH.pow(self.penalty)
    }
}
