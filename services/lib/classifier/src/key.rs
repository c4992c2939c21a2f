//! A header as the words that are hashed and compared.

use std::{array, ops::BitAnd};

use ixward_packet::{Family, Header};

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
    pub fn of(header: &Header) -> Self {
        let [transport @ .., _, _] = numbers(header);
        let Self { addresses, transport } = Self::new(addresses(header.source, header.destination), transport);
        // No mask keeps the flags. With them, the word is one load.
        Self { addresses, transport: transport | u64::from(header.tcp_flags) << 56 }
    }

    #[inline]
    pub fn hash(self) -> u64 {
        let addresses = match self.addresses[..] {
            [a, b, c, d] => fold(a, b) ^ fold(c, d).rotate_left(23),
            _ => self.addresses[0],
        };
        fold(addresses, self.transport)
    }
}

/// The two halves of a wide product, mixed. The constants are digits of pi.
#[inline]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0xa409_3822_299f_31d1);
    product as u64 ^ (product >> 64) as u64
}

impl<const A: usize> BitAnd for Key<A> {
    type Output = Self;

    #[inline]
    fn bitand(self, mask: Self) -> Self {
        let addresses = array::from_fn(|index| self.addresses[index] & mask.addresses[index]);
        Self { addresses, transport: self.transport & mask.transport }
    }
}
