//! Oblivious transfer and the two-party circuits, without I/O.

pub mod export_all;

/// 128 bits: a key, a share of one, or the message of an oblivious transfer.
pub type Block = [u8; 16];
