//! The keyed function of a packet: Chaskey's mode of operation, with AES under a public key as its permutation π.
//!
//! The mode is CMAC's counterpart for a public permutation (Mouha, Mennink, Van Herrewege, Watanabe, Preneel and
//! Verbauwhede, SAC 2014). The state starts as the key, and each block is added to it before π. A subkey is added
//! before and after the last π. Since π has no secret, the packets of different verifiers share each vector call.

#[cfg(target_arch = "x86_64")]
mod vaes;

use std::ops::Range;
use std::sync::LazyLock;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Block};

use crate::AuditKey;

const BLOCK: usize = 16;
/// The blocks that the aes crate's widest backend takes at once. It does fewer one by one.
pub(crate) const BURST: usize = 64;

static PERMUTATION: LazyLock<Aes128Enc> = LazyLock::new(|| Aes128Enc::new(&[0; 16].into()));

pub(crate) struct Prf {
    key: Block,
    /// For a last block that is whole, and for one that is padded.
    subkeys: [Block; 2],
}

impl Prf {
    pub fn new(key: &AuditKey) -> Self {
        let double = |value: u128| (value << 1) ^ ((value >> 127) * 0x87);
        let twice = double(u128::from_le_bytes(key.0));
        Self { key: key.0.into(), subkeys: [twice, double(twice)].map(|subkey| subkey.to_le_bytes().into()) }
    }

    #[inline(always)]
    fn subkey(&self, packet: &[u8]) -> &Block {
        &self.subkeys[usize::from(packet.is_empty() || !packet.len().is_multiple_of(BLOCK))]
    }
}

/// The tags of up to [`BURST`] packets, in their order. `prf` gives each one's function by its place.
#[inline(always)]
pub(crate) fn tags<'a>(packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf, tags: &mut [Block; BURST]) {
    #[cfg(target_arch = "x86_64")]
    if vaes::Vaes::detect().is_some_and(|vaes| vaes.tags(packets, &prf, tags)) {
        return;
    }
    portable_tags(packets, prf, tags);
}

fn portable_tags<'a>(packets: &[&[u8]], prf: impl Fn(usize) -> &'a Prf, states: &mut [Block; BURST]) {
    assert!(packets.len() <= BURST);
    let mut bodies = [&[][..]; BURST];
    for (place, packet) in packets.iter().enumerate() {
        states[place] = prf(place).key;
        bodies[place] = packet[..packet.len().saturating_sub(1)].as_chunks().0;
    }
    absorb(states, &mut bodies[..packets.len()], |states, bodies, blocks| {
        for block in blocks {
            states.iter_mut().zip(bodies).for_each(|(state, body)| add(state, &body[block]));
            permute(states, bodies.len());
        }
    });
    for (place, (state, packet)) in states.iter_mut().zip(packets).enumerate() {
        add(state, &last_block(packet));
        add(state, &prf(place).subkey(packet).0);
    }
    permute(states, packets.len());
    for (place, (state, packet)) in states.iter_mut().zip(packets).enumerate() {
        add(state, &prf(place).subkey(packet).0);
    }
}

/// Runs each state over its blocks, all in step. The unfinished are kept at the front, so that few cost little.
///
/// `advance` runs the first states over some blocks that each of their bodies has. It may spoil the other states.
fn absorb(
    finished: &mut [Block; BURST],
    bodies: &mut [&[[u8; BLOCK]]],
    advance: impl Fn(&mut [Block; BURST], &[&[[u8; BLOCK]]], Range<usize>),
) {
    let (mut states, mut places) = (*finished, std::array::from_fn::<_, BURST, _>(|place| place as u8));
    let (mut active, mut done) = (bodies.len(), 0);
    while let Some(shortest) = bodies[..active].iter().map(|body| body.len()).min() {
        if shortest > done {
            advance(&mut states, &bodies[..active], done..shortest);
        }
        done = shortest;
        // No branch, because a mix of lengths is hard to predict.
        for slot in 0..std::mem::take(&mut active) {
            finished[usize::from(places[slot])] = states[slot];
            (states[active], bodies[active], places[active]) = (states[slot], bodies[slot], places[slot]);
            active += usize::from(bodies[active].len() > done);
        }
    }
}

/// Applies π to the first `used` blocks, and perhaps to the others.
fn permute(blocks: &mut [Block; BURST], used: usize) {
    PERMUTATION.encrypt_blocks(&mut blocks[..if used > BURST / 4 { BURST } else { used }]);
}

#[inline(always)]
fn add(state: &mut Block, block: &[u8; BLOCK]) {
    state.0 = (u128::from_ne_bytes(state.0) ^ u128::from_ne_bytes(*block)).to_ne_bytes();
}

/// If it is not whole, a byte of 1 and then zeros fill it. Shifting the packet's last 16 bytes spares a copy.
#[inline(always)]
fn last_block(packet: &[u8]) -> [u8; BLOCK] {
    let Some(&last) = packet.last_chunk() else { return padded(packet) };
    match 8 * (packet.len() % BLOCK) {
        0 => last,
        bits => (u128::from_le_bytes(last) >> (128 - bits) | 1 << bits).to_le_bytes(),
    }
}

#[cold]
fn padded(short: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..short.len()].copy_from_slice(short);
    block[short.len()] = 1;
    block
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const KEY: AuditKey = AuditKey([0xc5; 16]);

    fn tag(packet: &[u8]) -> u128 {
        let (prf, mut burst) = (Prf::new(&KEY), [Block::default(); BURST]);
        tags(&[packet], |_| &prf, &mut burst);
        u128::from_le_bytes(burst[0].0)
    }

    /// An enclave and a verifier of different builds must agree. These come from big integers and OpenSSL's AES.
    #[test]
    fn known_answers_alone_and_in_a_burst() {
        let (prf, bytes) = (Prf::new(&KEY), Vec::from_iter((0..4000).map(|index| (index % 251) as u8)));
        let answers = [
            (46, 0x341a96c30dd055ee9466962ad6fe6043),
            (0, 0x3c8de831261e0487c847255672f5827b),
            (4000, 0x8f4e7efd8344982cf0804fb32d0f0828),
            (15, 0x99aac118c259ef7dd7ad4034508d896b),
            (16, 0xbb661e3a4953238de4d6f150023d11d2),
            (1500, 0x06f54f0d383cd22ffe5713743f38d009),
            (17, 0xf09332d788fdcaee88d42111d6e027cf),
            (48, 0xbe26a56f987c89816eef9b95fd0f68b8),
        ];
        let mut burst = [Block::default(); BURST];
        tags(&Vec::from_iter(answers.iter().cycle().take(BURST).map(|it| &bytes[..it.0])), |_| &prf, &mut burst);
        for (in_burst, &(length, expected)) in burst.iter().zip(answers.iter().cycle()) {
            assert_eq!([tag(&bytes[..length]), u128::from_le_bytes(in_burst.0)], [expected; 2], "{length}");
        }
    }

    #[test]
    fn the_vector_code_agrees_with_the_portable_at_every_length_and_size_of_burst() {
        let prfs = [1, 2, 3].map(|byte| Prf::new(&AuditKey([byte; 16])));
        let bytes = Vec::from_iter((0..500).map(|index| (index % 251) as u8));
        let shapes = [(0, 16), (0, 65), (BLOCK, 1), (BLOCK, 16), (BLOCK, 65), (BLOCK, 300)];
        for (count, (least, spread)) in (0..=BURST).flat_map(|count| shapes.map(|shape| (count, shape))) {
            let length = |at: usize| least + count * 7 % 50 * least / BLOCK + (count * 5 + at * 37) % spread;
            let packets = Vec::from_iter((0..count).map(|at| &bytes[at..][..length(at)]));
            let prf = |place: usize| &prfs[place % 3];
            let [mut fast, mut portable] = [[Block::default(); BURST]; 2];
            tags(&packets, prf, &mut fast);
            portable_tags(&packets, prf, &mut portable);
            assert_eq!(fast[..count], portable[..count], "{count}, {least}, {spread}");
        }
    }

    #[test]
    fn every_byte_and_the_length_count() {
        let mut tags = HashSet::new();
        assert!((0..3200).all(|length| tags.insert(tag(&vec![0; length]))));
        for length in [15, 16, 17, 46, 48, 1500] {
            for at in 0..length {
                let mut packet = vec![0; length];
                packet[at] = 1 << (at % 8);
                assert!(tags.insert(tag(&packet)), "byte {at} of {length}");
            }
        }
    }
}
