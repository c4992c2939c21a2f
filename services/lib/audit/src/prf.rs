//! The keyed function of a packet: `AES(POLYVAL(packet, zero-padded to 64 bytes) xor length)`.
//!
//! A block cipher over an almost-XOR-universal hash is a PRF. AES-GCM-SIV makes its tag this way (RFC 8452, section 4).

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Block};
use polyval::universal_hash::UhfBackend;
use polyval::{ParBlocks, Polyval};

use crate::AuditKey;

/// POLYVAL takes four blocks for each reduction.
const STRIDE: usize = 64;

pub(crate) struct Prf {
    polyval: Polyval,
    aes: Aes128Enc,
}

impl Prf {
    pub fn new(key: &AuditKey) -> Self {
        Self { polyval: Polyval::new(&key.polyval.into()), aes: Aes128Enc::new(&key.aes.into()) }
    }

    /// The first half, whose output must stay secret.
    #[inline]
    pub fn compress(&self, packet: &[u8]) -> Block {
        let mut polyval = self.polyval.clone();
        for chunk in packet.chunks(STRIDE) {
            let mut blocks = ParBlocks::default();
            Block::slice_as_flattened_mut(&mut blocks)[..chunk.len()].copy_from_slice(chunk);
            polyval.proc_par_blocks(&blocks);
        }
        let hash = u128::from_le_bytes(polyval::universal_hash::UniversalHash::finalize(polyval).into());
        (hash ^ packet.len() as u128).to_le_bytes().into()
    }

    /// The second half.
    #[inline]
    pub fn finish(&self, compressed: &mut [Block]) {
        self.aes.encrypt_blocks(compressed);
    }
}
