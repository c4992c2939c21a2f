//! The receiving end of an SA.

use crate::window::Window;
use crate::{Key, packet_length};

/// Checks and decrypts the packets of one SA.
pub struct Opener {
    key: Key,
    esn: bool,
    pub(crate) window: Window,
}

/// An authentic packet that had not been seen before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opened {
    /// With its high bits.
    pub sequence: u64,
    /// What the payload is.
    pub next_header: u8,
    /// Of the payload with its size padding, which starts at [`crate::HEADER`].
    pub length: usize,
}

/// Why a packet is discarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    /// Its sequence number was seen before, or lies behind the window.
    #[error("replayed")]
    Replayed,
    /// It fails the integrity check, or is too short to have one.
    #[error("corrupt")]
    Corrupt,
    /// It is authentic, but its padding is longer than it is.
    #[error("malformed")]
    Malformed,
}

impl Opener {
    /// With an empty window.
    pub fn new(key: Key, esn: bool) -> Self {
        Self { key, esn, window: Window::new() }
    }

    /// Only an authentic packet moves the window. The bytes of a rejected one are left in no particular state.
    #[inline]
    pub fn open(&mut self, packet: &mut [u8]) -> Result<Opened, Rejected> {
        let is_whole = packet.len() >= packet_length(0);
        let (header, body) = packet.split_first_chunk_mut().filter(|_| is_whole).ok_or(Rejected::Corrupt)?;
        let low = u32::from_be_bytes([header[4], header[5], header[6], header[7]]);
        let sequence = if self.esn { self.window.extend(low) } else { low.into() };
        if !self.window.is_fresh(sequence) {
            return Err(Rejected::Replayed);
        }
        let high = self.esn.then_some((sequence >> 32) as u32);
        let Some([padded @ .., padding, next_header]) = self.key.open(header, high, body) else {
            return Err(Rejected::Corrupt);
        };
        self.window.mark(sequence);
        let length = padded.len().checked_sub(usize::from(*padding)).ok_or(Rejected::Malformed)?;
        Ok(Opened { sequence, next_header: *next_header, length })
    }
}
