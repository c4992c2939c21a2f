//! Both sides of a ring, honest and not.

#![cfg(test)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{collections::VecDeque, thread};

use ixward_rings::{BURST, Backoff, EnclaveSide, HostSide, MAX_FRAME, Ring, Verdict};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn ring() -> Box<Ring> {
    let words: Box<[_]> = (0..size_of::<Ring>() / 8).map(|_| AtomicU64::new(0)).collect();
    words.try_into().unwrap()
}

fn burst(number: u64) -> Vec<Vec<u8>> {
    let mut rng = StdRng::seed_from_u64(number);
    let (count, lengths) =
        if number == 7 { (BURST, MAX_FRAME..=MAX_FRAME) } else { (rng.random_range(0..=BURST), 0..=99) };
    (0..count).map(|_| (0..rng.random_range(lengths.clone())).map(|_| rng.random()).collect()).collect()
}

fn verdict(frame: &[u8]) -> Verdict {
    let mac = frame.last_chunk().copied().filter(|mac| mac[0] % 2 == 0)?;
    Some(if mac[1] % 2 == 0 { mac } else { [2; 6] })
}

#[test]
fn bursts_and_verdicts_cross_between_threads_whole_and_in_order() {
    const BURSTS: u64 = 1000;
    let ring = ring();
    thread::scope(|scope| {
        let enclave = scope.spawn(|| {
            let (mut side, mut backoff, mut next) = (EnclaveSide::new(&ring), Backoff::default(), 0);
            while next < BURSTS {
                backoff.after(side.serve(|frames, verdicts| {
                    assert_eq!(frames, burst(next));
                    verdicts.iter_mut().zip(frames).for_each(|(slot, frame)| *slot = verdict(frame));
                    next += 1;
                }));
            }
        });
        let (mut side, mut backoff, mut waiting) = (HostSide::new(&ring), Backoff::default(), VecDeque::new());
        let mut bursts = (0..BURSTS).map(burst);
        loop {
            while !side.is_full()
                && let Some(frames) = bursts.next()
            {
                side.submit(&frames);
                waiting.push_back(frames);
            }
            let ended = enclave.is_finished();
            let collected = side.collect().map(|passed| {
                let verdicts = waiting.pop_front().unwrap().into_iter().map(|frame| verdict(&frame));
                assert!(passed.eq(verdicts.enumerate().filter_map(|(place, verdict)| Some((place, verdict?)))));
            });
            if ended && collected.is_none() {
                break;
            }
            backoff.after(collected.is_some());
        }
        assert!(waiting.is_empty());
    });
}

#[test]
fn no_count_or_length_takes_the_enclave_outside_its_copy() {
    let (ring, mut rng) = (ring(), StdRng::seed_from_u64(1));
    let (first_slot, mut served) = (&ring[..2000], 0);
    for _ in 0..300 {
        HostSide::new(&ring).submit(&burst(rng.random_range(0..20)));
        for _ in 0..200 {
            let values = [0, 1, u64::MAX, u64::MAX - 7, rng.random_range(0..1 << 20), rng.random()];
            first_slot[rng.random_range(0..400)].store(values[rng.random_range(0..values.len())], Relaxed);
        }
        EnclaveSide::new(&ring).serve(|frames, verdicts| {
            assert!(frames.len() <= BURST && frames.len() == verdicts.len());
            let before = frames.concat();
            first_slot.iter().for_each(|word| word.store(0, Relaxed));
            assert_eq!(frames.concat(), before, "the host changed a frame after it was copied");
            served += 1;
        });
    }
    assert!(served > 150);
}
