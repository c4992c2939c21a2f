//! The entry: tokens for the processors, and packets for the client.
//!
//! Both are streams that are cut into datagrams wherever one is full, so any packet and any number of masks fit.
//!
//! - Tokens: `batch (8) | tokens of the batch before this datagram (4) | token (8) ...`
//! - Packets: `serial (8) | bytes of that packet before this datagram (2) | (length (2) | bytes) ...`

use std::time::{Duration, Instant};

use ixward_packet::Header;

use crate::{
    Bits, EntrySetup, MAX_CORES,
    counters::Counters,
    link::{ENTRY, ROOM, Sealer},
    token::{Batch, Block, Hash, Kind, Prf, low_half},
};

/// How long a batch stays open. A lost datagram of tokens costs the rest of its batch, and no packet waits for it.
pub const BATCH_TIME: Duration = Duration::from_millis(10);
const BATCH_PACKETS: usize = 1024;
/// It bounds the memory of the counters.
const BATCH_TOKENS: usize = 1 << 17;
/// Packets whose tokens are made together, which fills the widest AES unit.
const BURST: usize = 64;
const TOKENS_HEADER: usize = 12;

/// The most packets in a batch, when each has so many tokens.
pub fn batch_packets(masks: usize) -> usize {
    BATCH_PACKETS.min(BATCH_TOKENS / masks)
}

/// Where a datagram goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// The member's client.
    Client,
    /// One of the processors, from 0.
    Processor(usize),
}

/// The entry's work for one epoch on one core.
pub struct Entry {
    prf: Prf,
    hash: Hash,
    batch: Batch,
    batch_began: Option<Instant>,
    batch_packets: usize,
    serial: u64,
    counters: Counters,
    sent_tokens: u32,
    token_records: Vec<u8>,
    packet_records: Vec<u8>,
    to_processors: Vec<Sealer>,
    to_client: Sealer,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    headers: Vec<Bits>,
    /// Where each of those is in the burst.
    places: Vec<usize>,
    keys: Vec<Block>,
    /// Packet by packet.
    tokens: Vec<[u8; 8]>,
}

impl Entry {
    /// One for each core. It takes the set-up, so that no batch id or nonce is used twice.
    ///
    /// # Panics
    /// Above [`MAX_CORES`].
    pub fn for_cores(setup: EntrySetup, cores: usize) -> Vec<Self> {
        assert!(cores <= MAX_CORES);
        let on_core = |lane| Self {
            prf: Prf::new(setup.key, &setup.masks),
            hash: Hash::new(),
            batch: Batch { lane, first: 0 },
            batch_began: None,
            batch_packets: batch_packets(setup.masks.len()),
            serial: 0,
            counters: Counters::default(),
            sent_tokens: 0,
            token_records: Vec::with_capacity(ROOM),
            packet_records: Vec::with_capacity(ROOM),
            to_processors: setup.to_processors.iter().map(|key| Sealer::new(key, setup.epoch, ENTRY, lane)).collect(),
            to_client: Sealer::new(&setup.to_client, setup.epoch, ENTRY, lane),
            scratch: Scratch::default(),
        };
        (0..cores as u8).map(on_core).collect()
    }

    /// Takes IP packets with their headers, and sends each datagram that they fill.
    ///
    /// # Panics
    /// If a packet is longer than 65,535 bytes.
    pub fn push(&mut self, mut packets: &[(Header, &[u8])], now: Instant, send: &mut impl FnMut(Recipient, &[u8])) {
        while !packets.is_empty() {
            let room = self.room_in_batch(now, send);
            let burst;
            (burst, packets) = packets.split_at(packets.len().min(BURST).min(room));
            self.scratch.tokens.resize(burst.len() * self.prf.masks(), [0; 8]);
            for kind in [Kind::V4, Kind::V6] {
                let Scratch { headers, places, .. } = &mut self.scratch;
                headers.clear();
                places.clear();
                for (place, (header, _)) in burst.iter().enumerate().filter(|it| Kind::from(it.1.0.family) == kind) {
                    headers.push(Bits::of(header));
                    places.push(place);
                }
                self.make_tokens(kind);
            }
            self.write_tokens(send);
            burst.iter().for_each(|(_, packet)| self.write_packet(packet, send));
        }
    }

    /// Takes an empty packet that matches no row, by which the client sees that every party and link works.
    pub fn probe(&mut self, now: Instant, send: &mut impl FnMut(Recipient, &[u8])) {
        self.room_in_batch(now, send);
        self.scratch.tokens.resize(self.prf.masks(), [0; 8]);
        (self.scratch.headers, self.scratch.places) = (vec![Bits::default()], vec![0]);
        self.make_tokens(Kind::Probe);
        self.write_tokens(send);
        self.write_packet(&[], send);
    }

    /// Sends what waits for a datagram to fill. Call it when the port has no more packets, and before dropping it.
    pub fn flush(&mut self, send: &mut impl FnMut(Recipient, &[u8])) {
        self.flush_tokens(send);
        self.flush_packets(send);
    }

    /// How many more packets the batch takes, after starting the next if it is full or old.
    fn room_in_batch(&mut self, now: Instant, send: &mut impl FnMut(Recipient, &[u8])) -> usize {
        let taken = (self.serial - self.batch.first) as usize;
        if taken < self.batch_packets && self.batch_began.is_some_and(|began| now < began + BATCH_TIME) {
            return self.batch_packets - taken;
        }
        self.flush_tokens(send);
        (self.batch.first, self.batch_began, self.sent_tokens) = (self.serial, Some(now), 0);
        self.counters.clear();
        self.batch_packets
    }

    fn make_tokens(&mut self, kind: Kind) {
        let Scratch { headers, places, keys, tokens } = &mut self.scratch;
        if headers.is_empty() {
            return;
        }
        self.prf.keys(kind, headers, keys);
        let batch = self.batch;
        self.counters.count(keys, low_half, |key, count| *key = batch.tweak(*key, count));
        let (masks, mut made) = (self.prf.masks(), self.hash.tokens(keys));
        for mask in 0..masks {
            for (place, token) in places.iter().zip(&mut made) {
                tokens[place * masks + mask] = token.to_le_bytes();
            }
        }
    }

    fn write_tokens(&mut self, send: &mut impl FnMut(Recipient, &[u8])) {
        let mut written = 0;
        while written < self.scratch.tokens.len() {
            if self.token_records.is_empty() {
                self.token_records.extend(self.batch.first.to_le_bytes());
                self.token_records.extend(self.sent_tokens.to_le_bytes());
            }
            let fitting = (self.scratch.tokens.len() - written).min((ROOM - self.token_records.len()) / 8);
            self.token_records.extend_from_slice(self.scratch.tokens[written..][..fitting].as_flattened());
            written += fitting;
            if ROOM - self.token_records.len() < 8 {
                self.flush_tokens(send);
            }
        }
    }

    fn flush_tokens(&mut self, send: &mut impl FnMut(Recipient, &[u8])) {
        if !self.token_records.is_empty() {
            for (index, link) in self.to_processors.iter_mut().enumerate() {
                send(Recipient::Processor(index), link.seal(&self.token_records));
            }
            self.sent_tokens += ((self.token_records.len() - TOKENS_HEADER) / 8) as u32;
            self.token_records.clear();
        }
    }

    fn write_packet(&mut self, packet: &[u8], send: &mut impl FnMut(Recipient, &[u8])) {
        let length = u16::try_from(packet.len()).expect("an IP packet's length has 16 bits");
        let mut written = 0;
        loop {
            if self.packet_records.is_empty() {
                self.packet_records.extend(self.serial.to_le_bytes());
                self.packet_records.extend((written as u16).to_le_bytes());
            }
            self.packet_records.extend(length.to_le_bytes());
            let fitting = (packet.len() - written).min(ROOM - self.packet_records.len());
            self.packet_records.extend_from_slice(&packet[written..][..fitting]);
            written += fitting;
            if ROOM - self.packet_records.len() <= 2 {
                self.flush_packets(send);
            }
            if written == packet.len() {
                break;
            }
        }
        self.serial += 1;
    }

    fn flush_packets(&mut self, send: &mut impl FnMut(Recipient, &[u8])) {
        if !self.packet_records.is_empty() {
            send(Recipient::Client, self.to_client.seal(&self.packet_records));
            self.packet_records.clear();
        }
    }
}
