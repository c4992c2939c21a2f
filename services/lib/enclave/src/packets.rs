//! The packet side.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ixward_audit::{Mac, Tally};
use ixward_classifier::{BURST, Verdict};
use ixward_packet::{Header, parse};

use crate::{
    slice::{Slice, mac_bits},
    table::Shared,
};

/// Judges and counts the packets of one queue. It cannot be cloned, since its counters have one writer.
pub struct Core {
    index: usize,
    shared: Arc<Shared>,
    /// Those of a burst's packets that have a slice.
    headers: [Header; BURST],
    /// Those of one slice, when a burst has several.
    gathered: [Header; BURST],
}

/// A packet that has a slice.
#[derive(Clone, Copy, Default)]
struct Held<'a> {
    frame: &'a [u8],
    ip: &'a [u8],
    place: u32,
    slice: u32,
}

impl Core {
    pub(crate) fn new(index: usize, shared: Arc<Shared>) -> Self {
        Self { index, shared, headers: [Header::default(); BURST], gathered: [Header::default(); BURST] }
    }

    /// Gives each frame the MAC to forward it to, or none if it is dropped. It never allocates.
    ///
    /// The frames are the enclave's own copies. The host forwards the originals, and if it changes anything but their
    /// MACs, the victim's audit shows it.
    ///
    /// # Panics
    /// If the slices differ in length, or are longer than [`BURST`].
    pub fn judge(&mut self, frames: &[&[u8]], forward_to: &mut [Option<Mac>]) {
        assert!(frames.len() == forward_to.len() && frames.len() <= BURST);
        forward_to.fill(None);
        let table = self.shared.table(self.index);
        let mut held = [Held::default(); BURST];
        let (mut count, mut malformed) = (0, 0);
        for (place, &frame) in (0..).zip(frames) {
            let Ok(packet) = parse(frame) else {
                malformed += 1;
                continue;
            };
            if let Some(slice) = table.find(&packet.header) {
                held[count] = Held { frame, ip: &frame[packet.ip], place, slice: slice as u32 };
                self.headers[count] = packet.header;
                count += 1;
            }
        }
        if count < frames.len() {
            self.shared.malformed.fetch_add(malformed, Relaxed);
            self.shared.misrouted.fetch_add((frames.len() - count) as u64 - malformed, Relaxed);
        }

        let (held, headers) = (&held[..count], &self.headers[..count]);
        let Some(first) = held.first() else { return };
        if held.iter().all(|packet| packet.slice == first.slice) {
            return judge_slice(self.index, &table.slices[first.slice as usize], held, headers, forward_to);
        }
        let mut group = [Held::default(); BURST];
        let mut left = u64::MAX >> (BURST - count);
        while left != 0 {
            let (slice, mut size) = (held[left.trailing_zeros() as usize].slice, 0);
            for (index, packet) in held.iter().enumerate().filter(|(_, packet)| packet.slice == slice) {
                (group[size], self.gathered[size]) = (*packet, headers[index]);
                size += 1;
                left &= !(1 << index);
            }
            judge_slice(self.index, &table.slices[slice as usize], &group[..size], &self.gathered[..size], forward_to);
        }
    }
}

fn judge_slice(core: usize, slice: &Slice, packets: &[Held], headers: &[Header], forward_to: &mut [Option<Mac>]) {
    slice.bytes.fetch_add(packets.iter().map(|packet| packet.frame.len() as u64).sum(), Relaxed);
    if !slice.neighbours.is_empty() {
        count_for_neighbours(core, slice, packets);
    }
    let verdicts = &mut [Verdict::default(); BURST][..packets.len()];
    slice.rules.engine.judge(headers, verdicts);

    let hits = &slice.rules.hits[core];
    let (mut passed, mut count) = ([&[][..]; BURST], 0);
    for (packet, verdict) in packets.iter().zip(verdicts) {
        let hit = &hits[verdict.rule.map_or(slice.rules.count, |rule| rule as usize)];
        hit.store(hit.load(Relaxed) + 1, Relaxed);
        // No branch, because verdicts in a flood are hard to predict.
        forward_to[packet.place as usize] = verdict.passes.then_some(slice.deliver_to);
        passed[count] = packet.ip;
        count += usize::from(verdict.passes);
    }
    slice.passed.add(core, &passed[..count]);
}

fn count_for_neighbours(core: usize, slice: &Slice, packets: &[Held]) {
    let (mut audited, mut count) = ([(&slice.passed, &[][..]); BURST], 0);
    for packet in packets {
        let source = packet.frame[6..].first_chunk().expect("a frame that parses has both MACs");
        if let Some(neighbour) = slice.neighbours.get(&mac_bits(source)) {
            audited[count] = (&neighbour.sent, packet.ip);
            count += 1;
        }
    }
    Tally::add_each(core, &audited[..count]);
}
