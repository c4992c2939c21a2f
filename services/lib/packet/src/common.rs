//! A short way for the frames that most floods consist of. The tests hold it to [`parse`].

use crate::{Header, parse, parse::PORT_HEADERS, protocol};

const ETHERNET: usize = 14;

/// [`parse`], for a loop over many frames: it writes the header in place, and returns the IP packet.
#[inline(always)]
pub fn parse_into<'a>(frame: &'a [u8], header: &mut Header) -> Option<&'a [u8]> {
    let Some(start) = frame.first_chunk::<48>() else { return the_long_way(frame, header) };
    let word = |at: usize| u16::from_be_bytes([start[at], start[at + 1]]);
    let address = |at: usize| u32::from_be_bytes([start[at], start[at + 1], start[at + 2], start[at + 3]]).into();
    let (length, protocol) = (word(16), start[23]);
    let (least, end) = (PORT_HEADERS[usize::from(protocol)], ETHERNET + usize::from(length));
    // IPv4 with no tag and no options, not a fragment, with a whole header of TCP or UDP.
    if start[12..15] != [0x08, 0x00, 0x45]
        || word(20) & 0x3fff != 0
        || least == 0
        || length < 20 + u16::from(least)
        || end > frame.len()
    {
        return the_long_way(frame, header);
    }
    *header = Header {
        source: address(26),
        destination: address(30),
        source_port: word(34),
        destination_port: word(36),
        length,
        protocol,
        tcp_flags: start[47] * u8::from(protocol == protocol::TCP),
        dscp: start[15] >> 2,
        ..Header::default()
    };
    Some(&frame[ETHERNET..end])
}

#[inline(never)]
fn the_long_way<'a>(frame: &'a [u8], header: &mut Header) -> Option<&'a [u8]> {
    let packet = parse(frame).ok()?;
    *header = packet.header;
    Some(&frame[packet.ip])
}
