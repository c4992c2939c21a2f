//! Base OT and extension.

use std::collections::HashSet;

use super::*;
use crate::{
    Error,
    cipher::Cipher,
    extension::{MATRIX_BYTES, SENT_BLOCKS},
    seeds::{Four, Three},
};

#[test]
fn the_receiver_has_the_message_that_it_chose_and_no_message_repeats() {
    let mut seen = HashSet::new();
    let mut links = [1, 2].map(Link::new);
    // A link's second turn reuses the memory of its first.
    for link in [0, 0, 1] {
        let [a, b] = links[link].bundles(3 * CHUNK_BUNDLES);
        for (sender, receiver) in a.iter().zip(&b).chain(b.iter().zip(&a)) {
            for i in 0..128 {
                assert_eq!(receiver.chosen[i], sender.offered[(receiver.choices >> i & 1) as usize][i]);
                assert!(sender.offered.iter().all(|row| seen.insert(row[i])));
            }
        }
    }
    assert_eq!(seen.len(), 3 * 2 * 2 * 3 * CHUNK_BUNDLES * 128);
}

#[test]
fn the_chooser_has_three_seeds_and_the_other_sum_does_not_give_the_fourth() {
    let stream = |seed: &Cipher| {
        let mut stream = [[0; 16]];
        seed.encrypt(&mut stream);
        stream
    };
    let keys: [[Block; 2]; 2] = StdRng::seed_from_u64(9).random();
    let Four { seeds, sums } = Four::new(keys);
    for (parent, side) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let [three, wrong] = [side, 1 - side].map(|at| Three::new([keys[0][parent], keys[1][side]], (at as u8).into()));
        let due = [&seeds[parent][side], &seeds[parent][1 - side], &seeds[1 - parent][side]];
        assert_eq!([&three.chosen, &three.sibling, &three.cousin(&sums)].map(stream), due.map(stream));
        assert_ne!(stream(&wrong.cousin(&sums)), stream(&seeds[1 - parent][1 - side]));
    }
}

#[test]
fn choices_are_uniform() {
    let [a, _] = Link::new(3).bundles(8 * CHUNK_BUNDLES);
    assert_balanced(&a.iter().map(|bundle| bundle.choices.to_le_bytes()).collect::<Vec<_>>());
}

#[test]
fn matrices_hide_the_choices_even_when_those_repeat() {
    let [mut extender, _] = Link::new(4).extenders;
    let [first, second] = array::from_fn(|_| extender.next_chunk().begin(&mut StdRng::seed_from_u64(5)).1);
    let sent = [first.as_chunks().0, second.as_chunks().0].concat();
    let blocks: Vec<Block> = sent.chunks(SENT_BLOCKS).flat_map(|row| row[..128].to_vec()).collect();
    assert_balanced(&blocks);
    assert_eq!(blocks.iter().collect::<HashSet<_>>().len(), blocks.len());
}

#[test]
fn chunks_can_be_finished_in_any_order() {
    let mut link = Link::new(6);
    let [[(a0, to_a0), (b0, to_b0)], [(a1, to_a1), _]] = [link.begin(), link.begin()];
    a1.finish(&to_a1).unwrap();
    let (a, b) = (&a0.finish(&to_a0).unwrap()[0], &b0.finish(&to_b0).unwrap()[0]);
    assert_eq!(b.chosen[0], a.offered[(b.choices & 1) as usize][0]);
}

#[test]
fn points_outside_the_group_and_the_identity_are_refused() {
    let mut rng = StdRng::seed_from_u64(7);
    // The identity, a non-canonical field element, and a negative one (RFC 9496 section 4.3.1).
    for point in [[0; 32], [0xff; 32], array::from_fn(|i| u8::from(i == 0))] {
        assert_eq!(Offered::new(&mut rng).0.answer(&point, &mut rng).err(), Some(Error::Point));

        let (_, offer) = Offered::new(&mut rng);
        let (party, mut answer) = Offered::new(&mut rng).0.answer(&offer, &mut rng).unwrap();
        answer[127 * 32..].copy_from_slice(&point);
        assert_eq!(party.finish(&answer).err(), Some(Error::Point));
    }
}

#[test]
fn messages_of_the_wrong_length_are_refused() {
    let mut link = Link::new(8);
    let wrong = |right: usize| [0, right - 1, right + 1, 2 * right].map(|length| vec![1; length]);
    for ((offer, answer), matrix) in wrong(32).iter().zip(wrong(128 * 32)).zip(wrong(MATRIX_BYTES)) {
        let rng = &mut link.rng;
        assert!(matches!(Offered::new(rng).0.answer(offer, rng), Err(Error::Length { .. })));
        let (party, offer) = (Offered::new(rng).0, Offered::new(rng).1);
        assert!(matches!(party.answer(&offer, rng).unwrap().0.finish(&answer), Err(Error::Length { .. })));
        let [(chunk, _), _] = link.begin();
        assert!(matches!(chunk.finish(&matrix), Err(Error::Length { .. })));
    }
}
