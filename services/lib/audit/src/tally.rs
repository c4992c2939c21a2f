//! Cumulative packet counters under a verifier's keys.
//!
//! A packet adds one to a single counter. The counters form strata, each of which takes half as many packets as the one
//! before, so at any rate some stratum is thin enough to show a single forged packet.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use serde::{Deserialize, Serialize};

use crate::prf::{BURST, Prf, tags};
use crate::{AuditKey, KeyId, Role};

pub(crate) const STRATA: usize = 20;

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

impl Counters {
    /// How many packets were counted.
    pub fn packets(&self) -> u64 {
        self.packets
    }

    /// Each counter, modulo 2³².
    pub fn cells(&self) -> impl Iterator<Item = u32> {
        self.cells.iter().map(|cell| cell.0)
    }
}

/// Wraps around. Its width is fixed so that a report's length tells the operator nothing about the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cell(#[serde(with = "postcard::fixint::le")] pub u32);

/// The counters under one key. What a packet needs comes first, in two cache lines.
#[repr(C, align(64))]
struct Bank {
    lanes: Box<[Lane]>,
    width: usize,
    serial: u64,
    prf: Prf,
    key: KeyId,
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
        for bank in &self.banks {
            packets.chunks(BURST).for_each(|burst| count(lane, burst.iter().map(|packet| (&**bank, *packet))));
        }
    }

    /// Counts each packet in the tally beside it: [`Self::add`] for a burst that mixes verifiers.
    pub fn add_each(lane: usize, packets: &[(&Tally, &[u8])]) {
        for burst in packets.chunks(BURST) {
            for key in 0..burst.iter().map(|(tally, _)| tally.banks.len()).max().unwrap_or(0) {
                count(lane, burst.iter().filter_map(|(tally, packet)| Some((&**tally.banks.get(key)?, *packet))));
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
        Self { prf: Prf::new(key), key: key.id(), serial: SERIAL.fetch_add(1, Relaxed), width: role.width(), lanes }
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

/// Counts one burst.
#[inline(always)]
fn count<'a>(lane: usize, burst: impl Iterator<Item = (&'a Bank, &'a [u8])> + Clone) {
    let tags = tags(burst.clone().map(|(bank, packet)| (&bank.prf, packet)));
    for (tag, (bank, _)) in tags.iter().zip(burst) {
        let (tag, Lane { packets, cells }) = (u128::from_le_bytes(tag.0) as u64, &bank.lanes[lane]);
        let stratum = (tag | 1 << (STRATA - 1)).trailing_zeros() as usize;
        let cell = &cells[stratum * bank.width + ((tag >> 32) as usize & (bank.width - 1))];
        // With one writer, a load and a store do the work of a locked add.
        cell.store(cell.load(Relaxed).wrapping_add(1), Relaxed);
        packets.store(packets.load(Relaxed) + 1, Relaxed);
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

#[cfg(test)]
mod tests {
    use std::thread;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn cells(tally: &Tally) -> Vec<Vec<u32>> {
        tally.snapshot().iter().map(|counters| counters.cells().collect()).collect()
    }

    #[test]
    fn mixed_bursts_equal_single_packets() {
        let mut rng = StdRng::seed_from_u64(1);
        let keys = [(); 2].map(|()| AuditKey::random(&mut rng));
        let tallies = || [0, 1, 2].map(|count| Tally::new(Role::Neighbour, 2).with_keys(&keys[..count]));
        let (mixed, single) = (tallies(), tallies());
        for length in 0..150 {
            let packets: Vec<(usize, [u8; 40])> = (0..length).map(|_| (rng.random_range(0..3), rng.random())).collect();
            let burst: Vec<_> = packets.iter().map(|(index, packet)| (&mixed[*index], &packet[..])).collect();
            Tally::add_each(length % 2, &burst);
            packets.iter().for_each(|(index, packet)| single[*index].add(0, &[packet]));
        }
        assert_eq!(mixed.each_ref().map(cells), single.each_ref().map(cells));
    }

    #[test]
    fn cores_add_up_while_snapshots_only_grow_and_strata_halve() {
        let tally = &Tally::new(Role::Neighbour, 2).with_keys(&[AuditKey::random(&mut StdRng::seed_from_u64(2))]);
        thread::scope(|scope| {
            let write =
                |lane| (0..1u128 << 17).for_each(|it| tally.add(lane, &[&(2 * it + lane as u128).to_be_bytes()]));
            let cores = [0, 1].map(|lane| scope.spawn(move || write(lane)));
            while !cores.iter().all(|core| core.is_finished()) {
                let (first, second) = (cells(tally), cells(tally));
                assert!(first[0].iter().zip(&second[0]).all(|(first, second)| first <= second));
            }
        });
        let cells = cells(tally).remove(0);
        assert_eq!((tally.snapshot()[0].packets, cells.iter().sum()), (1 << 18, 1u32 << 18));
        for (stratum, cells) in cells.chunks(Role::Neighbour.width()).enumerate().take(5) {
            let expected = f64::from(1024 >> stratum);
            assert!(cells.iter().all(|cell| (f64::from(*cell) - expected).abs() < 5.0 * expected.sqrt()));
        }
    }
}
