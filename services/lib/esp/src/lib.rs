//! ESP (RFC 4303) with AES-GCM and a 16-byte ICV (RFC 4106), as it is carried in UDP (RFC 3948).
//!
//! Packets are sealed and opened in place:
//!
//! ```text
//! | SPI | sequence | IV | payload | size padding | 1, 2, 3 | pad length | next header | ICV |
//! |<---- HEADER ------->|<------------------------ encrypted ------------------------>|
//! ```

mod cipher;
mod opener;
mod sealer;
#[cfg(test)]
mod tests;
mod window;

pub use cipher::{BadKey, Key};
pub use opener::{Opened, Opener, Rejected};
pub use sealer::{Exhausted, Sealer};
pub use window::WINDOW;

/// The bytes before the payload.
pub const HEADER: usize = 16;
/// Lower SPIs are reserved (RFC 4303, section 2.1).
pub const FIRST_SPI: u32 = 256;

const TRAILER: usize = 2;
const ICV: usize = 16;

/// What a payload can be.
pub mod next_header {
    /// An IPv4 packet.
    pub const IPV4: u8 = 4;
    /// An IPv6 packet.
    pub const IPV6: u8 = 41;
    /// Nothing for IP (RFC 4303, section 2.6).
    pub const NONE: u8 = 59;
}

/// The length of the packet that holds a payload, whose size padding is counted in.
#[inline]
pub const fn packet_length(payload: usize) -> usize {
    HEADER + (payload + TRAILER).next_multiple_of(4) + ICV
}

/// The longest payload whose packet fits in `room` bytes.
pub const fn largest_payload(room: usize) -> usize {
    (room.saturating_sub(HEADER + ICV) / 4 * 4).saturating_sub(TRAILER)
}

/// The highest sequence number of an SA, with or without extended sequence numbers.
pub const fn last_sequence(esn: bool) -> u64 {
    if esn { u64::MAX } else { u32::MAX as u64 }
}
