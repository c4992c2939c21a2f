//! What a member puts into an epoch and gets out of it, in clear and as shares.

use aes::cipher::{KeyIvInit, StreamCipher};
use bytes::Bytes;
use ixward_directory::{MAX_WIDTH, Position};
use ixward_mpc::{Block, select_best::Winner};
use ixward_proto::routes::{BallotShare, EpochCall, ballot_share};
use rand::{CryptoRng, RngExt};

use crate::{Fault, MAX_RANKINGS, check_size};

/// The size of the largest share.
pub const MAX_SHARE_BYTES: usize = Layout { width: MAX_WIDTH, rankings: MAX_RANKINGS }.bytes();

/// Set in a winner's two bytes if there is a winner.
const VALID: u16 = 1 << 15;

/// The size of every ballot in an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) width: u32,
    pub(crate) rankings: u32,
}

impl Layout {
    /// The layout that a call asks for.
    pub fn of(call: &EpochCall) -> Result<Self, Fault> {
        let fits = (1..=MAX_WIDTH).contains(&call.width) && (1..=MAX_RANKINGS).contains(&call.rankings);
        let layout = Self { width: call.width, rankings: call.rankings };
        fits.then_some(layout).ok_or(Fault::Range("an epoch has too few or too many positions or rankings"))
    }

    pub(crate) const fn row_bytes(self) -> usize {
        self.width.div_ceil(8) as usize
    }

    pub(crate) const fn bytes(self) -> usize {
        (1 + 2 * self.rankings as usize) * self.row_bytes()
    }

    /// Each ranking's two rows: the preferred ports, and the port that wins a tie.
    pub(crate) fn ranking_rows(self, ballot: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
        let row = self.row_bytes();
        ballot[row..].chunks_exact(2 * row).map(move |rows| rows.split_at(row))
    }

    /// Joins the two halves of an answer into each ranking's winner.
    pub fn winners(self, [a, b]: [&[u8]; 2]) -> Result<Vec<Option<Position>>, Fault> {
        [a, b].into_iter().try_for_each(|half| check_size(half, 2 * self.rankings as usize))?;
        let joined = xor(a, b);
        let words = joined.as_chunks().0.iter().map(|bytes| u16::from_le_bytes(*bytes));
        Ok(words.map(|word| (word & VALID != 0).then_some(Position::from(word & !VALID))).collect())
    }
}

/// One server's half of an answer.
pub(crate) fn encode_winners(winners: &[Winner]) -> Bytes {
    winners.iter().flat_map(|winner| (winner.index | (VALID * u16::from(winner.valid))).to_le_bytes()).collect()
}

/// One question: which of these neighbours should carry the prefixes for which they tie?
#[derive(Clone, PartialEq, Eq)]
pub struct Ranking {
    /// In rising order.
    pub tied: Vec<Position>,
    /// The one that carries them now.
    pub current: Position,
}

/// A member's input in clear. It never leaves the member, so it has no `Debug`.
pub struct Ballot {
    /// The members to which this one exports something.
    pub exports: Vec<Position>,
    /// Dummies make up the epoch's number.
    pub rankings: Vec<Ranking>,
}

impl Ballot {
    /// Splits it into a fresh seed for server A and the matching share for server B. What is beyond the layout is left
    /// out.
    pub fn split(&self, epoch: u64, layout: Layout, rng: &mut impl CryptoRng) -> [BallotShare; 2] {
        let mut bytes = vec![0; layout.bytes()];
        let rankings = self.rankings.iter().flat_map(|ranking| [&ranking.tied, std::slice::from_ref(&ranking.current)]);
        let rows = [self.exports.as_slice()].into_iter().chain(rankings);
        for (row, positions) in bytes.chunks_exact_mut(layout.row_bytes()).zip(rows) {
            for &position in positions.iter().filter(|&&position| position < layout.width) {
                row[position as usize / 8] |= 1 << (position % 8);
            }
        }
        let (seed, tag): (Block, u64) = rng.random();
        mask(&mut bytes, &seed);
        [ballot_share::Share::Seed(seed.to_vec().into()), ballot_share::Share::Explicit(bytes.into())]
            .map(|share| BallotShare { epoch, tag, share: Some(share) })
    }
}

/// One server's share of a ballot, of the right size. Any such share stands for some ballot.
pub struct Share {
    pub(crate) tag: u64,
    form: Form,
}

enum Form {
    Seed(Block),
    Explicit(Box<[u8]>),
}

impl Share {
    pub(crate) fn check(message: &BallotShare, layout: Layout) -> Result<Self, Fault> {
        let form = match message.share.as_ref().ok_or(Fault::Unexpected("a share"))? {
            ballot_share::Share::Seed(seed) => {
                check_size(seed, size_of::<Block>())?;
                Form::Seed(std::array::from_fn(|index| seed[index]))
            }
            ballot_share::Share::Explicit(bytes) => {
                check_size(bytes, layout.bytes())?;
                // A slice would keep the whole of gRPC's receive buffer alive.
                Form::Explicit(bytes[..].into())
            }
        };
        Ok(Self { tag: message.tag, form })
    }

    pub(crate) fn to_message(&self, epoch: u64) -> BallotShare {
        let share = match &self.form {
            Form::Seed(seed) => ballot_share::Share::Seed(seed.to_vec().into()),
            Form::Explicit(bytes) => ballot_share::Share::Explicit(bytes.to_vec().into()),
        };
        BallotShare { epoch, tag: self.tag, share: Some(share) }
    }

    /// The share's first `length` bytes.
    pub(crate) fn expand(&self, length: usize) -> Vec<u8> {
        match &self.form {
            Form::Explicit(bytes) => bytes[..length].to_vec(),
            Form::Seed(seed) => {
                let mut bytes = vec![0; length];
                mask(&mut bytes, seed);
                bytes
            }
        }
    }
}

/// The rankings in the ballot that two shares stand for, without the dummies.
pub(crate) fn join_rankings([a, b]: [&BallotShare; 2], layout: Layout) -> Result<Vec<Ranking>, Fault> {
    let expand = |message| Share::check(message, layout).map(|share| share.expand(layout.bytes()));
    let clear = xor(&expand(a)?, &expand(b)?);
    let rankings = layout.ranking_rows(&clear).filter_map(|(preferred, wins_tie)| {
        let tied: Vec<_> = (0..layout.width).filter(|&port| bit(preferred, port) == 1).collect();
        let current = *tied.iter().find(|&&port| bit(wins_tie, port) == 1)?;
        Some(Ranking { tied, current })
    });
    Ok(rankings.collect())
}

pub(crate) fn bit(row: &[u8], position: Position) -> u8 {
    row[position as usize / 8] >> (position % 8) & 1
}

fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

fn mask(bytes: &mut [u8], seed: &Block) {
    ctr::Ctr128BE::<aes::Aes128Enc>::new(seed.into(), &Default::default()).apply_keystream(bytes);
}
