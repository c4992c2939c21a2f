//! Headers from so few values that rows overlap and flows repeat.

use ixward_matching::{Bits, Field, Mask, Row, Table};
use ixward_packet::{Family, Fragment, Header};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

pub fn header(rng: &mut StdRng) -> Header {
    let family = *[Family::V4, Family::V6].choose(rng).unwrap();
    let high = if family == Family::V4 { 30 } else { 126 };
    Header {
        source: rng.random_range(0..4) << high | rng.random_range(0..4),
        destination: rng.random_range(0..4) << high | rng.random_range(0..4),
        source_port: *[0, 53, 65_535].choose(rng).unwrap(),
        destination_port: *[22, 443, 32_768].choose(rng).unwrap(),
        length: *[64, 1500].choose(rng).unwrap(),
        protocol: *[1, 6, 17].choose(rng).unwrap(),
        tcp_flags: *[2, 0x90].choose(rng).unwrap(),
        dscp: *[0, 46].choose(rng).unwrap(),
        fragment: *[Fragment::None, Fragment::First, Fragment::Later].choose(rng).unwrap(),
        family,
        fragment_id: 0,
    }
}

/// Each row's verdict is its number.
pub fn table(rng: &mut StdRng, masks: usize, rows: u32) -> Table {
    let mut bits = |family| {
        let choose = |bits: Bits, field| bits.with(family, field, *[0, u128::MAX, rng.random()].choose(rng).unwrap());
        Field::ALL.into_iter().fold(Bits::default(), choose)
    };
    let masks: Vec<_> = (0..masks).map(|_| Mask { v4: bits(Family::V4), v6: bits(Family::V6) }).collect();
    let row = |verdict| {
        let header = header(rng);
        Row { mask: rng.random_range(0..masks.len()) as u16, family: header.family, value: Bits::of(&header), verdict }
    };
    Table { rows: (0..rows).map(row).collect(), masks, miss: rows }
}
