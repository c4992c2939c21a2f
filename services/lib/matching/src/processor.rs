//! A processor: from a packet's tokens to its share of the best row's label.
//!
//! Shares go to the client as `the entry's core (1) | serial (8) | share (16) ...`.
//!
//! Each batch begins with work for every row, however few packets it has. That is done in steps of the caller's
//! choosing while the epoch's datagrams wait, so a large table delays only its own member.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{collections::VecDeque, sync::Arc};

use crate::{
    MAX_CORES, ProcessorSetup, Rejected,
    lane::Lane,
    link::{Opened, Opener, ROOM, Sealer, take, take_serial},
    token::{Batch, Block, Hash},
};

/// The most datagrams of an epoch that wait, on all cores together.
const WAITING_DATAGRAMS: usize = 2048;
/// The most batches that wait to begin. With more, the shares would come after the client has given their packets up.
const WAITING_BATCHES: usize = 2 * MAX_CORES;

/// What a processor has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessorCounts {
    /// Packets for which it has a share.
    pub packets: u64,
    /// Batches that it began.
    pub batches: u64,
    /// Datagrams that it left alone, because they were repeated or one before them is missing.
    pub out_of_order: u64,
    /// Datagrams that it left alone, because too many waited, or its cores had every lane that an entry can fill.
    pub overloaded: u64,
}

/// A processor's work for one epoch on one core.
pub struct Processor {
    setup: Arc<ProcessorSetup>,
    usage: Arc<Usage>,
    from_entry: Opener,
    hash: Hash,
    /// By the entry's core: the latest batch, and how many of its tokens have been accepted.
    accepted: [Option<(u64, u32)>; MAX_CORES],
    /// By the entry's core.
    lanes: [Lane; MAX_CORES],
    waiting: VecDeque<Waiting>,
    waiting_batches: usize,
    output: Output,
    counts: ProcessorCounts,
}

/// What an epoch's cores hold together. Its member has the entry's key, and could otherwise fill every lane of each.
#[derive(Default)]
struct Usage {
    lanes: AtomicUsize,
    waiting: AtomicUsize,
}

impl Usage {
    #[cold]
    fn take_lane(&self) -> bool {
        self.lanes.fetch_add(1, Relaxed) < MAX_CORES
    }
}

/// A datagram's tokens.
struct Waiting {
    batch: Batch,
    /// The batch's tokens before these.
    before: u32,
    tokens: Vec<[u8; 8]>,
}

struct Output {
    to_client: Sealer,
    records: Vec<u8>,
    /// The lane and serial that the records can go on with.
    next: (u8, u64),
}

impl Processor {
    /// One for each core. It takes the set-up, so that no nonce is used twice. All datagrams from one of the entry's
    /// cores must reach the same one, or they look lost.
    ///
    /// # Panics
    /// Above [`MAX_CORES`].
    pub fn for_cores(setup: ProcessorSetup, cores: usize) -> Vec<Self> {
        assert!(cores <= MAX_CORES);
        let (setup, usage) = (Arc::new(setup), Arc::new(Usage::default()));
        let on_core = |core| Self {
            setup: setup.clone(),
            usage: usage.clone(),
            from_entry: Opener::new(&[setup.from_entry]),
            hash: Hash::new(),
            accepted: Default::default(),
            lanes: Default::default(),
            waiting: VecDeque::new(),
            waiting_batches: 0,
            output: Output {
                to_client: Sealer::new(&setup.to_client, setup.epoch, setup.party, core),
                records: Vec::with_capacity(ROOM),
                next: (0, 0),
            },
            counts: ProcessorCounts::default(),
        };
        (0..cores as u8).map(on_core).collect()
    }

    /// The most bytes that an epoch can come to hold on so many cores.
    pub fn memory(setup: &ProcessorSetup, cores: usize) -> usize {
        let table = size_of_val(&setup.keys[..]) + size_of_val(&setup.shares[..]);
        let core = size_of::<Self>() + WAITING_DATAGRAMS * size_of::<Waiting>();
        table + MAX_CORES * Lane::memory(setup.rows()) + WAITING_DATAGRAMS * ROOM + cores * core
    }

    /// [`Self::accept`], and then all the work that waits.
    pub fn receive(&mut self, datagram: &mut [u8], send: &mut impl FnMut(&[u8])) -> Result<(), Rejected> {
        self.accept(datagram, send)?;
        self.work(usize::MAX, send);
        Ok(())
    }

    /// Takes a datagram from the entry, and sends the client each datagram that its shares fill. The cost goes with its
    /// length: if it begins a batch, or others wait, it is left for [`Self::work`].
    pub fn accept(&mut self, datagram: &mut [u8], send: &mut impl FnMut(&[u8])) -> Result<(), Rejected> {
        let Opened { core, mut records, .. } = self.from_entry.open(datagram)?;
        let batch = Batch { lane: core, first: take_serial(&mut records)? };
        let before = u32::from_le_bytes(take(&mut records)?);
        let (tokens @ [_, ..], []) = records.as_chunks() else { return Err(Rejected::Malformed) };
        let accepted = self.accepted.get_mut(usize::from(core)).ok_or(Rejected::Malformed)?;
        let after = before.checked_add(tokens.len() as u32).ok_or(Rejected::Malformed)?;

        let begins = before == 0 && accepted.is_none_or(|(latest, _)| latest < batch.first);
        let waits = begins || !self.waiting.is_empty();
        // After a gap the counters are wrong, and a hit would look like a miss.
        if !begins && *accepted != Some((batch.first, before)) {
            self.counts.out_of_order += 1;
        } else if waits && self.usage.waiting.load(Relaxed) >= WAITING_DATAGRAMS
            || begins && (self.waiting_batches == WAITING_BATCHES || accepted.is_none() && !self.usage.take_lane())
        {
            self.counts.overloaded += 1;
        } else {
            *accepted = Some((batch.first, after));
            if waits {
                self.usage.waiting.fetch_add(1, Relaxed);
                self.waiting_batches += usize::from(begins);
                self.waiting.push_back(Waiting { batch, before, tokens: tokens.into() });
            } else {
                self.read(batch, before, tokens, send);
            }
        }
        Ok(())
    }

    /// Whether datagrams wait for [`Self::work`].
    pub fn is_behind(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Indexes rows and reads waiting tokens, up to `budget` of them or the end of a datagram beyond that, and says how
    /// many. Hits are not charged, so that nothing which is counted depends on them.
    pub fn work(&mut self, budget: usize, send: &mut impl FnMut(&[u8])) -> usize {
        let mut spent = 0;
        while spent < budget
            && let Some(&Waiting { batch, before, .. }) = self.waiting.front()
        {
            if before == 0 {
                let lane = &mut self.lanes[usize::from(batch.lane)];
                spent += lane.prepare(batch, &self.setup, &mut self.hash, budget - spent);
                if !lane.is_prepared(&self.setup) {
                    break;
                }
                self.waiting_batches -= 1;
                self.counts.batches += 1;
            }
            let tokens = self.waiting.pop_front().expect("it was at the front").tokens;
            self.usage.waiting.fetch_sub(1, Relaxed);
            self.read(batch, before, &tokens, send);
            spent += tokens.len();
        }
        spent
    }

    fn read(&mut self, batch: Batch, before: u32, tokens: &[[u8; 8]], send: &mut impl FnMut(&[u8])) {
        let (lane, masks) = (&mut self.lanes[usize::from(batch.lane)], self.setup.masks);
        let mut serial = batch.first + u64::from(before / u32::from(masks));
        let mut mask = (before % u32::from(masks)) as u16;
        for token in tokens {
            lane.read(u64::from_le_bytes(*token), mask, batch, &self.setup, &mut self.hash);
            mask += 1;
            if mask == masks {
                self.output.write(batch.lane, serial, &self.setup.shares[lane.take_best(&self.setup)], send);
                (mask, serial) = (0, serial + 1);
                self.counts.packets += 1;
            }
        }
    }

    /// Sends the shares that wait for a datagram to fill.
    pub fn flush(&mut self, send: &mut impl FnMut(&[u8])) {
        self.output.flush(send);
    }

    /// What it has done since the last call.
    pub fn take_counts(&mut self) -> ProcessorCounts {
        std::mem::take(&mut self.counts)
    }
}

impl Output {
    #[inline]
    fn write(&mut self, lane: u8, serial: u64, share: &Block, send: &mut impl FnMut(&[u8])) {
        if self.next != (lane, serial) || self.records.len() + share.len() > ROOM {
            self.flush(send);
        }
        if self.records.is_empty() {
            self.records.push(lane);
            self.records.extend(serial.to_le_bytes());
        }
        self.records.extend_from_slice(share);
        self.next = (lane, serial + 1);
    }

    fn flush(&mut self, send: &mut impl FnMut(&[u8])) {
        if !self.records.is_empty() {
            send(self.to_client.seal(&self.records));
            self.records.clear();
        }
    }
}
