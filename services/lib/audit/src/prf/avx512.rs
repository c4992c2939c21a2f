//! The last 64 bytes of each packet, which in a flood are often all of it, four packets to a vector.
//!
//! This only loads, pads and arranges blocks. The aes crate encrypts them.

#![expect(unsafe_code, reason = "vector loads and stores take pointers")]

use std::arch::{is_x86_feature_detected as has, x86_64::*};

use aes::Block;

use super::{BLOCK, BURST, Prf, body, permute};

/// The bytes of a vector.
pub const TAIL: usize = 64;
const QUADS: usize = BURST / 4;

/// Masks for a tail of some length.
#[derive(Clone, Copy)]
struct Shape {
    bytes: u64,
    padding: u64,
    /// In a byte for each of its blocks, the two words of the first of four packets.
    present: u32,
    /// The two words of its last block.
    last: u8,
    is_padded: bool,
}

static SHAPES: [Shape; TAIL + 1] = {
    let mut shapes = [Shape { bytes: 0, padding: 1, present: 0b11, last: 0b11, is_padded: true }; TAIL + 1];
    let mut length = 1;
    while length <= TAIL {
        let (bytes, last) = (u64::MAX >> (TAIL - length), (length - 1) / BLOCK);
        let (present, is_padded) = (0x0303_0303 >> (24 - 8 * last), length % BLOCK != 0);
        shapes[length] = Shape { bytes, padding: bytes.wrapping_add(1), present, last: 0b11 << (2 * last), is_padded };
        length += 1;
    }
    shapes
};

/// Shows that the processor has the instructions. An enclave is compiled for one that has, and so never asks.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (has!("avx512f") && has!("avx512bw")).then_some(Self(()))
    }

    /// Takes each state, which has absorbed its packet's [`body`] in units of [`TAIL`], to its tag.
    #[inline(always)]
    pub fn finish<'a>(self, states: &mut [Block; BURST], packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf) {
        // SAFETY: `self` shows that the processor has the features.
        unsafe { finish(states, packets, prf) }
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
fn finish<'a>(states: &mut [Block; BURST], packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf) {
    let quads = packets.len().div_ceil(4).min(QUADS);
    // For each four packets: their first blocks, their second and so on, and in a byte for each of those, which exist.
    let (mut blocks, mut present) = ([[_mm512_setzero_si512(); 4]; QUADS], [0; QUADS]);
    let mut subkeys = [[Block::default(); 4]; QUADS];
    for quad in 0..quads {
        let mut tails = [_mm512_setzero_si512(); 4];
        for lane in 0..4 {
            let place = (4 * quad + lane).min(packets.len() - 1);
            let (tail, shape) = tail(packets[place]);
            let subkey = &prf(place).subkeys[usize::from(shape.is_padded)];
            tails[lane] = _mm512_mask_xor_epi64(tail, shape.last, tail, broadcast(&subkey.0));
            subkeys[quad][lane] = *subkey;
            present[quad] |= shape.present << (2 * lane);
        }
        blocks[quad] = transpose(tails);
    }

    let any = present.iter().fold(0, |any, present| any | present);
    let mut mixed = [Block::default(); BURST];
    for step in (0..4).take_while(|step| any >> (8 * step) != 0) {
        for ((mixed, states), blocks) in mixed.as_chunks_mut().0.iter_mut().zip(states.as_chunks().0).zip(&blocks) {
            store(mixed, _mm512_xor_si512(load(states), blocks[step]));
        }
        permute(&mut mixed, packets.len());
        // A packet that has no such block keeps its state.
        for ((states, mixed), present) in states.as_chunks_mut().0.iter_mut().zip(mixed.as_chunks().0).zip(present) {
            store(states, _mm512_mask_mov_epi64(load(states), (present >> (8 * step)) as u8, load(mixed)));
        }
    }
    for (states, subkeys) in states.as_chunks_mut().0.iter_mut().zip(&subkeys) {
        store(states, _mm512_xor_si512(load(states), load(subkeys)));
    }
}

/// What follows a packet's [`body`], then a byte of 1 if there is room, and zeros.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn tail(packet: &[u8]) -> (__m512i, &'static Shape) {
    let bytes = if packet.len() <= TAIL { packet } else { &packet[body(packet, TAIL).len()..] };
    let shape = &SHAPES[bytes.len()];
    // SAFETY: it reads only the bytes that the mask names, which are those of the slice.
    (
        unsafe { _mm512_mask_loadu_epi8(_mm512_maskz_set1_epi8(shape.padding, 1), shape.bytes, bytes.as_ptr().cast()) },
        shape,
    )
}

/// Block `i` of vector `j` becomes block `j` of vector `i`.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let evens = |x, y| _mm512_shuffle_i64x2::<0b10_00_10_00>(x, y);
    let odds = |x, y| _mm512_shuffle_i64x2::<0b11_01_11_01>(x, y);
    let [ab_even, cd_even, ab_odd, cd_odd] = [evens(a, b), evens(c, d), odds(a, b), odds(c, d)];
    [evens(ab_even, cd_even), evens(ab_odd, cd_odd), odds(ab_even, cd_even), odds(ab_odd, cd_odd)]
}

#[inline]
#[target_feature(enable = "avx512f")]
fn broadcast(block: &[u8; BLOCK]) -> __m512i {
    // SAFETY: it reads the block's 16 bytes.
    _mm512_broadcast_i32x4(unsafe { _mm_loadu_si128(block.as_ptr().cast()) })
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(blocks: &[Block; 4]) -> __m512i {
    // SAFETY: it reads the blocks' 64 bytes.
    unsafe { _mm512_loadu_si512(blocks.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn store(blocks: &mut [Block; 4], vector: __m512i) {
    // SAFETY: it writes the blocks' 64 bytes.
    unsafe { _mm512_storeu_si512(blocks.as_mut_ptr().cast(), vector) }
}
