//! What a denied recipient can do with both outputs and everything that one server holds.

use std::collections::HashSet;

use super::*;

const ROUTES: usize = 128;
const RECIPIENTS: usize = 128;

/// Runs a batch that is denied to all. Gives each output's key, and what is left of the joined output once the
/// colluding server has removed the two messages that it offered.
fn collude(link: &mut Link, bundles: [Vec<Bundle>; 2], server: usize) -> Vec<(Block, Block)> {
    let mut batch = Batch::random(&mut link.rng, ROUTES, RECIPIENTS);
    batch.bits.fill(0);
    let known: Vec<_> =
        bundles[server].iter().flat_map(|b| (0..128).map(|i| xor(b.offered[0][i], b.offered[1][i]))).collect();
    let joined = run_slice(&mut batch.parties(&mut link.rng), bundles);
    (0..ROUTES * RECIPIENTS).map(|i| (batch.keys[i % ROUTES], xor(joined[i], known[i]))).collect()
}

/// The recipient knows the first route's key, as it does for a route of its own, so it learns the mask on that one
/// output. Counts the other keys that the same mask opens.
fn keys_opened(view: &[(Block, Block)]) -> usize {
    let mask = xor(view[0].0, view[0].1);
    view[1..].iter().filter(|(key, left)| xor(*left, mask) == *key).count()
}

#[test]
fn a_denied_output_keeps_a_fresh_mask_that_the_colluding_server_never_held() {
    for server in [0, 1] {
        let mut link = Link::new(1);
        let bundles = link.bundles(CHUNK_BUNDLES);
        let held: HashSet<Block> = (bundles[server].iter())
            .flat_map(|bundle| [&bundle.offered[0], &bundle.offered[1], &bundle.chosen])
            .flat_map(|row| row.iter().copied())
            .collect();
        let chosen: Vec<Block> = bundles[server].iter().flat_map(|bundle| bundle.chosen.iter().copied()).collect();
        let view = collude(&mut link, bundles, server);
        assert_eq!(keys_opened(&view), 0);

        // With the chosen message removed too, the mask is exactly the message that this server did not choose.
        let masks: Vec<_> =
            view.iter().zip(chosen).map(|((key, left), chosen)| xor(xor(*key, *left), chosen)).collect();
        assert_balanced(&masks);
        assert_eq!(masks.iter().collect::<HashSet<_>>().len(), masks.len());
        assert!(masks.iter().all(|mask| !held.contains(mask)));
    }
}

#[test]
fn the_same_attack_opens_every_key_when_the_ots_are_not_hashed() {
    let mut link = Link::new(2);
    let raw = link.begin().map(|(chunk, matrix)| chunk.correlate(&matrix).unwrap().collect());
    assert_eq!(keys_opened(&collude(&mut link, raw, 0)), ROUTES * RECIPIENTS - 1);
}

#[test]
fn corrections_are_uniform_whatever_the_bits_are() {
    let mut link = Link::new(3);
    for byte in [0x00, 0xff] {
        let shares = Shares { keys: vec![[0; 16]; 1024], bits: vec![byte; 1024 * 16] };
        let [bundles, _] = link.bundles(1024);
        let (_, corrections) = Party::new(shares, 128).unwrap().slice(bundles);
        assert_balanced(corrections.as_chunks().0);
    }
}
