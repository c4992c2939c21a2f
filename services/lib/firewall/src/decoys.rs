//! Masks that no row uses, so that the entry cannot be sure of any.

use ixward_matching::{Bits, Field};
use ixward_packet::Family;
use sha2::{Digest, Sha256};

const STEP: usize = 4;

/// How many tokens a packet has.
pub fn padded_count(masks: usize) -> usize {
    masks.max(1).next_multiple_of(STEP)
}

/// `masks` and decoys, sorted. A seed always prefers the same decoys, or comparing two updates would pick them out.
pub fn pad(mut masks: Vec<Bits>, count: usize, family: Family, seed: &[u8; 32]) -> Vec<Bits> {
    let draw = |number: u64, stream: u8| {
        Sha256::new_with_prefix(seed).chain_update([stream]).chain_update(number.to_le_bytes()).finalize().0
    };
    // As with real masks, the families share those without addresses, and no others.
    let mut decoys = (0..).map(|number| match plausible(draw(number, 0), family) {
        shared if shared.get(family, Field::Source) | shared.get(family, Field::Destination) == 0 => shared,
        _ => plausible(draw(number, 1 + family as u8), family),
    });
    while masks.len() < count {
        masks.extend(decoys.next().filter(|decoy| !masks.contains(decoy)));
    }
    masks.sort_unstable();
    masks
}

/// What a firewall's rule might have, by the bytes of `draw`.
fn plausible(draw: [u8; 32], family: Family) -> Bits {
    let width = Field::Source.width(family);
    let usual = if family == Family::V4 { [16, 24] } else { [48, 64] };
    let mut mask = Bits::default();
    for (field, at) in [(Field::Source, 0), (Field::Destination, 2)] {
        let any = u32::from(draw[at + 1]) % width + 1;
        let length = [0, 0, 0, usual[0], usual[1], width, width, any][usize::from(draw[at] % 8)];
        mask = mask.with(family, field, u128::MAX.checked_shl(width - length).unwrap_or(0));
    }
    let protocol = mask.with(family, Field::Protocol, u128::MAX);
    let transport = protocol.with(family, Field::Fragment, 0b10);
    match draw[4] % 8 {
        0 | 1 => mask,
        2 => protocol,
        3 => transport.with(family, Field::SourcePort, u128::MAX),
        _ => transport.with(family, Field::DestinationPort, u128::MAX),
    }
}
