//! The vector AND: a shared bit times a shared string, in 128 lanes at once, for one OT in each direction in each lane.
//!
//! A party with shares `x` and `y` announces `e = x ^ choice` and `f = y ^ m[0] ^ m[1]`, where `m` are the messages that
//! it offered. The other party lacks the choice and one of the messages, so it learns nothing. Given that party's `e'`
//! and `f'`, the share of the product is `x & (y ^ f') ^ e' & (m[0] ^ m[1]) ^ m[0] ^ chosen`.

use std::array;

use crate::{BITS, Block, extension::Bundle};

/// One bit of each of 128 lanes.
pub(crate) type Plane = u128;

/// Gates of one width that await the other party's message.
pub(crate) struct Gates {
    width: usize,
    /// Each gate's `x`.
    bits: Vec<Plane>,
    /// For each plane of each gate, `m[0] ^ m[1]` and the terms of the product that need nothing from the other party.
    terms: Vec<[Plane; 2]>,
}

impl Gates {
    /// Room for `count` gates, whose strings have from 1 to 128 bits.
    pub(crate) fn new(count: usize, width: usize) -> Self {
        Self { width, bits: Vec::with_capacity(count), terms: Vec::with_capacity(count * width) }
    }

    /// Spends the bundle on one more gate, and adds its `e` and `f` to the message.
    pub(crate) fn push(&mut self, bundle: Bundle, x: Plane, y: &[Plane], message: &mut Vec<Block>) {
        let Bundle { offered: [zero, one], choices, chosen, .. } = &bundle;
        self.bits.push(x);
        message.push((x ^ choices).to_le_bytes());
        for (byte, y) in y.chunks(8).enumerate() {
            let [differences, pads] = [one, chosen].map(|row| array::from_fn(|i| zero[i][byte] ^ row[i][byte]));
            for (bit, y) in y.iter().enumerate() {
                let difference = plane(&differences, bit);
                message.push((y ^ difference).to_le_bytes());
                self.terms.push([difference, x & y ^ plane(&pads, bit)]);
            }
        }
    }

    /// The size of either party's message.
    pub(crate) fn message_bytes(&self) -> usize {
        (self.bits.len() + self.terms.len()) * size_of::<Block>()
    }

    /// The planes of each gate's product. The message must have [`Self::message_bytes`].
    pub(crate) fn products(&self, peer_message: &[u8]) -> impl Iterator<Item = impl Iterator<Item = Plane>> {
        let gates = self.bits.iter().zip(self.terms.chunks_exact(self.width));
        gates.zip(peer_message.as_chunks().0.chunks_exact(1 + self.width)).map(|((x, terms), peer)| {
            let e = Plane::from_le_bytes(peer[0]);
            let planes = terms.iter().zip(&peer[1..]);
            planes.map(move |([difference, own], f)| own ^ x & Plane::from_le_bytes(*f) ^ e & difference)
        })
    }
}

/// Gathers one bit of each byte.
pub(crate) fn plane(bytes: &[u8; BITS], bit: usize) -> Plane {
    let (words, _) = bytes.as_chunks();
    // The product moves the low bit of byte `i` to bit `56 + i`, and no two of its terms meet, so nothing carries.
    let gather = |word: u64| ((word >> bit & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    Plane::from_le_bytes(array::from_fn(|i| gather(u64::from_le_bytes(words[i]))))
}
