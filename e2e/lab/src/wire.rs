//! The messages that a [`Speaker`](crate::Speaker) sends. The agent's own encoder would refuse or mend some of them.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_bgp::{Attributes, Family};

use crate::speaker::Greeting;

pub const HEADER_BYTES: usize = 19;
pub const OPEN: u8 = 1;
pub const UPDATE: u8 = 2;
pub const NOTIFICATION: u8 = 3;
pub const KEEPALIVE: u8 = 4;

/// GoBGP cannot write to a session that has none.
const HOLD_TIME: u16 = 240;
const AS_TRANS: u16 = 23456;
const NEXT_HOP: u8 = 3;
const MP_REACH: u8 = 14;
const MP_UNREACH: u8 = 15;
const IPV6_UNICAST: [u8; 3] = [0, 2, 1];
const WELL_KNOWN: u8 = 0x40;
const OPTIONAL: u8 = 0x80;
const EXTENDED_LENGTH: u8 = 0x10;

/// One path attribute.
#[derive(Clone)]
pub struct Attribute {
    /// Its flags, but for the extended length.
    pub flags: u8,
    /// Its type.
    pub code: u8,
    /// Its value.
    pub value: Vec<u8>,
}

/// [`Attributes`] taken apart, to be changed at will.
pub struct Parts {
    /// One address, or a global and a link-local one.
    pub next_hop: Vec<u8>,
    /// All the others.
    pub list: Vec<Attribute>,
}

impl Parts {
    /// Takes attributes apart.
    pub fn of(attributes: &Attributes) -> Self {
        let bytes = attributes.as_bytes();
        let (next_hop, mut rest) = bytes[1..].split_at(bytes[0].into());
        let mut list = Vec::new();
        while let [flags, code, tail @ ..] = rest {
            let (length, tail) = tail.split_at(if flags & EXTENDED_LENGTH == 0 { 1 } else { 2 });
            let (value, tail) = tail.split_at(length.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)));
            list.push(Attribute { flags: flags & !EXTENDED_LENGTH, code: *code, value: value.into() });
            rest = tail;
        }
        Self { next_hop: next_hop.into(), list }
    }

    /// Adds an attribute, in place of any of its type.
    pub fn set(mut self, flags: u8, code: u8, value: &[u8]) -> Self {
        self.list.retain(|attribute| attribute.code != code);
        self.list.push(Attribute { flags, code, value: value.into() });
        self
    }

    /// Puts them together again.
    pub fn join(self) -> anyhow::Result<Attributes> {
        Ok(Attributes::from_bytes(&[counted(&self.next_hop), self.encode_list()].concat())?)
    }

    fn encode_list(mut self) -> Vec<u8> {
        self.list.sort_by_key(|attribute| attribute.code);
        let encode = |Attribute { flags, code, value }| match value.len() {
            ..=255 => [vec![flags, code], counted(&value)].concat(),
            _ => [vec![flags | EXTENDED_LENGTH, code], long_counted(&value)].concat(),
        };
        self.list.into_iter().flat_map(encode).collect()
    }
}

pub fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[0xff; 16], &((HEADER_BYTES + body.len()) as u16).to_be_bytes()[..], &[kind], body].concat()
}

/// With the capabilities of RFC 6793, RFC 4760 and RFC 7911.
pub fn open(Greeting { asn, id, families, add_path }: &Greeting) -> Vec<u8> {
    let afis = || families.iter().map(|&family| if family == Family::Ipv4 { 1 } else { 2 });
    let mut capabilities = [&[65, 4], &asn.to_be_bytes()[..]].concat();
    capabilities.extend(afis().flat_map(|afi| [1, 4, 0, afi, 0, 1]));
    if *add_path {
        capabilities.push(69);
        capabilities.extend(counted(&afis().flat_map(|afi| [0, afi, 1, 1]).collect::<Vec<_>>()));
    }
    let narrow_asn = u16::try_from(*asn).unwrap_or(AS_TRANS).to_be_bytes();
    [
        &[4],
        &narrow_asn[..],
        &HOLD_TIME.to_be_bytes(),
        &id.octets(),
        &counted(&[vec![2], counted(&capabilities)].concat()),
    ]
    .concat()
}

pub fn announcement(prefix: IpNet, attributes: &Attributes) -> Vec<u8> {
    let parts = Parts::of(attributes);
    let next_hop = parts.next_hop.clone();
    match prefix {
        IpNet::V4(_) => update(&[], parts.set(WELL_KNOWN, NEXT_HOP, &next_hop), &nlri(prefix)),
        IpNet::V6(_) => {
            let reach = [&IPV6_UNICAST, &counted(&next_hop)[..], &[0], &nlri(prefix)].concat();
            update(&[], parts.set(OPTIONAL, MP_REACH, &reach), &[])
        }
    }
}

pub fn withdrawal(prefix: IpNet) -> Vec<u8> {
    let none = Parts { next_hop: Vec::new(), list: Vec::new() };
    match prefix {
        IpNet::V4(_) => update(&nlri(prefix), none, &[]),
        IpNet::V6(_) => update(&[], none.set(OPTIONAL, MP_UNREACH, &[&IPV6_UNICAST, &nlri(prefix)[..]].concat()), &[]),
    }
}

fn update(withdrawn: &[u8], attributes: Parts, announced: &[u8]) -> Vec<u8> {
    [&long_counted(withdrawn), &long_counted(&attributes.encode_list()), announced].concat()
}

fn nlri(prefix: IpNet) -> Vec<u8> {
    let octets = match prefix.addr() {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    [&[prefix.prefix_len()], &octets[..prefix.prefix_len().div_ceil(8).into()]].concat()
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

fn long_counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}
