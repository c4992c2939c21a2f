//! A processor: from a packet's tokens to its share of the best row's label.
//!
//! Shares go to the client as `the entry's core (1) | serial (8) | share (16) ...`.

use std::sync::Arc;

use hashbrown::HashTable;

use crate::{
    MAX_CORES, ProcessorSetup, Rejected,
    link::{Opened, Opener, ROOM, Sealer, take, take_serial},
    token::{Batch, Block, Hash},
};

/// Rows whose first tokens are made together.
const CHUNK: usize = 256;

/// What a processor has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessorCounts {
    /// Packets for which it has a share.
    pub packets: u64,
    /// Batches that it began.
    pub batches: u64,
    /// Datagrams that it left alone, because they were repeated or one before them is missing.
    pub out_of_order: u64,
}

/// A processor's work for one epoch on one core.
pub struct Processor {
    setup: Arc<ProcessorSetup>,
    from_entry: Opener,
    hash: Hash,
    /// By the entry's core.
    lanes: [Lane; MAX_CORES],
    output: Output,
    counts: ProcessorCounts,
}

/// The batch in progress from one of the entry's cores.
#[derive(Default)]
struct Lane {
    batch: Option<u64>,
    /// How many of its tokens have been read.
    tokens: u32,
    /// The best hit so far of the packet whose tokens are being read.
    best: u32,
    /// By row.
    expected: Vec<Expected>,
    /// The rows, by their next tokens. Tokens are random, so each is its own hash. It holds nothing else, so that more
    /// of it stays in the cache.
    index: HashTable<u32>,
}

/// A row's next token.
struct Expected {
    token: u64,
    mask: u16,
    count: u16,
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
        let setup = Arc::new(setup);
        let on_core = |core| Self {
            setup: setup.clone(),
            from_entry: Opener::new(&[setup.from_entry]),
            hash: Hash::new(),
            lanes: Default::default(),
            output: Output {
                to_client: Sealer::new(&setup.to_client, setup.epoch, setup.party, core),
                records: Vec::with_capacity(ROOM),
                next: (0, 0),
            },
            counts: ProcessorCounts::default(),
        };
        (0..cores as u8).map(on_core).collect()
    }

    /// Takes a datagram from the entry, and sends the client each datagram that its shares fill.
    pub fn receive(&mut self, datagram: &mut [u8], send: &mut impl FnMut(&[u8])) -> Result<(), Rejected> {
        let Opened { core, mut records, .. } = self.from_entry.open(datagram)?;
        let batch = Batch { lane: core, first: take_serial(&mut records)? };
        let before = u32::from_le_bytes(take(&mut records)?);
        let (tokens, []) = records.as_chunks() else { return Err(Rejected::Malformed) };
        let lane = self.lanes.get_mut(usize::from(core)).ok_or(Rejected::Malformed)?;
        let after = before.checked_add(tokens.len() as u32).ok_or(Rejected::Malformed)?;

        if before == 0 && lane.batch < Some(batch.first) {
            lane.begin(batch, &self.setup, &mut self.hash);
            self.counts.batches += 1;
        }
        // After a gap the counters are wrong, and a hit would look like a miss.
        if (lane.batch, lane.tokens) != (Some(batch.first), before) {
            self.counts.out_of_order += 1;
            return Ok(());
        }
        lane.tokens = after;
        let (masks, miss) = (self.setup.masks, self.setup.keys.len() as u32);
        let mut serial = batch.first + u64::from(before / u32::from(masks));
        let mut mask = (before % u32::from(masks)) as u16;
        for token in tokens {
            lane.read(u64::from_le_bytes(*token), mask, batch, &self.setup, &mut self.hash);
            mask += 1;
            if mask == masks {
                self.output.write(core, serial, &self.setup.shares[lane.best as usize], send);
                (lane.best, mask, serial) = (miss, 0, serial + 1);
                self.counts.packets += 1;
            }
        }
        Ok(())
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

impl Lane {
    fn begin(&mut self, batch: Batch, setup: &ProcessorSetup, hash: &mut Hash) {
        (self.batch, self.tokens, self.best) = (Some(batch.first), 0, setup.keys.len() as u32);
        self.expected.clear();
        let mut inputs = [[0; 16]; CHUNK];
        for keys in setup.keys.chunks(CHUNK) {
            inputs.iter_mut().zip(keys).for_each(|(input, &(key, _))| *input = batch.tweak(key, 0));
            let tokens = hash.tokens(&inputs[..keys.len()]).zip(keys);
            self.expected.extend(tokens.map(|(token, &(_, mask))| Expected { token, mask, count: 0 }));
        }
        let token_of = |&row: &u32| self.expected[row as usize].token;
        self.index.clear();
        // Most tokens miss, and in a table this empty a miss ends at the first group.
        self.index.reserve(2 * setup.keys.len(), token_of);
        for (row, expected) in (0..).zip(&self.expected) {
            self.index.insert_unique(expected.token, row, token_of);
        }
    }

    /// A row that is hit advances even if a better one is hit too, as the entry's counter does.
    #[inline]
    fn read(&mut self, token: u64, mask: u16, batch: Batch, setup: &ProcessorSetup, hash: &mut Hash) {
        let is_hit = |&row: &u32| {
            let expected = &self.expected[row as usize];
            expected.token == token && expected.mask == mask
        };
        let Ok(hit) = self.index.find_entry(token, is_hit) else { return };
        let (row, _) = hit.remove();
        self.best = self.best.min(row);
        let expected = &mut self.expected[row as usize];
        expected.count = expected.count.wrapping_add(1);
        let input = [batch.tweak(setup.keys[row as usize].0, expected.count)];
        hash.tokens(&input).for_each(|token| expected.token = token);
        self.index.insert_unique(expected.token, row, |&row| self.expected[row as usize].token);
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
