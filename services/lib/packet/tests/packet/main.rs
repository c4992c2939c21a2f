//! The parser and the capture formats, on frames built here.

#![cfg(test)]

mod captures;
mod frames;
mod mutations;

const UDP: [u8; 8] = [0, 53, 0x30, 0x39, 0, 8, 0, 0];
const SYN_ACK: [u8; 20] = [1, 187, 0x30, 0x39, 0, 0, 0, 1, 0, 0, 0, 1, 0x50, 0x12, 1, 0, 0, 0, 0, 0];
const MORE_FRAGMENTS: u16 = 0x2000;

fn ethernet(tags: &[u16], ip: &[u8]) -> Vec<u8> {
    let tags = tags.iter().flat_map(|&kind| [kind, 100]);
    let types = tags.chain([if ip[0] >> 4 == 6 { 0x86dd } else { 0x0800 }]).flat_map(u16::to_be_bytes);
    [2; 12].into_iter().chain(types).chain(ip.iter().copied()).collect()
}

/// From 198.51.100.7 to 192.0.2.1, with DSCP 46 and ID 0x1234.
fn ipv4(protocol: u8, fragment: u16, options: &[u8], payload: &[u8]) -> Vec<u8> {
    let length = (20 + options.len() + payload.len()) as u16;
    let start = [0x45 + options.len() as u8 / 4, 46 << 2 | 1];
    let rest = [64, protocol, 0, 0, 198, 51, 100, 7, 192, 0, 2, 1];
    [&start[..], &length.to_be_bytes(), &[0x12, 0x34], &fragment.to_be_bytes(), &rest, options, payload].concat()
}

/// From 2001:db8::7 to 2001:db8::1, with DSCP 46.
fn ipv6(next: u8, payload: &[&[u8]]) -> Vec<u8> {
    let payload = payload.concat();
    let address = |host: u128| (0x2001_0db8 << 96 | host).to_be_bytes();
    let length = (payload.len() as u16).to_be_bytes();
    [&[0x6b, 0x9f, 0xff, 0xff][..], &length, &[next, 64], &address(7), &address(1), &payload].concat()
}

fn options(next: u8) -> [u8; 8] {
    [next, 0, 1, 4, 0, 0, 0, 0]
}

fn fragment_header(next: u8, offset: u16, more: bool) -> [u8; 8] {
    let [high, low] = (offset << 3 | u16::from(more)).to_be_bytes();
    [next, 0xff, high, low, 1, 2, 3, 4]
}
