//! A header as the words that are hashed and compared.

use std::{array, ops::BitAnd};

use ixward_packet::{Family, Header};

use crate::BURST;

/// The words that hold both addresses of each family. `A` is one of these throughout the crate.
pub const V4: usize = 1;
pub const V6: usize = 4;

/// The numeric fields, which rules match by range.
pub const NUMBERS: usize = 6;

pub const fn family<const A: usize>() -> Family {
    if A == V4 { Family::V4 } else { Family::V6 }
}

#[inline]
pub fn addresses<const A: usize>(source: u128, destination: u128) -> [u64; A] {
    let words = match A {
        V4 => [u64::from(source as u32) << 32 | u64::from(destination as u32), 0, 0, 0],
        _ => [source as u64, (source >> 64) as u64, destination as u64, (destination >> 64) as u64],
    };
    array::from_fn(|index| words[index])
}

#[inline]
pub fn numbers(header: &Header) -> [u16; NUMBERS] {
    let Header { source_port, destination_port, length, protocol, dscp, fragment, .. } = *header;
    [source_port, destination_port, length, protocol.into(), dscp.into(), fragment as u16]
}

/// The bits that a table may hash, or a mask of them. The other fields have too few values to tell rules apart.
#[derive(Clone, Copy)]
pub struct Key<const A: usize> {
    addresses: [u64; A],
    transport: u64,
}

impl<const A: usize> Key<A> {
    #[inline]
    pub fn new(addresses: [u64; A], [source_port, destination_port, length, protocol]: [u16; 4]) -> Self {
        let ports = u64::from(source_port) | u64::from(destination_port) << 16;
        Self { addresses, transport: ports | u64::from(length) << 32 | u64::from(protocol as u8) << 48 }
    }

    #[inline]
    fn of(header: &Header) -> Self {
        let [transport @ .., _, _] = numbers(header);
        let Self { addresses, transport } = Self::new(addresses(header.source, header.destination), transport);
        // No mask keeps the flags. With them, the word is one load.
        Self { addresses, transport: transport | u64::from(header.tcp_flags) << 56 }
    }

    /// Multiply-shift over halves of words, since vectors have no wider product.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        let mix = |word: u64, factors: [u32; 2]| {
            let [low, high] = [word as u32, (word >> 32) as u32].map(u64::from);
            (low * u64::from(factors[0])).wrapping_add(high * u64::from(factors[1]))
        };
        let sum = (0..A)
            .fold(mix(self.transport, FACTORS[V6]), |sum, at| sum.wrapping_add(mix(self.addresses[at], FACTORS[at])));
        let product = u64::from((sum ^ sum >> 32) as u32) * 0x9e37_79b1;
        (product ^ product >> 32) as u32
    }
}

/// Digits of pi, made odd.
const FACTORS: [[u32; 2]; V6 + 1] = [
    [0x85a3_08d3, 0xa409_3823],
    [0xec4e_6c89, 0xbe54_66cf],
    [0xc0ac_29b7, 0xc97c_50dd],
    [0xb547_0917, 0x9216_d5d9],
    [0x8979_fb1b, 0xd131_0ba7],
];

/// The keys of a burst, word by word, so that the compiler hashes them in vectors.
pub struct Keys<const A: usize> {
    addresses: [[u64; BURST]; A],
    transport: [u64; BURST],
    count: usize,
}

impl<const A: usize> Keys<A> {
    #[inline(always)]
    pub fn of(headers: &[Header]) -> Self {
        let mut keys = Self { addresses: [[0; BURST]; A], transport: [0; BURST], count: headers.len().min(BURST) };
        for (place, key) in headers[..keys.count].iter().map(Key::<A>::of).enumerate() {
            (0..A).for_each(|at| keys.addresses[at][place] = key.addresses[at]);
            keys.transport[place] = key.transport;
        }
        keys
    }

    /// The hash of each key under `mask`.
    #[inline(always)]
    pub fn hashes<'a>(&self, mask: Key<A>, hashes: &'a mut [u32; BURST]) -> &'a [u32] {
        for (place, hash) in hashes[..self.count].iter_mut().enumerate() {
            let addresses = array::from_fn(|at| self.addresses[at][place]);
            *hash = (Key { addresses, transport: self.transport[place] } & mask).hash();
        }
        &hashes[..self.count]
    }
}

impl<const A: usize> BitAnd for Key<A> {
    type Output = Self;

    #[inline]
    fn bitand(self, mask: Self) -> Self {
        let addresses = array::from_fn(|index| self.addresses[index] & mask.addresses[index]);
        Self { addresses, transport: self.transport & mask.transport }
    }
}
