//! The client: joins each packet with its shares, and looks the label up.

use std::mem;

use hashbrown::HashTable;

use crate::{
    ClientSetup, Epoch, MAX_CORES, Rejected,
    link::{ENTRY, Opened, Opener, take, take_serial},
    window::{Slot, Window},
};

/// What became of packets at the client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClientCounts {
    /// They got their verdict.
    pub judged: u64,
    /// The entry's probes that came through every party.
    pub probes: u64,
    /// They were dropped because a share, or some of the packet, never came.
    pub incomplete: u64,
    /// They were dropped because a processor altered its share.
    pub unknown_label: u64,
}

/// The client's work for one epoch.
pub struct Client {
    epoch: Epoch,
    links: Opener,
    /// A bit for each party.
    parties: u16,
    /// By the entry's core.
    lanes: [Window; MAX_CORES],
    judge: Judge,
}

struct Judge {
    /// Labels are random, so each is its own hash.
    labels: HashTable<(u128, u32)>,
    /// The buffers of packets that are gone. The last one used is the likeliest to be in the cache.
    spare: Vec<Vec<u8>>,
    counts: ClientCounts,
}

impl Client {
    /// With no packet waiting.
    pub fn new(setup: ClientSetup) -> Self {
        let mut labels = HashTable::with_capacity(setup.labels.len());
        for label in setup.labels {
            labels.insert_unique(label.0 as u64, label, |label: &(u128, u32)| label.0 as u64);
        }
        Self {
            epoch: setup.epoch,
            links: Opener::new(&setup.links),
            parties: (1 << setup.links.len()) - 1,
            lanes: Default::default(),
            judge: Judge { labels, spare: Vec::new(), counts: ClientCounts::default() },
        }
    }

    /// The name of its keys.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Takes a datagram from any party, and delivers each IP packet that it completes, with its verdict. No packet is
    /// delivered twice.
    pub fn receive(&mut self, datagram: &mut [u8], deliver: &mut impl FnMut(u32, &mut [u8])) -> Result<(), Rejected> {
        match self.links.open(datagram)? {
            Opened { party: ENTRY, core, records } => self.read_packets(core, records, deliver),
            Opened { party, records, .. } => self.read_shares(party, records, deliver),
        }
    }

    /// Drops the packets that have been incomplete since the last call. Call it a few times a second.
    pub fn sweep(&mut self) {
        self.judge.counts.incomplete += self.lanes.iter_mut().map(Window::sweep).sum::<u64>();
    }

    /// What became of packets since the last call.
    pub fn take_counts(&mut self) -> ClientCounts {
        mem::take(&mut self.judge.counts)
    }

    fn read_packets(
        &mut self,
        lane: u8,
        mut records: &[u8],
        deliver: &mut impl FnMut(u32, &mut [u8]),
    ) -> Result<(), Rejected> {
        let window = self.lanes.get_mut(usize::from(lane)).ok_or(Rejected::Malformed)?;
        let mut serial = take_serial(&mut records)?;
        let mut before = usize::from(u16::from_le_bytes(take(&mut records)?));
        while !records.is_empty() {
            let length = usize::from(u16::from_le_bytes(take(&mut records)?));
            let piece;
            (piece, records) =
                records.split_at(length.checked_sub(before).ok_or(Rejected::Malformed)?.min(records.len()));
            let slot = window.awaiting(serial, ENTRY, self.parties, &mut self.judge.counts.incomplete);
            if let Some(slot) = slot.filter(|slot| slot.packet.len() == before) {
                if slot.packet.capacity() == 0 {
                    slot.packet = self.judge.spare.pop().unwrap_or_default();
                }
                slot.packet.extend_from_slice(piece);
                if slot.packet.len() == length && slot.complete(ENTRY) {
                    self.judge.finish(slot, deliver);
                }
            }
            (serial, before) = (serial + 1, 0);
        }
        Ok(())
    }

    fn read_shares(
        &mut self,
        party: u8,
        mut records: &[u8],
        deliver: &mut impl FnMut(u32, &mut [u8]),
    ) -> Result<(), Rejected> {
        let [lane] = take(&mut records)?;
        let window = self.lanes.get_mut(usize::from(lane)).ok_or(Rejected::Malformed)?;
        let first = take_serial(&mut records)?;
        let (shares, []) = records.as_chunks() else { return Err(Rejected::Malformed) };
        for (serial, share) in (first..).zip(shares) {
            if let Some(slot) = window.awaiting(serial, party, self.parties, &mut self.judge.counts.incomplete) {
                slot.label ^= u128::from_le_bytes(*share);
                if slot.complete(party) {
                    self.judge.finish(slot, deliver);
                }
            }
        }
        Ok(())
    }
}

impl Judge {
    #[inline]
    fn finish(&mut self, slot: &mut Slot, deliver: &mut impl FnMut(u32, &mut [u8])) {
        let mut packet = mem::take(&mut slot.packet);
        match self.labels.find(slot.label as u64, |&(label, _)| label == slot.label) {
            None => self.counts.unknown_label += 1,
            Some(_) if packet.is_empty() => self.counts.probes += 1,
            Some(&(_, verdict)) => {
                self.counts.judged += 1;
                deliver(verdict, &mut packet);
            }
        }
        packet.clear();
        self.spare.push(packet);
    }
}
