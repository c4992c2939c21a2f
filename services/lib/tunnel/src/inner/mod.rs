//! Inner packets: their headers, offloads and sizes. Nothing here does I/O.

mod checksum;
mod coalesce;
mod ip;
pub mod mtu;
mod offload;
mod segment;
#[cfg(test)]
mod tests;

pub use coalesce::Coalescer;
pub use ip::Ip;
pub use offload::Offload;
pub use segment::Segments;

const TCP: u8 = 6;
const UDP: u8 = 17;

const FIN: u8 = 0x01;
const SYN: u8 = 0x02;
const PSH: u8 = 0x08;
const ACK: u8 = 0x10;
const CWR: u8 = 0x80;
/// Places in a TCP header.
const SEQUENCE: usize = 4;
const FLAGS: usize = 13;

#[inline]
fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

#[inline]
fn set_word(bytes: &mut [u8], at: usize, value: u16) {
    bytes[at..at + 2].copy_from_slice(&value.to_be_bytes());
}

#[inline]
fn sequence(tcp: &[u8]) -> u32 {
    u32::from(word(tcp, SEQUENCE)) << 16 | u32::from(word(tcp, SEQUENCE + 2))
}

/// The length of a TCP or UDP header and the place of its checksum, if the header is whole.
#[inline]
fn transport_header(protocol: u8, transport: &[u8]) -> Option<(usize, usize)> {
    let (length, checksum) = match protocol {
        TCP => (usize::from(transport.get(12)? >> 4) * 4, 16),
        UDP => (8, 6),
        _ => return None,
    };
    (checksum + 2..=transport.len()).contains(&length).then_some((length, checksum))
}
