//! From a header to its key under each mask, and from a key to its token.

use aes::{
    Aes128Enc,
    cipher::{Array, BlockCipherEncrypt, KeyInit},
};
use ixward_packet::Family;

use crate::{Bits, Mask};

pub type Block = [u8; 16];

#[inline(always)]
fn xor(block: Block, with: u128) -> Block {
    (u128::from_le_bytes(block) ^ with).to_le_bytes()
}

fn encrypt(cipher: &Aes128Enc, blocks: &mut [Block]) {
    cipher.encrypt_blocks(Array::cast_slice_from_core_mut(blocks));
}

/// What a header is read as. No two kinds share a key, and no row is a probe's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    V4,
    V6,
    Probe,
}

impl From<Family> for Kind {
    fn from(family: Family) -> Self {
        match family {
            Family::V4 => Self::V4,
            Family::V6 => Self::V6,
        }
    }
}

/// `PRF_K(mask id, header & mask)`, as CBC-MAC. The first block names the mask, and the mask fixes how many blocks
/// follow, so no input is a prefix of another.
pub struct Prf {
    cipher: Aes128Enc,
    /// By kind and mask: the mask, and the state after the first block.
    starts: [Vec<(Bits, Block)>; 3],
}

impl Prf {
    pub fn new(key: Block, masks: &[Mask]) -> Self {
        let cipher = Aes128Enc::new(&key.into());
        let starts = [Kind::V4, Kind::V6, Kind::Probe].map(|kind| {
            let name = |id: usize| ((kind as u128) << 64 | id as u128).to_le_bytes();
            let mut states: Vec<Block> = (0..masks.len()).map(name).collect();
            encrypt(&cipher, &mut states);
            masks.iter().map(|mask| [mask.v4, mask.v6, Bits::default()][kind as usize]).zip(states).collect()
        });
        Self { cipher, starts }
    }

    pub fn masks(&self) -> usize {
        self.starts[0].len()
    }

    /// The key of one row.
    pub fn key(&self, kind: Kind, mask: usize, value: Bits) -> Block {
        let mut keys = Vec::with_capacity(1);
        self.keys_under(&self.starts[kind as usize][mask..=mask], &[value], &mut keys);
        keys[0]
    }

    /// The keys of at least one header under every mask, mask by mask.
    pub fn keys(&self, kind: Kind, headers: &[Bits], keys: &mut Vec<Block>) {
        self.keys_under(&self.starts[kind as usize], headers, keys);
    }

    fn keys_under(&self, starts: &[(Bits, Block)], headers: &[Bits], keys: &mut Vec<Block>) {
        keys.clear();
        for &(mask, start) in starts {
            keys.extend(headers.iter().map(|header| xor(start, header.0[0] & mask.0[0])));
        }
        encrypt(&self.cipher, keys);
        for ((mask, _), keys) in starts.iter().zip(keys.chunks_exact_mut(headers.len())) {
            for word in (1..3).filter(|&word| mask.0[word] != 0) {
                keys.iter_mut().zip(headers).for_each(|(key, header)| *key = xor(*key, header.0[word] & mask.0[word]));
                encrypt(&self.cipher, keys);
            }
        }
    }
}

/// A batch's name under one key: the entry's core, and the serial of its first packet there.
#[derive(Clone, Copy)]
pub struct Batch {
    pub lane: u8,
    pub first: u64,
}

impl Batch {
    /// What is hashed for a key that has occurred `count` times before in this batch.
    #[inline(always)]
    pub fn tweak(self, key: Block, count: u16) -> Block {
        xor(key, u128::from(self.first) << 64 | u128::from(self.lane) << 16 | u128::from(count))
    }
}

/// 64 bits of `AES_fixed(z) ^ z`, which is correlation robust (Guo, Katz, Wang and Yu, 2020).
pub struct Hash {
    cipher: Aes128Enc,
    scratch: Vec<Block>,
}

impl Hash {
    pub fn new() -> Self {
        Self { cipher: Aes128Enc::new(&(*b"ixward splitbox1").into()), scratch: Vec::new() }
    }

    pub fn tokens<'a>(&'a mut self, inputs: &'a [Block]) -> impl Iterator<Item = u64> + 'a {
        self.scratch.resize(inputs.len(), [0; 16]);
        let outputs = Array::cast_slice_from_core_mut(&mut self.scratch);
        self.cipher.encrypt_blocks_b2b(Array::cast_slice_from_core(inputs), outputs).expect("the lengths are equal");
        self.scratch.iter().zip(inputs).map(|(output, input)| low_half(output) ^ low_half(input))
    }
}

#[inline(always)]
pub fn low_half(block: &Block) -> u64 {
    u128::from_le_bytes(*block) as u64
}
