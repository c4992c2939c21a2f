//! Transposition of 128 × 128 bit matrices, many side by side.

use crate::{BITS, Block, vector::Vectors};

/// Block `t` of all the rows together is one matrix, and each matrix is transposed in place: bit `j` of block `t` of row
/// `i` changes places with bit `i` of block `t` of row `j`.
///
/// This is Eklundh's method. The matrices lie side by side and never mix, so a wider vector just holds more of them,
/// and no step needs a shuffle across lanes.
pub(crate) fn transpose<Row: AsMut<[Block]>>(vectors: Vectors, rows: &mut [Row; BITS]) {
    vectors.run(
        #[inline(always)]
        || {
            // The steps commute. Taking three at a time on eight rows keeps those rows in the first-level cache.
            for first in (0..BITS).step_by(8) {
                eight_rows::<1, _>(rows, first);
            }
            for first in (0..8).chain(64..72) {
                eight_rows::<8, _>(rows, first);
            }
            let (upper, lower) = rows.split_at_mut(64);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                swap_halves(words(upper), words(lower));
            }
        },
    );
}

/// Transposes a single matrix, whose rows are too short for wide vectors to help.
pub(crate) fn transpose_one(matrix: [Block; BITS]) -> [u128; BITS] {
    let mut rows = matrix.map(|block| [block]);
    transpose(Vectors::PORTABLE, &mut rows);
    rows.map(|[block]| u128::from_le_bytes(block))
}

/// Swaps the squares of side `STRIDE`, `2 * STRIDE` and `4 * STRIDE` among eight rows that are `STRIDE` apart.
#[inline(always)]
fn eight_rows<const STRIDE: usize, Row: AsMut<[Block]>>(rows: &mut [Row], first: usize) {
    for i in [0, 2, 4, 6] {
        swap_squares(&mut rows[first + i * STRIDE..], STRIDE);
    }
    for i in [0, 1, 4, 5] {
        swap_squares(&mut rows[first + i * STRIDE..], 2 * STRIDE);
    }
    for i in [0, 1, 2, 3] {
        swap_squares(&mut rows[first + i * STRIDE..], 4 * STRIDE);
    }
}

/// Swaps the odd runs of `side` bits in the first row with the even runs in row `side`.
#[inline(always)]
fn swap_squares<Row: AsMut<[Block]>>(rows: &mut [Row], side: usize) {
    let even_runs = u64::MAX / ((1 << side) + 1);
    let (upper, lower) = rows.split_at_mut(side);
    for (upper, lower) in words(&mut upper[0]).iter_mut().zip(words(&mut lower[0])) {
        swap_bits(upper, lower, side, even_runs);
    }
}

/// Swaps the odd words of the upper row with the even words of the lower.
#[inline(always)]
fn swap_halves(upper: &mut [[u8; 8]], lower: &mut [[u8; 8]]) {
    // Masking every word vectorises well. Touching only every other word compiles to slow scatters.
    for (i, (upper, lower)) in upper[1..].iter_mut().zip(lower).enumerate() {
        swap_bits(upper, lower, 0, (i as u64 & 1).wrapping_sub(1));
    }
}

/// Swaps the bits of `lower` under `mask` with those of `upper` that lie `shift` higher.
#[inline(always)]
fn swap_bits(upper: &mut [u8; 8], lower: &mut [u8; 8], shift: usize, mask: u64) {
    let (above, below) = (u64::from_le_bytes(*upper), u64::from_le_bytes(*lower));
    let difference = (above >> shift ^ below) & mask;
    *upper = (above ^ difference << shift).to_le_bytes();
    *lower = (below ^ difference).to_le_bytes();
}

#[inline(always)]
fn words(row: &mut impl AsMut<[Block]>) -> &mut [[u8; 8]] {
    row.as_mut().as_flattened_mut().as_chunks_mut().0
}
