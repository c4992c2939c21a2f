//! The Internet checksum (RFC 1071), as sums that can be added and are folded at the end.

const BLOCK: usize = 128;

/// The sum of big-endian words. Only the last part of a whole may have an odd length.
#[inline]
pub fn sum(bytes: &[u8]) -> u64 {
    let (blocks, rest) = bytes.as_chunks();
    let (words, rest) = rest.as_chunks::<4>();
    let mut sum: u64 = words.iter().map(|&word| u64::from(u32::from_le_bytes(word))).sum();
    sum += rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    if !blocks.is_empty() {
        sum += sum_blocks_quickly(blocks);
    }
    // The sum in one byte order is the other's with its bytes swapped (RFC 1071, section 2).
    fold(sum).swap_bytes().into()
}

#[allow(unsafe_code, reason = "the only way to call code for a CPU feature that is found at run time")]
fn sum_blocks_quickly(blocks: &[[u8; BLOCK]]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(blocks: &[[u8; BLOCK]]) -> u64 {
            sum_blocks(blocks)
        }
        // SAFETY: the CPU has AVX2.
        return unsafe { with_avx2(blocks) };
    }
    sum_blocks(blocks)
}

/// Sums 32-bit words with wrapping, and their high halves apart. What wrapped follows from the two, up to 256 KiB.
#[inline(always)]
fn sum_blocks(blocks: &[[u8; BLOCK]]) -> u64 {
    let words = blocks.as_flattened().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let (all, high) =
        words.fold((0u32, 0u32), |(all, high), word| (all.wrapping_add(word), high.wrapping_add(word >> 16)));
    u64::from(all.wrapping_sub(high << 16)) + u64::from(high)
}

#[inline]
pub fn fold(mut sum: u64) -> u16 {
    sum = (sum >> 32) + (sum & 0xffff_ffff);
    for _ in 0..3 {
        sum = (sum >> 16) + (sum & 0xffff);
    }
    sum as u16
}

/// Whether bytes that include their checksum have this sum.
#[inline]
pub fn is_right(sum: u64) -> bool {
    fold(sum) == 0xffff
}
