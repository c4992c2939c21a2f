//! The Internet checksum (RFC 1071), as sums that can be added and are folded at the end.

/// The sum of big-endian words. Only the last part of a whole may have an odd length.
#[inline]
pub fn sum(bytes: &[u8]) -> u64 {
    (!u16::from_be_bytes(internet_checksum::checksum(bytes))).into()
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
