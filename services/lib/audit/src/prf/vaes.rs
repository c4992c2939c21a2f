//! The mode for sixteen packets at a time, two to a vector. Their states stay in registers from block to block.

#![expect(unsafe_code, reason = "vector loads and stores take pointers")]

use std::arch::{is_x86_feature_detected as has, x86_64::*};
use std::array;
use std::ops::Range;

use aes::Block;

use super::{BLOCK, BURST, Prf};

/// Enough to keep both AES units busy.
const VECTORS: usize = 8;
const GROUP: usize = 2 * VECTORS;

type States = [__m256i; VECTORS];

/// The round keys of AES-128 under the key of zeros, after the first, which is zero (FIPS 197, section 5.2).
const ROUND_KEYS: [u128; 10] = [
    0x62636363_62636363_62636363_62636363,
    0x9b9898c9_f9fbfbaa_9b9898c9_f9fbfbaa,
    0x90973450_696ccffa_f2f45733_0b0fac99,
    0xee06da7b_876a1581_759e42b2_7e91ee2b,
    0x7f2e2b88_f8443e09_8dda7cbb_f34b9290,
    0xec614b85_1425758c_99ff0937_6ab49ba7,
    0x21751787_3550620b_acaf6b3c_c61bf09b,
    0x0ef90333_3ba96138_97060a04_511dfa9f,
    0xb1d4d8e2_8a7db9da_1d7bb3de_4c664941,
    0xb4ef5bcb_3e92e211_23e951cf_6f8f188e,
];

/// By a packet's length modulo 16: the shuffle that takes its last 16 bytes to its last block, and that block's padding.
static ENDINGS: [[[u8; BLOCK]; 2]; BLOCK] = {
    let mut endings = [[0x0f0e0d0c_0b0a0908_07060504_03020100_u128.to_le_bytes(), [0; BLOCK]]; BLOCK];
    let mut bytes = 1;
    while bytes < BLOCK {
        let shuffle = u128::from_le_bytes(endings[0][0]) >> (128 - 8 * bytes) | u128::MAX << (8 * bytes);
        endings[bytes] = [shuffle.to_le_bytes(), (1u128 << (8 * bytes)).to_le_bytes()];
        bytes += 1;
    }
    endings
};

/// Shows that the processor has the instructions. An enclave is compiled for one that has, and so never asks.
#[derive(Clone, Copy)]
pub struct Vaes(());

impl Vaes {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (has!("avx2") && has!("vaes")).then_some(Self(()))
    }

    /// [`super::tags`]. It gives up, and says so, if a packet is shorter than a block, which no IP packet is.
    #[inline(always)]
    pub fn tags<'a>(self, packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf, tags: &mut [Block; BURST]) -> bool {
        // SAFETY: `self` shows that the processor has the features.
        unsafe { all(packets, prf, tags) }
    }
}

/// The blocks that every packet has at its end are done in step. What a longer one has before those is done first.
#[target_feature(enable = "avx2,vaes")]
fn all<'a>(packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf, tags: &mut [Block; BURST]) -> bool {
    assert!(packets.len() <= BURST);
    let (mut shortest, mut longest, mut subkeys) = (usize::MAX, 0, [[ZERO; GROUP]; BURST / GROUP]);
    let (mut lasts, mut ends) = (subkeys, [[std::ptr::null(); GROUP]; BURST / GROUP]);
    for (place, packet) in packets.iter().enumerate() {
        let (Some(end), prf) = (packet.last_chunk(), prf(place)) else { return false };
        let ([shuffle, padding], subkey) = (&ENDINGS[packet.len() % BLOCK], load(&prf.subkey(packet).0));
        let last = _mm_xor_si128(_mm_shuffle_epi8(load(end), load(shuffle)), load(padding));
        tags[place] = prf.key;
        subkeys.as_flattened_mut()[place] = subkey;
        lasts.as_flattened_mut()[place] = _mm_xor_si128(last, subkey);
        ends.as_flattened_mut()[place] = packet.as_ptr().wrapping_add((packet.len() - 1) / BLOCK * BLOCK);
        (shortest, longest) = (shortest.min(packet.len()), longest.max(packet.len()));
    }
    let common = (shortest - 1) / BLOCK;
    if longest.div_ceil(BLOCK) > common + 1 {
        let mut heads = [&[][..]; BURST];
        for (head, packet) in heads.iter_mut().zip(packets) {
            *head = &packet.as_chunks().0[..(packet.len() - 1) / BLOCK - common];
        }
        super::absorb(tags, &mut heads[..packets.len()], |states, heads, blocks| advance(states, heads, blocks));
    }
    // A short group is filled up with the first packet.
    let (groups, first) = (packets.len().div_ceil(GROUP), ends[0][0]);
    ends.as_flattened_mut()[packets.len()..groups * GROUP].fill(first);
    for (group, tags) in tags.as_chunks_mut().0.iter_mut().enumerate().take(groups) {
        // SAFETY: each packet has `common` blocks before its last one.
        unsafe { run(tags, &ends[group], -common.cast_signed()..0, Some([&lasts[group], &subkeys[group]])) };
    }
    true
}

// SAFETY: any bits are a valid vector.
const ZERO: __m128i = unsafe { std::mem::transmute(0u128) };

#[target_feature(enable = "avx2,vaes")]
fn advance(states: &mut [Block; BURST], bodies: &[&[[u8; BLOCK]]], blocks: Range<usize>) {
    for (bodies, states) in bodies.chunks(GROUP).zip(states.as_chunks_mut().0) {
        let starts = array::from_fn(|lane| bodies[lane.min(bodies.len() - 1)][..blocks.end].as_ptr().cast());
        // SAFETY: each start is that of a slice of `blocks.end` blocks.
        unsafe { run(states, &starts, blocks.start.cast_signed()..blocks.end.cast_signed(), None) };
    }
}

/// Runs a group over some blocks. An `ending` has the last blocks, each with its subkey added, and the subkeys.
///
/// # Safety
/// The blocks at these distances from each of `starts` may be read.
#[target_feature(enable = "avx2,vaes")]
unsafe fn run(
    group: &mut [Block; GROUP],
    starts: &[*const u8; GROUP],
    blocks: Range<isize>,
    ending: Option<[&[__m128i; GROUP]; 2]>,
) {
    // SAFETY: both are 256 bytes, and any bits are a valid vector.
    let mut states = unsafe { group.as_ptr().cast::<States>().read_unaligned() };
    for block in blocks {
        for (state, [low, high]) in states.iter_mut().zip(starts.as_chunks().0) {
            // SAFETY: the caller's promise.
            let pair = unsafe {
                _mm256_loadu2_m128i(high.cast::<__m128i>().offset(block), low.cast::<__m128i>().offset(block))
            };
            *state = _mm256_xor_si256(*state, pair);
        }
        states = permute(states);
    }
    if let Some([lasts, subkeys]) = ending {
        states = add(permute(add(states, lasts)), subkeys);
    }
    // SAFETY: both are 256 bytes.
    unsafe { group.as_mut_ptr().cast::<States>().write_unaligned(states) }
}

#[inline]
#[target_feature(enable = "avx2,vaes")]
fn permute(mut states: States) -> States {
    let key = |round: usize| _mm256_broadcastsi128_si256(load(&ROUND_KEYS[round].to_be_bytes()));
    for round in 0..9 {
        for state in &mut states {
            *state = _mm256_aesenc_epi128(*state, key(round));
        }
    }
    for state in &mut states {
        *state = _mm256_aesenclast_epi128(*state, key(9));
    }
    states
}

#[inline]
#[target_feature(enable = "avx2")]
fn add(mut states: States, blocks: &[__m128i; GROUP]) -> States {
    for (state, &[low, high]) in states.iter_mut().zip(blocks.as_chunks().0) {
        *state = _mm256_xor_si256(*state, _mm256_set_m128i(high, low));
    }
    states
}

#[inline]
fn load(block: &[u8; BLOCK]) -> __m128i {
    // SAFETY: it reads the block's 16 bytes.
    unsafe { _mm_loadu_si128(block.as_ptr().cast()) }
}
