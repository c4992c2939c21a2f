//! EXPORT-ALL against the plaintext reference.

use super::*;
use crate::Error;

fn check(link: &mut Link, batch: &Batch, slice_bundles: usize) {
    let mut parties = batch.parties(&mut link.rng);
    let due = batch.due();
    assert_eq!(parties[0].output_bytes(), due.len() * 16);
    let mut bundles = link.bundles(parties[0].bundles_wanted()).map(Vec::into_iter);
    let mut joined = Vec::new();
    while parties[0].bundles_wanted() > 0 {
        joined.extend(run_slice(&mut parties, bundles.each_mut().map(|b| b.take(slice_bundles).collect())));
    }
    assert_eq!(joined.len(), due.len());
    for (i, (output, (key, exported))) in joined.into_iter().zip(due).enumerate() {
        assert_eq!(output == key, exported, "output {i} of {} × {}", batch.keys.len(), batch.recipients);
    }
}

#[test]
fn random_policies_give_what_the_plaintext_gives() {
    let mut link = Link::new(1);
    for recipients in [0, 1, 7, 8, 9, 63, 64, 65, 94, 127, 128, 129, 255, 256, 257, 511, 512, 513, 750, 1024] {
        for routes in [0, 1, 2, 7, 127, 128, 129, 300] {
            let batch = Batch::random(&mut link.rng, routes, recipients);
            let slice_bundles = link.rng.random_range(1..200);
            check(&mut link, &batch, slice_bundles);
        }
    }
}

#[test]
fn export_to_all_and_to_nobody_at_the_widest_directory() {
    let mut link = Link::new(2);
    for policy in [0x00, 0xff] {
        let mut batch = Batch::random(&mut link.rng, 3, 8192);
        batch.bits.fill(policy);
        check(&mut link, &batch, usize::MAX);
    }
}

#[test]
fn shares_of_the_wrong_shape_are_refused() {
    let party =
        |bytes, recipients| Party::new(Shares { keys: vec![[0; 16]; 3], bits: vec![0; bytes] }, recipients).err();
    assert_eq!(party(5, 9).unwrap().to_string(), "the share of the export bits has 5 bytes instead of 6");
    assert!(party(7, 9).is_some() && party(6, 9).is_none());
    assert_eq!(party(0, usize::MAX), Some(Error::TooLarge));
}

#[test]
fn a_slice_refuses_wrong_lengths_and_writes_nothing() {
    let mut link = Link::new(3);
    for (corrections, room) in [(0, 160), (15, 160), (32, 160), (16, 144), (16, 176)] {
        let [mut party, _] = Batch::random(&mut link.rng, 2, 5).parties(&mut link.rng);
        let [bundles, _] = link.bundles(1);
        let mut output = vec![0; room];
        let result = party.slice(bundles).0.finish(&vec![0; corrections], &mut output);
        assert!(matches!(result, Err(Error::Length { .. })));
        assert_eq!(output, vec![0; room]);
    }
}
