//! The header that frames every message (RFC 4271 4.1).

use bgpkit_parser::models::BgpMessageType;
use bytes::{BufMut, BytesMut};

pub const MARKER: [u8; 16] = [0xff; 16];
pub const HEADER_SIZE: usize = 19;
pub const MAX_SIZE: usize = 4096;

/// Writes a message whose body is the parts, one after another.
pub fn write(kind: BgpMessageType, parts: &[&[u8]], out: &mut BytesMut) {
    let size = HEADER_SIZE + parts.iter().map(|part| part.len()).sum::<usize>();
    debug_assert!(size <= MAX_SIZE);
    out.put_slice(&MARKER);
    out.put_u16(size as u16);
    out.put_u8(kind as u8);
    parts.iter().for_each(|part| out.put_slice(part));
}
