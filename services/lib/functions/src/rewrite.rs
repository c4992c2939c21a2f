//! Changing a packet's addresses and ports. Checksums are adjusted (RFC 1624), so a wrong one stays wrong, and the rest
//! of the datagram need not be at hand.

use ixward_packet::{
    Family, Fragment,
    protocol::{TCP, UDP},
};

use crate::{
    flow::{Flow, ICMP_HEADER},
    layout::{Direction, Layout, at},
};

const DCCP: u8 = 33;
const UDP_LITE: u8 = 136;

const IPV4_CHECKSUM: usize = 10;
/// Every field that changes lies within this much of a transport header.
const TRANSPORT_FIELDS: usize = 18;

/// Sets the local address: an inbound packet's destination, or an outbound one's source.
pub fn address(ip: &mut [u8], layout: &Layout, local: u128) {
    if local == layout.local {
        return;
    }
    let (source, width) = if layout.family == Family::V4 { (12, 4) } else { (8, 16) };
    let (_, offset) = layout.direction.ends(source, source + width);
    let change = replace(ip, offset, &local.to_be_bytes()[16 - width..]);
    if layout.family == Family::V4 {
        adjust(ip, IPV4_CHECKSUM, change);
    }
    let has_pseudo_header = !(layout.is_icmp() && layout.family == Family::V4);
    if has_pseudo_header && !(layout.source_routed && layout.direction == Direction::Inbound) {
        adjust_transport(ip, layout, change);
    }
}

/// Turns a packet of one flow into a packet of another.
pub fn flow(ip: &mut [u8], layout: &Layout, from: &Flow, to: &Flow) {
    address(ip, layout, to.local());
    let (remote, local) = if from.is_echo() { (4, 4) } else { layout.direction.ends(0, 2) };
    for (offset, old, new) in [(remote, from.remote_port, to.remote_port), (local, from.local_port, to.local_port)] {
        if old != new {
            let change = replace(ip, layout.transport + offset, &new.to_be_bytes());
            adjust_transport(ip, layout, change);
        }
    }
}

/// Translates an ICMP error and the packet that it quotes (RFC 5508, section 4.2).
pub fn error(ip: &mut [u8], layout: &Layout, inner: &Layout, from: &Flow, to: &Flow) {
    let quote = &mut ip[layout.transport + ICMP_HEADER..];
    let changing = quote.len().min(inner.transport + TRANSPORT_FIELDS);
    let before = sum(&quote[..changing]);
    flow(quote, inner, from, to);
    let change = Change { before, after: sum(&quote[..changing]) };
    adjust_transport(ip, layout, change);
    if from.local != to.local {
        address(ip, layout, to.local());
    }
}

/// The sums of some words.
#[derive(Clone, Copy)]
struct Change {
    before: u16,
    after: u16,
}

fn replace(ip: &mut [u8], offset: usize, new: &[u8]) -> Change {
    let field = &mut ip[offset..][..new.len()];
    let change = Change { before: sum(field), after: sum(new) };
    field.copy_from_slice(new);
    change
}

fn adjust_transport(ip: &mut [u8], layout: &Layout, change: Change) {
    let offset = layout.transport
        + match layout.protocol {
            _ if layout.fragment == Fragment::Later => return,
            TCP => 16,
            UDP | UDP_LITE | DCCP => 6,
            _ if layout.is_icmp() => 2,
            _ => return,
        };
    // In UDP, zero says that there is no checksum, and a checksum of zero is sent as all ones (RFC 768).
    let reserves_zero = matches!(layout.protocol, UDP | UDP_LITE);
    let is_zero = |ip: &[u8]| reserves_zero && at(ip, offset) == Some([0, 0]);
    if !is_zero(ip) {
        adjust(ip, offset, change);
        if is_zero(ip) {
            ip[offset..offset + 2].fill(0xff);
        }
    }
}

/// A quote or a capture may end before the checksum.
fn adjust(ip: &mut [u8], offset: usize, Change { before, after }: Change) {
    if let Some(field) = ip.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) {
        *field = (!add(add(!u16::from_be_bytes(*field), !before), after)).to_be_bytes();
    }
}

fn sum(bytes: &[u8]) -> u16 {
    let (words, odd) = bytes.as_chunks();
    let last = odd.first().map_or(0, |&byte| u16::from_be_bytes([byte, 0]));
    words.iter().fold(last, |sum, &word| add(sum, u16::from_be_bytes(word)))
}

fn add(one: u16, other: u16) -> u16 {
    let (sum, carry) = one.overflowing_add(other);
    sum + u16::from(carry)
}
