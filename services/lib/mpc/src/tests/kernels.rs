//! Each kernel, on each instruction set that the processor has, against its plain twin.

use aes::cipher::{BlockCipherEncrypt, KeyInit};

use super::*;
use crate::{
    cipher::{Cipher, counters},
    transpose::transpose,
    vector::Vectors,
};

#[test]
fn transposition_moves_every_bit_as_the_definition_says() {
    let mut rng = StdRng::seed_from_u64(1);
    for vectors in Vectors::available() {
        for width in [1, 2, 3, 4, 5, 17, 128] {
            let before: [Vec<Block>; 128] = array::from_fn(|_| (0..width).map(|_| rng.random()).collect());
            let mut after = before.clone();
            transpose(vectors, &mut after);
            for (i, row) in after.iter().enumerate() {
                for (t, block) in row.iter().enumerate() {
                    assert!((0..128).all(|j| bit(block, j) == bit(&before[j][t], i)), "{vectors:?}, width {width}");
                }
            }
        }
    }
}

#[test]
fn xor_kernels_equal_a_loop_over_blocks() {
    let mut rng = StdRng::seed_from_u64(2);
    for vectors in Vectors::available() {
        for length in 0..=128 {
            let (target, source, bits): ([Block; 128], [Block; 128], u128) = rng.random();
            let (mut all, mut some) = (target, target);
            vectors.xor(&mut all[..length], &source);
            vectors.xor_where(&mut some[..length], &source, bits);
            for i in 0..128 {
                let expected = |changed| if changed { xor(target[i], source[i]) } else { target[i] };
                assert_eq!(all[i], expected(i < length), "{vectors:?}");
                assert_eq!(some[i], expected(i < length && bits >> i & 1 == 1), "{vectors:?}");
            }
        }
    }
}

#[test]
fn the_hash_equals_its_formula_block_by_block() {
    let (key, inputs): (Block, [Block; 128]) = StdRng::seed_from_u64(3).random();
    let permute = |block: Block| -> Block {
        let mut block = block.into();
        aes::Aes128::new(&key.into()).encrypt_block(&mut block);
        block.into()
    };
    for vectors in Vectors::available() {
        let mut hashed = inputs;
        Cipher::new(key).hash(vectors, &mut hashed, &counters(5));
        for (tweak, (input, hashed)) in (5u128 << 64..).zip(inputs.into_iter().zip(hashed)) {
            assert_eq!(hashed, xor(permute(xor(permute(input), tweak.to_le_bytes())), permute(input)));
        }
    }
}

#[test]
fn a_plane_holds_one_bit_of_each_byte() {
    for bytes in [[0; 128], [0xff; 128], StdRng::seed_from_u64(4).random()] {
        for position in 0..8 {
            let gathered = crate::and::plane(&bytes, position).to_le_bytes();
            assert!((0..128).all(|i| bit(&gathered, i) == bit(&bytes, 8 * i + position)));
        }
    }
}
