//! The sending end of an SA.

use crate::{HEADER, ICV, Key, TRAILER, last_sequence, packet_length};

/// Numbers and encrypts the packets of one SA.
pub struct Sealer {
    spi: u32,
    key: Key,
    esn: bool,
    iv_mask: u64,
    pub(crate) last: u64,
}

/// The SA has used its last sequence number.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the SA has no sequence number left")]
pub struct Exhausted;

impl Sealer {
    /// A packet's IV is its sequence number XOR `iv_mask`. A random mask keeps nonces apart even if IKE repeats a key.
    pub fn new(spi: u32, key: Key, esn: bool, iv_mask: u64) -> Self {
        Self { spi, key, esn, iv_mask, last: 0 }
    }

    /// Seals the `length` bytes at [`HEADER`], after filling them up to `padded` (RFC 4303, section 2.7), and returns
    /// the sequence number.
    ///
    /// # Panics
    /// Unless `length <= padded` and `packet` has [`packet_length`]`(padded)` bytes.
    #[inline]
    pub fn seal(&mut self, packet: &mut [u8], length: usize, padded: usize, next_header: u8) -> Result<u64, Exhausted> {
        assert_eq!(packet.len(), packet_length(padded));
        if self.last == last_sequence(self.esn) {
            return Err(Exhausted);
        }
        self.last += 1;
        let mut header = [0; HEADER];
        header[..4].copy_from_slice(&self.spi.to_be_bytes());
        header[4..8].copy_from_slice(&(self.last as u32).to_be_bytes());
        header[8..].copy_from_slice(&(self.last ^ self.iv_mask).to_be_bytes());
        packet[..HEADER].copy_from_slice(&header);

        let body = &mut packet[HEADER..];
        let trailer = body.len() - ICV - TRAILER;
        body[length..padded].fill(0);
        body[padded..trailer].iter_mut().zip(1..).for_each(|(byte, count)| *byte = count);
        body[trailer..][..TRAILER].copy_from_slice(&[(trailer - padded) as u8, next_header]);
        self.key.seal(&header, self.esn.then_some((self.last >> 32) as u32), body);
        Ok(self.last)
    }
}
