//! Keeps inner packets within a link's MTU.

use super::checksum::{fold, sum};
use super::ip::{MORE_FRAGMENTS, OFFSET};
use super::{FLAGS, Ip, SYN, TCP, set_word, transport_header, word};

/// Kinds of option that TCP and IPv4 share, and TCP's for the MSS.
const END: u8 = 0;
const NO_OPERATION: u8 = 1;
const MSS: u8 = 2;
/// An IPv4 option with this bit goes in every fragment.
const COPIED: u8 = 0x80;

/// The place and length of each well-formed option.
fn options(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += bytes[at..].iter().position(|&kind| kind != NO_OPERATION)?;
        let length = usize::from(*bytes.get(at + 1)?);
        (bytes[at] != END && (2..=bytes.len() - at).contains(&length)).then(|| {
            at += length;
            (at - length, length)
        })
    })
}

/// Lowers the segment size that a SYN offers.
#[inline]
pub fn clamp_mss(packet: &mut [u8], ip: &Ip, mtu: usize) {
    let tcp = &mut packet[ip.header..];
    if ip.protocol == Some(TCP) && tcp.get(FLAGS).is_some_and(|flags| flags & SYN != 0) {
        lower_mss(tcp, (mtu - if ip.is_v4() { 40 } else { 60 }) as u16);
    }
}

fn lower_mss(tcp: &mut [u8], most: u16) -> Option<()> {
    const SIGNATURES: [u8; 2] = [19, 29];
    let (header, checksum) = transport_header(TCP, tcp)?;
    let list = &tcp[20..header];
    let (at, _) = options(list).find(|&(at, length)| list[at] == MSS && length == 4)?;
    // TCP-AO signs the options, and Linux leaves those of TCP-MD5 alone too.
    if word(list, at + 2) > most && !options(list).any(|(at, _)| SIGNATURES.contains(&list[at])) {
        let before = sum(list);
        set_word(tcp, 20 + at + 2, most);
        // RFC 1624, so that a wrong checksum stays wrong.
        let mended = u64::from(!word(tcp, checksum)) + u64::from(!fold(before)) + sum(&tcp[20..header]);
        set_word(tcp, checksum, !fold(mended));
    }
    Some(())
}

/// Cuts an IPv4 packet that [`Ip::read`] accepts (RFC 791, section 3.2).
pub fn fragments(packet: &[u8], ip: &Ip, mtu: usize) -> Vec<Vec<u8>> {
    let (header, payload) = packet.split_at(ip.header);
    let mut later_header = header.to_vec();
    for (at, length) in options(&header[20..]).filter(|&(at, _)| header[20 + at] & COPIED == 0) {
        later_header[20 + at..][..length].fill(NO_OPERATION);
    }
    let (size, place) = ((mtu - ip.header) / 8 * 8, word(header, 6));
    let fragment = |(index, part): (usize, &[u8])| {
        let offset = usize::from(place & OFFSET) + index * size / 8;
        let more = if (index + 1) * size < payload.len() { MORE_FRAGMENTS } else { place & MORE_FRAGMENTS };
        let mut fragment = [if index == 0 { header } else { &later_header }, part].concat();
        set_word(&mut fragment, 6, more | offset as u16);
        ip.set_length(&mut fragment, ip.header + part.len());
        (offset <= OFFSET.into()).then_some(fragment)
    };
    payload.chunks(size).enumerate().map_while(fragment).collect()
}
