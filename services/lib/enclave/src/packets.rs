//! The packet side. A burst goes through each stage as a whole, so that its cache misses overlap.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ixward_audit::{Mac, Tally};
use ixward_classifier::{BURST, Places, accelerated};
use ixward_packet::{Header, parse_into};

use crate::{
    slice::{Slice, mac_bits},
    table::Shared,
};

/// Judges and counts the packets of one queue. It cannot be cloned, since its counters have one writer.
// Aligned so that no other thread's data shares its cache lines.
#[repr(align(128))]
pub struct Core {
    index: usize,
    shared: Arc<Shared>,
    headers: [Header; BURST],
    /// Those of one slice, when it has only part of a burst.
    gathered: [Header; BURST],
}

/// The packets of one slice. All three have the same length.
struct Packets<'a> {
    frames: &'a [&'a [u8]],
    ips: &'a [&'a [u8]],
    headers: &'a [Header],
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
        let ips = &mut [&[][..]; BURST][..frames.len()];
        let headers = &mut self.headers[..frames.len()];
        let malformed = parse_all(frames, headers, ips);
        let all = Places::all(frames.len());
        let (mut left, mut misrouted) = (Places(all.0 & !malformed.0), 0);

        let table = self.shared.table(self.index);
        while let Some(first) = left.first() {
            let Some((bounds, slice)) = table.find(&headers[first]) else {
                misrouted += 1;
                left.next();
                continue;
            };
            if left == all && headers.iter().all(|header| bounds.hold(header)) {
                let passes = judge_slice(self.index, slice, Packets { frames, ips, headers });
                passes.for_each(|place| forward_to[place] = Some(slice.deliver_to));
                break;
            }
            let (mut own_frames, mut own_ips, mut places, mut count) =
                ([&[][..]; BURST], [&[][..]; BURST], [0; BURST], 0);
            for place in left.filter(|&place| bounds.hold(&headers[place])) {
                (own_frames[count], own_ips[count], places[count]) = (frames[place], ips[place], place as u8);
                self.gathered[count] = headers[place];
                count += 1;
                left.0 &= !(1 << place);
            }
            let own =
                Packets { frames: &own_frames[..count], ips: &own_ips[..count], headers: &self.gathered[..count] };
            let passes = judge_slice(self.index, slice, own);
            passes.for_each(|at| forward_to[usize::from(places[at])] = Some(slice.deliver_to));
        }
        if malformed.0 != 0 || misrouted != 0 {
            self.shared.malformed.fetch_add(malformed.count() as u64, Relaxed);
            self.shared.misrouted.fetch_add(misrouted, Relaxed);
        }
    }
}

/// Returns the frames that do not parse.
#[inline(never)]
fn parse_all<'a>(frames: &[&'a [u8]], headers: &mut [Header], ips: &mut [&'a [u8]]) -> Places {
    accelerated(
        #[inline(always)]
        || {
            let mut malformed = Places::default();
            for (place, ((frame, header), ip)) in frames.iter().zip(headers).zip(ips).enumerate() {
                match parse_into(frame, header) {
                    Some(packet) => *ip = packet,
                    None => malformed.0 |= 1 << place,
                }
            }
            malformed
        },
    )
}

/// Returns the packets that pass.
#[inline(never)]
fn judge_slice(core: usize, slice: &Slice, Packets { frames, ips, headers }: Packets) -> Places {
    slice.bytes.fetch_add(frames.iter().map(|frame| frame.len() as u64).sum(), Relaxed);
    if !slice.neighbours.is_empty() {
        count_for_neighbours(core, slice, frames, ips);
    }
    let rules = &mut [0; BURST][..headers.len()];
    let (matched, passes) = slice.rules.engine.judge_burst(headers, rules);

    let meters = &slice.rules.meters[core];
    let mut unmatched = (ips.len(), ips.iter().map(|ip| ip.len()).sum::<usize>());
    for place in matched {
        meters[rules[place] as usize].add(1, ips[place].len());
        unmatched = (unmatched.0 - 1, unmatched.1 - ips[place].len());
    }
    meters[slice.rules.count].add(unmatched.0, unmatched.1);

    let (mut passed, mut count, mut bytes) = ([&[][..]; BURST], 0, 0);
    for (packet, place) in passed.iter_mut().zip(passes) {
        *packet = ips[place];
        count += 1;
        bytes += packet.len();
    }
    meters[slice.rules.count + 1].add(count, bytes);
    slice.passed.add(core, &passed[..count]);
    passes
}

#[inline(never)]
fn count_for_neighbours(core: usize, slice: &Slice, frames: &[&[u8]], ips: &[&[u8]]) {
    let tallies = &mut [None; BURST][..frames.len()];
    for (tally, frame) in tallies.iter_mut().zip(frames) {
        let source = frame[6..].first_chunk().expect("a frame that parses has both MACs");
        *tally = slice.neighbours.get(&mac_bits(source)).map(|neighbour| &neighbour.sent);
    }
    Tally::add_each(core, tallies.iter().zip(ips).filter_map(|(&tally, &ip)| Some((tally?, ip))));
}
