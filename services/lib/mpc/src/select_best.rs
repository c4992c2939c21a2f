//! SELECT-BEST: for each query, the exported candidate with the highest preference, by a tournament in GMW.
//!
//! Each query is a lane, and a gate works on 128 of them. A candidate's score is its preference, zeroed unless it is
//! exported, below its export bit. In each match the later candidate wins only with a higher score, and the winner takes
//! the earlier one's place. The circuit has no constant but zero, so the two parties do exactly the same.

mod shape;

use self::shape::Step;
pub use self::shape::{MAX_CANDIDATES, MAX_PREFERENCE_BITS, Shape};
use crate::{
    BITS, Error,
    and::{Gates, Plane, plane},
    check_length,
    extension::Bundle,
};

/// One server's XOR shares of a batch of queries.
pub struct Shares {
    /// The share of each candidate's preference in the first query, then in the second, and so on. Higher is better.
    pub preferences: Vec<u16>,
    /// The shares of the export bits: one row of `ceil(candidates / 8)` bytes for each query, in which candidate `j` has
    /// bit `j % 8` of byte `j / 8`.
    pub bits: Vec<u8>,
}

/// One server's XOR share of the answer to a query.
pub struct Winner {
    /// The best exported candidate, and the first of them in a tie. It is 0 if there is none.
    pub index: u16,
    /// Whether any candidate is exported.
    pub valid: bool,
}

/// One server's side of a batch, between two rounds.
pub struct Party {
    shape: Shape,
    /// An entry for each candidate and each group of 128 lanes: the planes of its score and then those of its index,
    /// each from the lowest bit.
    wires: Vec<Plane>,
    step: Step,
    /// The gates of this step that earlier rounds have done.
    done: usize,
}

/// A round that awaits the other server's message.
pub struct Pending {
    party: Party,
    gates: Gates,
}

/// Where a round leaves the batch.
pub enum Progress {
    /// It needs another round.
    Running(Party),
    /// It has ended, with a share for each query.
    Done(Vec<Winner>),
}

impl Party {
    /// Checks the shape of the shares. Bits above a preference's width or past the last candidate are ignored.
    pub fn new(shares: Shares, shape: Shape) -> Result<Self, Error> {
        let Shape { queries, candidates, preference_bits } = shape;
        shape.check()?;
        let row_bytes = candidates.div_ceil(8);
        let total = queries.checked_mul(candidates).filter(|&total| total <= isize::MAX as usize / size_of::<u16>());
        check_length("the share of the preferences", &shares.preferences, total.ok_or(Error::TooLarge)?)?;
        check_length("the share of the export bits", &shares.bits, queries * row_bytes)?;

        let mut wires = Vec::with_capacity(shape.gates(Step::Mask) * shape.entry_planes());
        for candidate in 0..candidates {
            for first in (0..queries).step_by(BITS) {
                let [mut low, mut high, mut exported] = [[0; BITS]; 3];
                for (lane, query) in (first..queries).take(BITS).enumerate() {
                    [low[lane], high[lane]] = shares.preferences[query * candidates + candidate].to_le_bytes();
                    exported[lane] = shares.bits[query * row_bytes + candidate / 8];
                }
                wires.extend((0..preference_bits).map(|bit| plane([&low, &high][bit / 8], bit % 8)));
                wires.push(plane(&exported, candidate % 8));
                wires.resize(wires.len() + shape.levels(), 0);
            }
        }
        Ok(Self { shape, wires, step: Step::Mask, done: 0 })
    }

    /// The most bundles that the next round can use. It may be given fewer, if the other server's is too.
    pub fn bundles_wanted(&self) -> usize {
        self.shape.gates(self.step) - self.done
    }

    /// Spends the bundles on the next round. The bytes are for the other server.
    pub fn round(self, bundles: Vec<Bundle>) -> (Pending, Vec<u8>) {
        let Self { shape, step, .. } = self;
        let (width, index) = (shape.width(step), shape.score_bits());
        let mut gates = Gates::new(bundles.len(), width);
        let mut message = Vec::with_capacity(bundles.len() * (1 + width));
        let mut y = vec![0; width];
        for (gate, bundle) in (self.done..shape.gates(step)).zip(bundles) {
            let [earlier, later] = shape.entries(step, gate).map(|entry| &self.wires[entry..]);
            let x = match step {
                Step::Mask => {
                    y.copy_from_slice(&earlier[..width]);
                    earlier[shape.preference_bits]
                }
                // The comparator of Kolesnikov, Sadeghi and Schneider: `c = later ^ (later ^ c) & (earlier ^ c)`.
                Step::Compare { level, bit } => {
                    y[0] = earlier[bit] ^ earlier[index + level];
                    later[bit] ^ earlier[index + level]
                }
                Step::Select { level } => {
                    y.iter_mut().enumerate().for_each(|(i, y)| *y = earlier[i] ^ later[i]);
                    earlier[index + level]
                }
            };
            gates.push(bundle, x, &y, &mut message);
        }
        (Pending { party: self, gates }, message.into_flattened())
    }

    fn winners(&self) -> Vec<Winner> {
        let winner = |query: usize| {
            let entry = &self.wires[query / BITS * self.shape.entry_planes()..][..self.shape.entry_planes()];
            let bit = |plane: &Plane| (plane >> (query % BITS)) as u16 & 1;
            let index = entry[self.shape.score_bits()..].iter().rev().fold(0, |index, plane| index << 1 | bit(plane));
            Winner { index, valid: bit(&entry[self.shape.preference_bits]) == 1 }
        };
        (0..self.shape.queries).map(winner).collect()
    }
}

impl Pending {
    /// Ends the round with the other server's message.
    pub fn finish(self, peer_message: &[u8]) -> Result<Progress, Error> {
        let Self { mut party, gates } = self;
        check_length("the list of corrections", peer_message, gates.message_bytes())?;
        let Party { shape, step, ref mut wires, .. } = party;
        for product in gates.products(peer_message) {
            let [earlier, later] = shape.entries(step, party.done);
            for (i, product) in product.enumerate() {
                match step {
                    Step::Mask => wires[earlier + i] = product,
                    Step::Compare { level, bit } => {
                        wires[earlier + shape.score_bits() + level] = wires[later + bit] ^ product;
                    }
                    Step::Select { .. } => wires[earlier + i] ^= product,
                }
            }
            party.done += 1;
        }
        if party.bundles_wanted() > 0 {
            return Ok(Progress::Running(party));
        }
        Ok(match shape.after(step) {
            Some(step) => Progress::Running(Party { step, done: 0, ..party }),
            None => Progress::Done(party.winners()),
        })
    }
}
