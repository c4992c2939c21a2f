//! Messages built from hexadecimal, independently of the library's own writer.

use std::net::IpAddr;

use ixward_bgp::{AdjRibOut, AsnWidth, Attributes, Encoding, Families, Nlri, Origin, Update};

pub const WIDE: Encoding = Encoding {
    families: Families::BOTH,
    flowspec: Families::NONE,
    asn_width: AsnWidth::Four,
    add_path: Families::NONE,
    extended_next_hop: false,
};
pub const NARROW: Encoding = Encoding { asn_width: AsnWidth::Two, ..WIDE };
pub const ADD_PATH: Encoding = Encoding { add_path: Families::BOTH, ..WIDE };

pub const ORIGIN: &str = "400101 00";
/// AS64500.
pub const PATH: &str = "400206 0201 0000fbf4";
/// 192.0.2.1.
pub const NEXT_HOP: &str = "400304 c0000201";
/// 198.51.100.0/24.
pub const PREFIX: &str = "18 c63364";
/// 2001:db8:1::/48 through 2001:db8::1.
pub const MP_REACH: &str = "800e1c 000201 10 20010db8000000000000000000000001 00 30 20010db80001";

pub fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|digit| digit.to_digit(16)).map(|digit| digit as u8).collect();
    assert!(digits.len().is_multiple_of(2), "{text}");
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

pub fn body(withdrawn: &str, attributes: &[&str], nlri: &str) -> Vec<u8> {
    let field = |bytes: Vec<u8>| [(bytes.len() as u16).to_be_bytes().to_vec(), bytes].concat();
    [field(hex(withdrawn)), field(hex(&attributes.concat())), hex(nlri)].concat()
}

pub fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[0xff; 16][..], &(19 + body.len() as u16).to_be_bytes(), &[kind], body].concat()
}

/// Splits a stream into types and bodies.
pub fn messages(mut stream: &[u8]) -> Vec<(u8, Vec<u8>)> {
    let mut all = Vec::new();
    while !stream.is_empty() {
        let size = usize::from(u16::from_be_bytes([stream[16], stream[17]]));
        assert!(stream[..16] == [0xff; 16] && size <= 4096);
        all.push((stream[18], stream[19..size].to_vec()));
        stream = &stream[size..];
    }
    all
}

/// Reads a stream of UPDATEs that have no fault.
pub fn updates(stream: &[u8], encoding: Encoding) -> Vec<Update> {
    let read = |(kind, body): (u8, Vec<u8>)| {
        let update = Update::decode(&body, encoding).expect("a readable UPDATE");
        assert_eq!((kind, &update.faults[..]), (2, &[][..]));
        update
    };
    messages(stream).into_iter().map(read).collect()
}

pub fn nlri(prefix: &str) -> Nlri {
    Nlri { prefix: prefix.parse().expect("a prefix"), path_id: 0 }
}

pub fn address(text: &str) -> IpAddr {
    text.parse().expect("an address")
}

pub fn route(path: &[u32], next_hop: &str) -> Attributes {
    Attributes::new(Origin::Igp, path, address(next_hop))
}

/// The attributes of an IPv4 announcement.
pub fn decoded(attributes: &[&str], encoding: Encoding) -> Attributes {
    let update = Update::decode(&body("", attributes, PREFIX), encoding).expect("a readable UPDATE");
    update.announced.first().unwrap_or_else(|| panic!("{:?}", update.faults)).0.clone()
}

/// What a new session is sent for one route.
pub fn sent(nlri: Nlri, attributes: &Attributes, encoding: Encoding) -> Vec<u8> {
    let ranked = |_: &_| [attributes.clone()];
    AdjRibOut::new(encoding, true).update(vec![nlri.prefix], ranked).messages.into()
}
