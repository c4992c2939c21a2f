//! An agent's choice for each set of tied neighbours.

use std::{
    collections::HashMap,
    ops::Range,
    time::{Duration, Instant},
};

use ixward_directory::Position;
use rand::{Rng, RngExt};

use super::hold_down::HoldDown;
use crate::ballot::Ranking;

/// The epochs that a choice outlives its last answer. It is random, so that members do not all return at once.
const LIFETIME: Range<f64> = 10.0..20.0;

struct Choice {
    neighbour: Position,
    hold_down: HoldDown,
    lapses: Instant,
}

#[derive(Default)]
pub(crate) struct Chooser(HashMap<Vec<Position>, Choice>);

impl Chooser {
    pub(crate) fn choices(&self) -> HashMap<Vec<Position>, Position> {
        self.0.iter().map(|(tied, choice)| (tied.clone(), choice.neighbour)).collect()
    }

    /// A surveyed ranking, with any choice that has been made since.
    pub(crate) fn update(&self, Ranking { tied, current }: &Ranking) -> Ranking {
        Ranking { tied: tied.clone(), current: self.0.get(tied).map_or(*current, |choice| choice.neighbour) }
    }

    /// Takes the servers' answer to a ranking, in an epoch of this length.
    pub(crate) fn advise(
        &mut self,
        ranking: Ranking,
        winner: Position,
        length: Duration,
        now: Instant,
        rng: &mut impl Rng,
    ) {
        // Another port wins only if none of the tied ones took part, which says nothing about them.
        if !ranking.tied.contains(&winner) {
            return;
        }
        let choice = self.renew(ranking, length, now, rng);
        if winner == choice.neighbour {
            choice.hold_down.stay();
        } else if choice.hold_down.may_move(rng) {
            choice.neighbour = winner;
        }
    }

    /// Takes over the choice of the port's other agent.
    pub(super) fn adopt(&mut self, ranking: Ranking, length: Duration, now: Instant, rng: &mut impl Rng) {
        let current = ranking.current;
        self.renew(ranking, length, now, rng).neighbour = current;
    }

    pub(super) fn expire(&mut self, now: Instant) {
        self.0.retain(|_, choice| choice.lapses > now);
    }

    pub(super) fn next_lapse(&self) -> Option<Instant> {
        self.0.values().map(|choice| choice.lapses).min()
    }

    fn renew(&mut self, ranking: Ranking, length: Duration, now: Instant, rng: &mut impl Rng) -> &mut Choice {
        let lapses = now + length.mul_f64(rng.random_range(LIFETIME));
        let new = Choice { neighbour: ranking.current, hold_down: HoldDown::default(), lapses };
        self.0.entry(ranking.tied).and_modify(|choice| choice.lapses = lapses).or_insert(new)
    }
}
