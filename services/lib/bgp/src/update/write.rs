//! Writing UPDATEs. Each holds one kind of change for one family, multiprotocol attribute first (RFC 7606 5.1).

use bgpkit_parser::models::BgpMessageType;
use bytes::BytesMut;

use crate::attributes::as_path::AS_TRANS;
use crate::attributes::raw::{NON_TRANSITIVE, OPTIONAL_TRANSITIVE, Raw, WELL_KNOWN};
use crate::attributes::rules::{AGGREGATOR, AS_PATH, AS4_AGGREGATOR, AS4_PATH, MP_REACH, MP_UNREACH, NEXT_HOP};
use crate::{AsnWidth, Attributes, Encoding, Family, Nlri, message};

/// What is left of a message after its header and its two length fields.
const ROOM: usize = message::MAX_SIZE - message::HEADER_SIZE - 4;
const ATTRIBUTE_HEADER_SIZE: usize = 4;

/// All of an UPDATE but its prefixes.
pub struct Template {
    add_path: bool,
    /// The multiprotocol attribute's value, up to its prefixes. IPv4 has none, unless its next hop is IPv6.
    multiprotocol: Vec<u8>,
    /// The other attributes. A withdrawal has none.
    attributes: Vec<u8>,
}

impl Template {
    pub fn withdrawal(family: Family, encoding: Encoding) -> Self {
        let multiprotocol = if family == Family::Ipv6 { family.codes().into() } else { Vec::new() };
        Self { add_path: encoding.add_path.contains(family), multiprotocol, attributes: Vec::new() }
    }

    /// For a next hop that the encoding allows.
    pub fn announcement(family: Family, attributes: &Attributes, encoding: Encoding) -> Self {
        let mut template = Self::withdrawal(family, encoding);
        let next_hop = attributes.next_hop_field();
        let mut list: Vec<Raw> = attributes.list().collect();
        if attributes.next_hop().is_ipv4() {
            list.push(Raw { flags: WELL_KNOWN, code: NEXT_HOP, value: next_hop });
        } else {
            template.multiprotocol = [&family.codes()[..], &[next_hop.len() as u8], next_hop, &[0]].concat();
        }
        template.attributes = match encoding.asn_width {
            AsnWidth::Two => write_narrowed(list, attributes),
            AsnWidth::Four => write_in_order(list),
        };
        template
    }

    /// Whether a message has room for these attributes and any one prefix.
    pub fn fits(family: Family, attributes: &Attributes, encoding: Encoding) -> bool {
        // An AS4_PATH beside a narrowed AS_PATH less than doubles the size, so the usual route needs no trial.
        attributes.as_bytes().len() < ROOM / 3
            || Self::announcement(family, attributes, encoding).room() >= Nlri::MAX_SIZE
    }

    fn room(&self) -> usize {
        let multiprotocol = if self.multiprotocol.is_empty() { 0 } else { ATTRIBUTE_HEADER_SIZE };
        ROOM.saturating_sub(multiprotocol + self.multiprotocol.len() + self.attributes.len())
    }

    /// Writes as few messages as hold the routes. Without routes, a withdrawal is an End-of-RIB marker (RFC 4724 2).
    pub fn write(&self, routes: &[Nlri], out: &mut BytesMut) {
        let mut field = Vec::new();
        for route in routes {
            if field.len() + route.size(self.add_path) > self.room() {
                self.write_message(&field, out);
                field.clear();
            }
            route.write(self.add_path, &mut field);
        }
        self.write_message(&field, out);
    }

    fn write_message(&self, prefixes: &[u8], out: &mut BytesMut) {
        let withdraws = self.attributes.is_empty();
        let (withdrawn, multiprotocol, nlri): (&[u8], _, &[u8]) = match self.multiprotocol[..] {
            [] if withdraws => (prefixes, Vec::new(), &[]),
            [] => (&[], Vec::new(), prefixes),
            _ => {
                let code = if withdraws { MP_UNREACH } else { MP_REACH };
                let value = &[&self.multiprotocol, prefixes].concat();
                (&[], Raw { flags: NON_TRANSITIVE, code, value }.to_vec(), &[])
            }
        };
        let lengths = [withdrawn.len(), multiprotocol.len() + self.attributes.len()].map(|n| (n as u16).to_be_bytes());
        let parts = [&lengths[0], withdrawn, &lengths[1], &multiprotocol, &self.attributes, nlri];
        message::write(BgpMessageType::UPDATE, &parts, out);
    }
}

pub fn write_in_order(mut list: Vec<Raw>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    list.sort_unstable_by_key(|raw| raw.code);
    list.iter().for_each(|raw| raw.write(&mut bytes));
    bytes
}

/// RFC 6793 4.2.2: an ASN that does not fit becomes AS_TRANS, and travels in a second attribute.
fn write_narrowed(list: Vec<Raw>, attributes: &Attributes) -> Vec<u8> {
    let (path, path_is_lossy) = attributes.as_path().narrowed();
    let wide = list.iter().find(|raw| raw.code == AGGREGATOR).map_or(&[][..], |raw| raw.value);
    let (aggregator, aggregator_is_lossy) = match wide {
        [0, 0, narrow @ ..] => (narrow.to_vec(), false),
        [_, _, _, _, address @ ..] => ([&AS_TRANS.to_be_bytes(), address].concat(), true),
        _ => (Vec::new(), false),
    };
    let narrowed = list.into_iter().flat_map(|raw| {
        let (value, second) = match raw.code {
            AS_PATH => (&path[..], path_is_lossy.then_some(AS4_PATH)),
            AGGREGATOR => (&aggregator[..], aggregator_is_lossy.then_some(AS4_AGGREGATOR)),
            _ => (raw.value, None),
        };
        let second = second.map(|code| Raw { flags: OPTIONAL_TRANSITIVE, code, ..raw });
        std::iter::once(Raw { value, ..raw }).chain(second)
    });
    write_in_order(narrowed.collect())
}
