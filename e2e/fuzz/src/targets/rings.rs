//! A ring whose host submits a burst, and then overwrites words of it.
//!
//! The first message lists those, each as its place and eight bytes. The others are the frames.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ixward_rings::{BURST, EnclaveSide, HostSide, MAX_FRAME, Ring, Verdict};

use crate::{input, samples};

thread_local! {
    /// Too large to make for each input.
    static MEMORY: Vec<AtomicU64> = (0..size_of::<Ring>() / 8).map(|_| AtomicU64::new(0)).collect();
}

fn verdict(frame: &[u8]) -> Verdict {
    frame.first_chunk().copied()
}

fn exchange(ring: &Ring, data: &[u8]) -> bool {
    // All that steers either side is among the words that one byte can name.
    ring[..256].iter().for_each(|word| word.store(0, Relaxed));
    let mut messages = input::split(data);
    let (writes, _) = messages.next().unwrap_or_default().as_chunks::<9>();
    let frames: Vec<&[u8]> = messages.take(BURST).collect();
    let mut host = HostSide::new(ring);
    host.submit(&frames);
    for &[place, word @ ..] in writes {
        ring[usize::from(place)].store(u64::from_le_bytes(word), Relaxed);
    }

    let mut passed = Vec::new();
    let is_served = EnclaveSide::new(ring).serve(|copies, verdicts| {
        assert!(copies.len() <= BURST && copies.iter().all(|copy| copy.len() <= MAX_FRAME));
        let submitted = frames.iter().map(|frame| &frame[..frame.len().min(MAX_FRAME)]);
        assert!(!writes.is_empty() || copies.iter().copied().eq(submitted), "a frame changes on its way in");
        for (place, copy) in copies.iter().enumerate() {
            verdicts[place] = verdict(copy);
            passed.extend(verdicts[place].map(|mac| (place, mac)));
        }
    });
    if is_served {
        let collected: Vec<_> = host.collect().expect("the burst is judged").collect();
        assert_eq!(collected, passed, "a verdict changes on its way out");
    }
    is_served
}

pub fn check(data: &[u8]) -> bool {
    MEMORY.with(|memory| exchange(memory.as_slice().try_into().expect("it has a ring's size"), data))
}

pub fn seeds() -> Vec<Vec<u8>> {
    // The second overwrites the count, and the first four lengths.
    let writes = [Vec::new(), [&[81_u8][..], &[0xff; 8], &[96], &[0xff; 8]].concat()];
    writes.map(|writes| input::join(&[vec![writes], samples::frames()].concat())).into()
}
