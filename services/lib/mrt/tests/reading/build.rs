//! Writes MRT records by hand, from RFC 6396, RFC 8050 and RFC 4271, sharing no code with the reader.

use std::io::Write;
use std::net::IpAddr;

use ipnet::IpNet;

/// An address and an ASN.
pub type Peer = (&'static str, u32);

pub const OPEN: u8 = 1;
pub const UPDATE: u8 = 2;
pub const NOTIFICATION: u8 = 3;
pub const MESSAGE_AS4: u16 = 4;

pub fn record(kind: u16, subtype: u16, body: &[u8]) -> Vec<u8> {
    let length = body.len() as u32;
    [&1_700_000_000_u32.to_be_bytes()[..], &kind.to_be_bytes(), &subtype.to_be_bytes(), &length.to_be_bytes(), body]
        .concat()
}

pub fn octets(address: &str) -> Vec<u8> {
    match address.parse().unwrap() {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

pub fn prefix(text: &str) -> Vec<u8> {
    let prefix: IpNet = text.parse().unwrap();
    let bytes = usize::from(prefix.prefix_len().div_ceil(8));
    [&[prefix.prefix_len()], &octets(&prefix.addr().to_string())[..bytes]].concat()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn wide(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

/// ASNs in two bytes, with AS_TRANS for those that do not fit.
fn narrow(asns: &[u32]) -> Vec<u8> {
    asns.iter().flat_map(|&asn| u16::try_from(asn).unwrap_or(23456).to_be_bytes()).collect()
}

pub fn attribute(flags: u8, code: u8, value: &[u8]) -> Vec<u8> {
    [&[flags, code, value.len() as u8], value].concat()
}

fn mandatory(path_length: usize, asns: &[u8]) -> Vec<u8> {
    let path = [&[2, path_length as u8], asns].concat();
    [attribute(0x40, 1, &[0]), attribute(0x40, 2, &path), attribute(0x40, 3, &[192, 0, 2, 200])].concat()
}

/// The mandatory attributes, with 4-byte ASNs.
pub fn path(asns: &[u32]) -> Vec<u8> {
    mandatory(asns.len(), &wide(asns))
}

/// The mandatory attributes with 2-byte ASNs, and AS4_PATH.
pub fn old_path(asns: &[u32]) -> Vec<u8> {
    let as4_path = [&[2, asns.len() as u8][..], &wide(asns)].concat();
    [mandatory(asns.len(), &narrow(asns)), attribute(0xc0, 17, &as4_path)].concat()
}

pub fn communities(standard: &[[u32; 2]], large: &[[u32; 3]]) -> Vec<u8> {
    let values = [(8, narrow(standard.as_flattened())), (32, wide(large.as_flattened()))];
    values
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .flat_map(|(code, value)| attribute(0xc0, *code, value))
        .collect()
}

fn bgp4mp((address, asn): Peer, subtype: u16, rest: &[u8]) -> Vec<u8> {
    let asns = if matches!(subtype, 0 | 1 | 6 | 8 | 10) { narrow(&[asn, 64496]) } else { wide(&[asn, 64496]) };
    let address = octets(address);
    let family = if address.len() == 4 { 1 } else { 2 };
    record(16, subtype, &[&asns[..], &[0, 0, 0, family], &address, &address, rest].concat())
}

pub fn message(peer: Peer, subtype: u16, code: u8, body: &[u8]) -> Vec<u8> {
    bgp4mp(peer, subtype, &[&[0xff; 16][..], &(19 + body.len() as u16).to_be_bytes(), &[code], body].concat())
}

pub fn update(withdrawn: &[u8], attributes: &[u8], nlri: &[u8]) -> Vec<u8> {
    [&with_length(withdrawn), &with_length(attributes), nlri].concat()
}

pub fn announce(peer: Peer, destination: &str, attributes: &[u8]) -> Vec<u8> {
    message(peer, MESSAGE_AS4, UPDATE, &update(&[], attributes, &prefix(destination)))
}

pub fn withdraw(peer: Peer, destination: &str) -> Vec<u8> {
    message(peer, MESSAGE_AS4, UPDATE, &update(&prefix(destination), &[], &[]))
}

pub fn state_change(peer: Peer, old: u8, new: u8) -> Vec<u8> {
    bgp4mp(peer, 5, &[0, old, 0, new])
}

pub fn table_dump((address, asn): Peer, sequence: u16, destination: &str, attributes: &[u8]) -> Vec<u8> {
    let (network, length) = destination.split_once('/').unwrap();
    let route = [&octets(network)[..], &[length.parse().unwrap(), 1, 0, 0, 0, 0]].concat();
    let fields = [&[0, 0][..], &sequence.to_be_bytes(), &route, &octets(address), &narrow(&[asn])].concat();
    record(12, 1, &[fields, with_length(attributes)].concat())
}

pub fn peer_index(view: &str, peers: &[Peer]) -> Vec<u8> {
    let mut body = [&[0; 4][..], &with_length(view.as_bytes()), &(peers.len() as u16).to_be_bytes()].concat();
    for &(address, asn) in peers {
        let kind = if address.contains(':') { 3 } else { 2 };
        body.extend([&[kind, 0, 0, 0, 0][..], &octets(address), &asn.to_be_bytes()].concat());
    }
    record(13, 1, &body)
}

/// A TABLE_DUMP_V2 record whose entries are a peer's index, a path identifier or nothing, and attributes.
pub fn rib_record(subtype: u16, nlri: &[u8], entries: &[(u8, &[u8], &[u8])]) -> Vec<u8> {
    let mut body = [&[0; 4], nlri, &[0, entries.len() as u8]].concat();
    for &(index, path_id, attributes) in entries {
        body.extend([&[0, index, 0, 0, 0, 0], path_id, &with_length(attributes)].concat());
    }
    record(13, subtype, &body)
}

pub fn rib(index: u8, destination: &str, attributes: &[u8]) -> Vec<u8> {
    rib_record(if destination.contains(':') { 4 } else { 2 }, &prefix(destination), &[(index, &[], attributes)])
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

pub fn bzip2(plain: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}
