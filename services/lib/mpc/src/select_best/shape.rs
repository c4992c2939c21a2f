//! The public side of SELECT-BEST: its limits, its steps, and the wires of each gate.

use crate::{BITS, Error};

/// The most candidates in a query.
pub const MAX_CANDIDATES: usize = 8192;
/// The most bits in a preference.
pub const MAX_PREFERENCE_BITS: usize = u16::BITS as usize;

/// All that is public about a batch of queries.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The number of queries, which are independent of each other.
    pub queries: usize,
    /// The candidates in each query, from 1 to [`MAX_CANDIDATES`].
    pub candidates: usize,
    /// The bits in a preference, from 1 to [`MAX_PREFERENCE_BITS`].
    pub preference_bits: usize,
}

/// A layer of gates that do not depend on each other. Matches at `level` are between places `2^level` apart.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Multiplies each preference by its export bit.
    Mask,
    /// Takes one more bit into "the later score is higher". That is kept in bit `level` of the index, where it belongs.
    Compare { level: usize, bit: usize },
    /// Moves the winner's score, and the bits of its index below `level`, to the earlier place.
    Select { level: usize },
}

impl Shape {
    pub(super) fn check(self) -> Result<(), Error> {
        check_range("candidates", self.candidates, MAX_CANDIDATES)?;
        check_range("bits in a preference", self.preference_bits, MAX_PREFERENCE_BITS)
    }

    /// The groups of 128 lanes.
    fn groups(self) -> usize {
        self.queries.div_ceil(BITS)
    }

    pub(super) fn score_bits(self) -> usize {
        self.preference_bits + 1
    }

    pub(super) fn levels(self) -> usize {
        self.candidates.next_power_of_two().ilog2() as usize
    }

    pub(super) fn entry_planes(self) -> usize {
        self.score_bits() + self.levels()
    }

    pub(super) fn gates(self, step: Step) -> usize {
        self.groups()
            * match step {
                Step::Mask => self.candidates,
                Step::Compare { level, .. } | Step::Select { level } => self.candidates.div_ceil(1 << level) / 2,
            }
    }

    /// The bits in the string of each gate.
    pub(super) fn width(self, step: Step) -> usize {
        match step {
            Step::Mask => self.preference_bits,
            Step::Compare { .. } => 1,
            Step::Select { level } => self.score_bits() + level,
        }
    }

    /// Where the gate's earlier and later entries begin. A mask has only one.
    pub(super) fn entries(self, step: Step, gate: usize) -> [usize; 2] {
        let (rank, group) = (gate / self.groups(), gate % self.groups());
        let places = match step {
            Step::Mask => [rank; 2],
            Step::Compare { level, .. } | Step::Select { level } => [(2 * rank) << level, (2 * rank + 1) << level],
        };
        places.map(|place| (place * self.groups() + group) * self.entry_planes())
    }

    pub(super) fn after(self, step: Step) -> Option<Step> {
        let begin = |level| (level < self.levels()).then_some(Step::Compare { level, bit: 0 });
        match step {
            Step::Mask => begin(0),
            Step::Compare { level, bit } if bit < self.preference_bits => Some(Step::Compare { level, bit: bit + 1 }),
            Step::Compare { level, .. } => Some(Step::Select { level }),
            Step::Select { level } => begin(level + 1),
        }
    }
}

fn check_range(what: &'static str, actual: usize, most: usize) -> Result<(), Error> {
    if (1..=most).contains(&actual) { Ok(()) } else { Err(Error::Range { what, most, actual }) }
}
