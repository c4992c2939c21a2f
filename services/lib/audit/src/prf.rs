//! The keyed function of a packet, built as UMAC is: NH compresses each chunk, and CBC-MAC runs over the results.
//!
//! NH on 64-bit words is 2⁻⁶⁴-almost-Δ-universal (Black, Halevi, Krawczyk, Krovetz and Rogaway, CRYPTO 1999), and a
//! PRF of an almost-universal hash is a PRF. The packet's length is added to each result, so that inputs of different
//! lengths differ from their first block, as CBC-MAC needs. A packet of up to 1,536 bytes costs one block.
//!
//! The block cipher is Even and Mansour's, `π(x xor k) xor k`, where π is AES under a public key. That lets the packets
//! of different verifiers share one vector call.

use std::sync::LazyLock;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Block};

use crate::AuditKey;

/// NH multiplies the two words of a pair.
const PAIR: usize = 16;
const CHUNK: usize = 1536;
/// The blocks that the aes crate's widest backend takes at once. It does fewer one by one.
pub(crate) const BURST: usize = 64;

static PERMUTATION: LazyLock<Aes128Enc> = LazyLock::new(|| Aes128Enc::new(&[0; 16].into()));

/// A tag is [`Prf::start`], then [`permute`], then [`Prf::finish`].
#[repr(C)]
pub(crate) struct Prf {
    whitening: u128,
    nh: [[u8; PAIR]; CHUNK / PAIR],
}

/// Applies π to the first `used` blocks, and perhaps to the others.
pub(crate) fn permute(blocks: &mut [Block; BURST], used: usize) {
    PERMUTATION.encrypt_blocks(&mut blocks[..if used > BURST / 4 { BURST } else { used }]);
}

impl Prf {
    pub fn new(key: &AuditKey) -> Self {
        let mut stream = std::array::from_fn(|counter| Block::from((counter as u128).to_le_bytes()));
        Aes128Enc::new(&key.nh_seed.into()).encrypt_blocks(&mut stream);
        Self { whitening: u128::from_le_bytes(key.whitening), nh: stream.map(Into::into) }
    }

    #[inline(always)]
    pub fn start(&self, packet: &[u8]) -> Block {
        self.whitened(if packet.len() <= CHUNK { self.nh(packet, packet.len()) } else { self.chain(packet) })
    }

    #[inline(always)]
    pub fn finish(&self, permuted: &Block) -> u128 {
        u128::from_le_bytes(permuted.0) ^ self.whitening
    }

    #[inline(always)]
    fn whitened(&self, input: u128) -> Block {
        (input ^ self.whitening).to_le_bytes().into()
    }

    /// The input of CBC-MAC's last block.
    fn chain(&self, packet: &[u8]) -> u128 {
        let link = |state, next: u128| {
            let mut block = self.whitened(state);
            PERMUTATION.encrypt_block(&mut block);
            self.finish(&block) ^ next
        };
        packet.chunks(CHUNK).map(|chunk| self.nh(chunk, packet.len())).reduce(link).unwrap_or_default()
    }

    /// The last pair is the chunk's last 16 bytes, which may overlap the pair before: that spares a copy for padding.
    #[inline(always)]
    fn nh(&self, chunk: &[u8], length: usize) -> u128 {
        let (pairs, _) = chunk[..chunk.len().saturating_sub(1)].as_chunks();
        let last = chunk.last_chunk().copied().unwrap_or_else(|| padded(chunk));
        let start = product(&last, &self.nh[pairs.len()]).wrapping_add(length as u128);
        pairs.iter().zip(&self.nh).fold(start, |sum, (pair, key)| sum.wrapping_add(product(pair, key)))
    }
}

#[inline(always)]
fn product(pair: &[u8; PAIR], key: &[u8; PAIR]) -> u128 {
    let (pair, key) = (u128::from_le_bytes(*pair), u128::from_le_bytes(*key));
    let word = |shift: u32| u128::from(((pair >> shift) as u64).wrapping_add((key >> shift) as u64));
    word(0) * word(64)
}

#[cold]
fn padded(short: &[u8]) -> [u8; PAIR] {
    let mut pair = [0; PAIR];
    pair[..short.len()].copy_from_slice(short);
    pair
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn tag(packet: &[u8]) -> u128 {
        let prf = Prf::new(&AuditKey { nh_seed: [1; 16], whitening: [2; 16] });
        let mut blocks = [prf.start(packet); BURST];
        permute(&mut blocks, 1);
        prf.finish(&blocks[0])
    }

    /// An enclave and a verifier of different builds must agree. These come from big integers and OpenSSL's AES.
    #[test]
    fn known_answers() {
        let bytes: Vec<_> = (0..4000).map(|index| (index % 251) as u8).collect();
        for (length, expected) in [
            (46, 0xd350e06a868b243bedcbdc9eb58ee614),
            (48, 0x9ce306bc988f22923b126fdbaf037589),
            (1536, 0x4eea74e187a6e798fdf71fc59482ee41),
            (1540, 0x5fc5238c29e0f18f47f72789b62b9adb),
            (4000, 0x921692bfb3478c17f385a69889d3101c),
        ] {
            assert_eq!(tag(&bytes[..length]), expected, "{length}");
        }
    }

    #[test]
    fn every_byte_and_the_length_count() {
        let mut tags = HashSet::new();
        assert!((0..3200).all(|length| tags.insert(tag(&vec![0; length]))));
        for length in [15, 16, 17, 46, 1500, 1536, 1537, 3100] {
            for at in 0..length {
                let mut packet = vec![0; length];
                packet[at] = 1 << (at % 8);
                assert!(tags.insert(tag(&packet)), "byte {at} of {length}");
            }
        }
    }
}
