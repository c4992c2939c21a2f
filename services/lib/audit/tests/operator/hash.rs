//! The batched hash against Chaskey's mode written out plainly, and that against its authors' test vectors.

use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use ixward_audit::{AuditKey, Role, Tally};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

/// Blocks are little-endian numbers.
fn mode(permute: impl Fn(u128) -> u128, key: u128, message: &[u8]) -> u128 {
    let times_two = |value: u128| if value >> 127 == 0 { value << 1 } else { value << 1 ^ 0x87 };
    let (mut padded, mut subkey) = (message.to_vec(), times_two(key));
    if message.is_empty() || !message.len().is_multiple_of(16) {
        padded.push(1);
        padded.resize(padded.len().next_multiple_of(16), 0);
        subkey = times_two(subkey);
    }
    let mut blocks: Vec<_> = padded.as_chunks().0.iter().map(|block| u128::from_le_bytes(*block)).collect();
    *blocks.last_mut().expect("there is a block") ^= subkey;
    blocks.into_iter().fold(key, |state, block| permute(state ^ block)) ^ subkey
}

fn from_words(words: [u32; 4]) -> u128 {
    words.into_iter().rev().fold(0, |number, word| number << 32 | u128::from(word))
}

/// The permutation that the test vectors were made with.
fn chaskeys_own(state: u128) -> u128 {
    let mut v = [0, 32, 64, 96].map(|shift| (state >> shift) as u32);
    for _ in 0..8 {
        for (sum, other, turn_other, turn_sum) in [(0, 1, 5, 16), (2, 3, 8, 0), (0, 3, 13, 0), (2, 1, 7, 16)] {
            v[sum] = v[sum].wrapping_add(v[other]);
            v[other] = v[other].rotate_left(turn_other) ^ v[sum];
            v[sum] = v[sum].rotate_left(turn_sum);
        }
    }
    from_words(v)
}

#[test]
fn the_plain_mode_gives_the_published_tags() {
    let (key, message) = (from_words([0x833d3433, 0x009f389f, 0x2398e64f, 0x417acf39]), Vec::from_iter(0..17));
    for (length, tag) in [
        (0, [0x792e8fe5, 0x75ce87aa, 0x2d1450b5, 0x1191970b]),
        (15, [0x51b94da4, 0xefcc4de8, 0x192412ea, 0xbbc170dd]),
        (16, [0x79271ca9, 0xd66a1c71, 0x81ca474e, 0x49831cad]),
        (17, [0x048da968, 0x4e25d096, 0x2d6cf897, 0xbc3959ca]),
    ] {
        assert_eq!(mode(chaskeys_own, key, &message[..length]), from_words(tag), "{length}");
    }
}

#[test]
fn bursts_of_mixed_lengths_and_keys_count_as_the_plain_mode_over_aes_says() {
    const STRATA: u32 = 20;
    let cipher = Aes128::new(&[0; 16].into());
    let aes = |state: u128| {
        let mut block = state.to_le_bytes().into();
        cipher.encrypt_block(&mut block);
        u128::from_le_bytes(block.into())
    };
    let verifier = |(seed, role, width): (u64, Role, usize)| {
        let mut secret = [0; 16];
        StdRng::seed_from_u64(seed).fill_bytes(&mut secret);
        let tally = Tally::new(role, 1).with_keys(&[AuditKey::random(&mut StdRng::seed_from_u64(seed))]);
        (tally, u128::from_le_bytes(secret), width)
    };
    let verifiers = [(1, Role::Victim, 1024), (2, Role::Neighbour, 128), (3, Role::Neighbour, 128)].map(verifier);
    let mut expected = verifiers.each_ref().map(|(_, _, width)| vec![0; STRATA as usize * width]);
    let mut rng = StdRng::seed_from_u64(4);
    for size in 0..300 {
        let (is_mixed, lengths) = (size % 2 == 0, [0..50, 46..47, 0..1600][size % 3].clone());
        let mut packet = |_| {
            let bytes: Vec<u8> = (0..rng.random_range(lengths.clone())).map(|_| rng.random()).collect();
            (if is_mixed { rng.random_range(0..3) } else { 0 }, bytes)
        };
        let packets: Vec<(usize, _)> = (0..size / 2).map(&mut packet).collect();
        if is_mixed {
            Tally::add_each(0, packets.iter().map(|(who, bytes)| (&verifiers[*who].0, &bytes[..])));
        } else {
            verifiers[0].0.add(0, &Vec::from_iter(packets.iter().map(|(_, bytes)| &bytes[..])));
        }
        for (who, bytes) in &packets {
            let (_, key, width) = &verifiers[*who];
            let tag = mode(aes, *key, bytes);
            let stratum = tag.trailing_zeros().min(STRATA - 1) as usize;
            expected[*who][stratum * width + (tag >> 32) as usize % width] += 1;
        }
    }
    for ((tally, ..), expected) in verifiers.iter().zip(expected) {
        assert!(tally.snapshot()[0].cells().eq(expected));
    }
}
