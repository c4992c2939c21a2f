//! The two uses of AES in OT extension: stretching a seed, and breaking a correlation.

use std::array;

use aes::{
    Aes128Enc,
    cipher::{Array, BlockCipherEncrypt, KeyInit},
};

use crate::{BITS, Block, vector::Vectors};

/// AES-128 under one key. The `aes` crate picks VAES, AES-NI, the ARMv8 instructions or bit slicing at run time.
pub(crate) struct Cipher(Aes128Enc);

impl Cipher {
    pub(crate) fn new(key: Block) -> Self {
        Self(Aes128Enc::new(&key.into()))
    }

    pub(crate) fn encrypt(&self, blocks: &mut [Block]) {
        self.0.encrypt_blocks(Array::cast_slice_from_core_mut(blocks));
    }

    /// Fills `output`, which is as long as `counters`, with this seed's stream.
    pub(crate) fn stretch(&self, counters: &[Block], output: &mut [Block]) {
        let (counters, output) = (Array::cast_slice_from_core(counters), Array::cast_slice_from_core_mut(output));
        self.0.encrypt_blocks_b2b(counters, output).expect("a row has a block for each counter");
    }

    /// Replaces each `x` with `π(π(x) ^ tweak) ^ π(x)`, which is tweakable correlation robust (Guo, Katz, Wang and Yu,
    /// "Efficient and Secure Multiparty Computation from Fixed-Key Block Ciphers", section 7.4).
    pub(crate) fn hash(&self, vectors: Vectors, blocks: &mut [Block], tweaks: &[Block; BITS]) {
        self.encrypt(blocks);
        let mut outer = *tweaks;
        vectors.xor(&mut outer, blocks);
        self.encrypt(&mut outer);
        vectors.xor(blocks, &outer);
    }
}

/// The run of 128 consecutive counters with this number. Different runs have no counter in common.
pub(crate) fn counters(run: u64) -> [Block; BITS] {
    array::from_fn(|i| (u128::from(run) << 64 | i as u128).to_le_bytes())
}
