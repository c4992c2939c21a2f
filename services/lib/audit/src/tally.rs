//! Cumulative packet counters under a verifier's keys.
//!
//! A packet adds one to a single counter. The counters form strata, each of which takes half as many packets as the one
//! before, so at any rate some stratum is thin enough to show a single forged packet.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use aes::Block;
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
    banks: Vec<Bank>,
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

/// The counters under one key.
#[derive(Clone)]
struct Bank {
    lanes: Arc<[Lane]>,
    serial: u64,
    key: KeyId,
}

/// All that one writer needs for a packet, in a pair of cache lines that no other core writes to.
#[repr(align(128))]
struct Lane {
    prf: Prf,
    width: usize,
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
            kept.unwrap_or_else(|| Bank::new(key, self.role, self.lanes))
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
        let mut burst_tags = [Block::default(); BURST];
        for lane in self.banks.iter().map(|bank| &bank.lanes[lane]) {
            for burst in packets.chunks(BURST) {
                tags(burst, |_| &lane.prf, &mut burst_tags);
                burst_tags[..burst.len()].iter().for_each(|tag| increment(lane.cell(tag)));
            }
            lane.count(packets.len());
        }
    }

    /// Counts each packet in the tally beside it: [`Self::add`] for a burst that mixes verifiers.
    #[inline(always)]
    pub fn add_each<'a>(lane: usize, packets: impl IntoIterator<Item = (&'a Tally, &'a [u8])>) {
        let mut packets = packets.into_iter();
        let Some(first) = packets.find(|(tally, _)| !tally.banks.is_empty()) else { return };
        let (mut lanes, mut burst, mut count) = ([&first.0.banks[0].lanes[lane]; BURST], [&[][..]; BURST], 0);
        let mut next = Some(first);
        while let Some((tally, packet)) = next {
            for bank in &tally.banks {
                if count >= BURST {
                    count_each(&lanes, &burst);
                    count = 0;
                }
                (lanes[count], burst[count]) = (&bank.lanes[lane], packet);
                count += 1;
            }
            next = packets.next();
        }
        count_each(&lanes, &burst[..count]);
    }

    /// The counters under each key. Each is read at some moment during the call, which is all that a verdict needs.
    pub fn snapshot(&self) -> Vec<Counters> {
        self.banks.iter().map(|bank| bank.snapshot(self.role)).collect()
    }
}

impl Bank {
    fn new(key: &AuditKey, role: Role, lanes: usize) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let cells = || (0..role.cells()).map(|_| 0.into()).collect();
        let lane = |_| Lane { prf: Prf::new(key), width: role.width(), packets: 0.into(), cells: cells() };
        Self { lanes: (0..lanes).map(lane).collect(), serial: SERIAL.fetch_add(1, Relaxed), key: key.id() }
    }

    fn snapshot(&self, role: Role) -> Counters {
        let mut sum = Counters { key: self.key, serial: self.serial, packets: 0, cells: vec![Cell(0); role.cells()] };
        for lane in self.lanes.iter() {
            sum.packets += lane.packets.load(Relaxed);
            for (sum, cell) in sum.cells.iter_mut().zip(&lane.cells) {
                sum.0 = sum.0.wrapping_add(cell.load(Relaxed));
            }
        }
        sum
    }
}

impl Lane {
    #[inline(always)]
    fn cell(&self, tag: &Block) -> &AtomicU32 {
        let tag = u128::from_le_bytes(tag.0) as u64;
        let stratum = (tag | 1 << (STRATA - 1)).trailing_zeros() as usize;
        &self.cells[stratum * self.width + ((tag >> 32) as usize & (self.width - 1))]
    }

    #[inline(always)]
    fn count(&self, packets: usize) {
        self.packets.store(self.packets.load(Relaxed) + packets as u64, Relaxed);
    }
}

/// With one writer, a load and a store do the work of a locked add.
#[inline(always)]
fn increment(cell: &AtomicU32) {
    cell.store(cell.load(Relaxed).wrapping_add(1), Relaxed);
}

/// Counts each packet in the lane at the same place.
fn count_each(lanes: &[&Lane; BURST], packets: &[&[u8]]) {
    let mut burst_tags = [Block::default(); BURST];
    tags(packets, |place| &lanes[place % BURST].prf, &mut burst_tags);
    // The cells are seldom in the nearest cache. In a loop of their own, the waits for them overlap.
    let mut cells = [&lanes[0].cells[0]; BURST];
    for ((cell, lane), tag) in cells.iter_mut().zip(lanes).zip(&burst_tags[..packets.len()]) {
        *cell = lane.cell(tag);
    }
    cells[..packets.len()].iter().for_each(|cell| increment(cell));
    lanes[..packets.len()].iter().for_each(|lane| lane.count(1));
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
            Tally::add_each(length % 2, burst);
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
