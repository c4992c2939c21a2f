//! Cumulative packet counters under a verifier's keys.
//!
//! A packet adds one to a single counter. The counters form strata, each of which takes half as many packets as the one
//! before, so at any rate some stratum is thin enough to show a single forged packet.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use aes::Block;
use serde::{Deserialize, Serialize};

use crate::prf::Prf;
use crate::{AuditKey, KeyId, Role};

pub(crate) const STRATA: usize = 20;
const BURST: usize = 64;

/// One verifier's counters. Clones share them.
///
/// Each writer (a packet core, a tap) has a lane that no other thread may add to. Any thread may take a snapshot.
#[derive(Clone)]
pub struct Tally {
    role: Role,
    lanes: usize,
    banks: Vec<Arc<Bank>>,
}

/// A snapshot of the counters under one key, summed over the lanes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub(crate) key: KeyId,
    /// Differs when counting under the same key has started again from zero.
    pub(crate) serial: u64,
    pub(crate) packets: u64,
    pub(crate) cells: Vec<Cell>,
}

/// Wraps around. Its width is fixed so that a report's length tells the operator nothing about the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cell(#[serde(with = "postcard::fixint::le")] pub u32);

struct Bank {
    prf: Prf,
    key: KeyId,
    serial: u64,
    lanes: Box<[Lane]>,
}

/// Aligned so that two cores never write to one cache line.
#[repr(align(64))]
struct Lane {
    packets: AtomicU64,
    cells: Box<[AtomicU32]>,
}

impl Tally {
    /// Counts nothing until it is [given keys](Self::with_keys).
    pub fn new(role: Role, lanes: usize) -> Self {
        Self { role, lanes, banks: Vec::new() }
    }

    /// A tally under exactly these keys. For a key that this one has too, the two share their counters.
    #[must_use]
    pub fn with_keys(&self, keys: &[AuditKey]) -> Self {
        let bank = |key: &AuditKey| {
            let id = key.id();
            let kept = self.banks.iter().find(|bank| bank.key == id).cloned();
            kept.unwrap_or_else(|| Arc::new(Bank::new(key, self.role, self.lanes)))
        };
        Self { banks: keys.iter().map(bank).collect(), ..*self }
    }

    /// Whether [`Self::with_keys`] would change nothing.
    pub fn has_keys(&self, keys: &[AuditKey]) -> bool {
        self.banks.iter().map(|bank| bank.key).eq(keys.iter().map(AuditKey::id))
    }

    /// The bytes that each key of a tally takes.
    pub fn memory_per_key(role: Role, lanes: usize) -> usize {
        size_of::<Bank>() + lanes * (size_of::<Lane>() + role.cells() * size_of::<AtomicU32>())
    }

    /// Counts whole IP packets, without Ethernet header or padding.
    pub fn add(&self, lane: usize, packets: &[&[u8]]) {
        let mut tags = [Block::default(); BURST];
        for bank in &self.banks {
            for burst in packets.chunks(BURST) {
                let tags = &mut tags[..burst.len()];
                tags.iter_mut().zip(burst).for_each(|(tag, packet)| *tag = bank.prf.compress(packet));
                bank.prf.finish(tags);
                bank.lanes[lane].count(self.role, tags);
            }
        }
    }

    /// Counts each packet in the tally beside it: [`Self::add`] for a burst that mixes verifiers.
    pub fn add_each(lane: usize, packets: &[(&Tally, &[u8])]) {
        for (tally, packet) in packets {
            for bank in &tally.banks {
                let mut tag = [bank.prf.compress(packet)];
                bank.prf.finish(&mut tag);
                bank.lanes[lane].count(tally.role, &tag);
            }
        }
    }

    /// The counters under each key. Each is read at some moment during the call, which is all that a verdict needs.
    pub fn snapshot(&self) -> Vec<Counters> {
        self.banks.iter().map(|bank| bank.snapshot(self.role)).collect()
    }
}

impl Bank {
    fn new(key: &AuditKey, role: Role, lanes: usize) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let lane = |_| Lane { packets: 0.into(), cells: (0..role.cells()).map(|_| 0.into()).collect() };
        let lanes = (0..lanes).map(lane).collect();
        Self { prf: Prf::new(key), key: key.id(), serial: SERIAL.fetch_add(1, Relaxed), lanes }
    }

    fn snapshot(&self, role: Role) -> Counters {
        let mut sum = Counters { key: self.key, serial: self.serial, packets: 0, cells: vec![Cell(0); role.cells()] };
        for lane in &self.lanes {
            sum.packets += lane.packets.load(Relaxed);
            for (sum, cell) in sum.cells.iter_mut().zip(&lane.cells) {
                sum.0 = sum.0.wrapping_add(cell.load(Relaxed));
            }
        }
        sum
    }
}

impl Lane {
    /// With one writer, a load and a store do the work of a locked add.
    #[inline]
    fn count(&self, role: Role, tags: &[Block]) {
        let width = role.width();
        for tag in tags {
            let bits = u128::from_le_bytes(tag.0) as u64;
            let stratum = (bits | 1 << (STRATA - 1)).trailing_zeros() as usize;
            let cell = &self.cells[stratum * width + ((bits >> 32) as usize & (width - 1))];
            cell.store(cell.load(Relaxed).wrapping_add(1), Relaxed);
        }
        self.packets.store(self.packets.load(Relaxed) + tags.len() as u64, Relaxed);
    }
}

impl Role {
    /// Counters in each stratum. Neighbours get fewer, because an enclave has hundreds of them.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Victim => 1024,
            Self::Neighbour => 128,
        }
    }

    pub(crate) fn cells(self) -> usize {
        STRATA * self.width()
    }
}
