//! Which pairs of servers carry a prefix.

use std::time::{Duration, Instant};

use ipnet::IpNet;
use ixward_directory::{Directory, PairId};
use sha2::{Digest, Sha256};
use smallvec::SmallVec;

use crate::prefix;

/// The pairs that carry each prefix, where there are that many.
const COPIES: usize = 2;
/// How long prefixes stay on their earlier pairs once the new ones are complete, so that every member has the new
/// directory, and the routes from there, before they go.
pub const HAND_OVER: Duration = Duration::from_mins(2);

/// How long a starting agent that reaches some pairs waits for the rest.
const START_TIME: Duration = Duration::from_secs(10);

/// The pairs of one directory.
#[derive(PartialEq, Eq)]
struct Layout(Vec<PairId>);

impl Layout {
    fn of(directory: &Directory) -> Self {
        Self(directory.pairs().iter().map(|pair| pair.id).collect())
    }

    /// Rendezvous hashing: adding or removing one pair leaves every prefix one of its homes.
    fn homes(&self, prefix: &IpNet) -> SmallVec<[PairId; 16]> {
        let mut pairs = SmallVec::from_slice(&self.0);
        if pairs.len() > COPIES {
            let seed = Sha256::new_with_prefix(prefix::encode(prefix));
            pairs.sort_by_cached_key(|pair: &PairId| seed.clone().chain_update(pair.to_be_bytes()).finalize());
            pairs.truncate(COPIES);
        }
        pairs
    }
}

/// The directory's layout, and earlier ones that are still being handed over.
pub(super) struct Homes {
    current: Layout,
    earlier: Vec<Layout>,
    handed_over_at: Option<Instant>,
    start: Start,
}

/// An agent may start in the middle of a hand-over, knowing only the new layout. If that leaves prefixes without a
/// working pair, it takes the pairs that do work for the earlier layout.
#[derive(PartialEq)]
enum Start {
    Waiting(Option<Instant>),
    Done,
}

impl Homes {
    pub fn new(directory: &Directory) -> Self {
        let start = if directory.pairs().len() > COPIES { Start::Waiting(None) } else { Start::Done };
        Self { current: Layout::of(directory), earlier: Vec::new(), handed_over_at: None, start }
    }

    /// Until then an earlier run's routes have to stay, since this run may not yet have sent them where they are.
    pub fn has_started(&self) -> bool {
        self.start == Start::Done
    }

    /// Says whether the start has just ended.
    pub fn start(&mut self, working: impl Iterator<Item = PairId>, now: Instant) -> bool {
        let Start::Waiting(deadline) = self.start else { return false };
        let working: Vec<_> = working.collect();
        let deadline = (!working.is_empty()).then(|| deadline.unwrap_or(now + START_TIME));
        self.start = Start::Waiting(deadline);
        if !self.are_covered(|pair| working.contains(&pair)) {
            if deadline.is_none_or(|deadline| now < deadline) {
                return false;
            }
            self.earlier.push(Layout(working));
        }
        self.start = Start::Done;
        true
    }

    /// Says whether the directory has other pairs than before.
    pub fn follow(&mut self, directory: &Directory) -> bool {
        let old = std::mem::replace(&mut self.current, Layout::of(directory));
        if old == self.current {
            return false;
        }
        self.earlier.retain(|layout| *layout != old);
        self.earlier.push(old);
        self.handed_over_at = None;
        true
    }

    /// Runs the hand-over's clock, and says whether the hand-over has just ended.
    pub fn hand_over(&mut self, all_complete: bool, now: Instant) -> bool {
        if self.earlier.is_empty() || !all_complete {
            self.handed_over_at = None;
        } else if now >= *self.handed_over_at.get_or_insert(now + HAND_OVER) {
            (self.earlier, self.handed_over_at) = (Vec::new(), None);
            return true;
        }
        false
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.start {
            Start::Waiting(deadline) => deadline,
            Start::Done => self.handed_over_at,
        }
    }

    fn layouts(&self) -> impl Iterator<Item = &Layout> {
        std::iter::once(&self.current).chain(&self.earlier)
    }

    /// The pairs on which to announce a prefix, some perhaps twice.
    pub fn any(&self, prefix: &IpNet) -> SmallVec<[PairId; 16]> {
        self.layouts().flat_map(|layout| layout.homes(prefix)).collect()
    }

    /// The pairs on which every announcer has a prefix, whichever of the directories it holds.
    pub fn certain(&self, prefix: &IpNet) -> SmallVec<[PairId; 16]> {
        let mut pairs = self.current.homes(prefix);
        for earlier in self.earlier.iter().map(|layout| layout.homes(prefix)) {
            pairs.retain(|pair| earlier.contains(pair));
        }
        pairs
    }

    /// Whether every prefix has a home among the pairs that work.
    pub fn are_covered(&self, works: impl Fn(PairId) -> bool) -> bool {
        self.layouts().any(|Layout(pairs)| pairs.iter().filter(|pair| !works(**pair)).count() < COPIES.min(pairs.len()))
    }
}
