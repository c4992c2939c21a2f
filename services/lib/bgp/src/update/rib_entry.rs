//! The attributes of an entry in an MRT table dump (RFC 6396 4.2 and 4.3.4).

use std::net::IpAddr;

use super::received::{Received, Source};
use super::write::write_in_order;
use crate::attributes::raw::{NON_TRANSITIVE, Raw, WELL_KNOWN};
use crate::attributes::rules::{MP_REACH, NEXT_HOP};
use crate::attributes::{next_hop, split_next_hop};
use crate::{AsnWidth, Attributes, Defect, Family, Fault};

/// A route from a table dump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RibEntry {
    /// Its attributes.
    pub attributes: Attributes,
    /// Why some of them were discarded.
    pub faults: Vec<Fault>,
}

impl RibEntry {
    /// Reads the attributes of a route that was learned from `peer`. ASNs take two bytes in TABLE_DUMP, and four in
    /// TABLE_DUMP_V2.
    ///
    /// Routers leave mandatory attributes out of their dumps. The origin is then incomplete, the path is empty, and
    /// the next hop is the peer, as it is where a router gives its own routes an unspecified one.
    pub fn decode(field: &[u8], family: Family, asn_width: AsnWidth, peer: IpAddr) -> Result<Self, Defect> {
        let received = Received::read(field, asn_width, Source::Dump).map_err(|reset| reset.defect)?;
        if let Some(defect) = received.withdrawal() {
            return Err(defect.clone());
        }
        let is_given = |field: &[u8]| next_hop::address(field).is_none_or(|address| !address.is_unspecified());
        let attributes = if family == Family::Ipv4 && received.get(NEXT_HOP).is_some_and(|raw| is_given(raw.value)) {
            received.attributes(received.ipv4_next_hop()?, NEXT_HOP)
        } else if let Some(field) = received.get(MP_REACH).map(|raw| mp_next_hop(raw.value)).transpose()?
            && is_given(field)
        {
            received.attributes(&suited(field, family), MP_REACH)
        } else {
            next_hop::canonical(&next_hop::octets(peer))
                .map_err(|_| Defect::in_attribute(NEXT_HOP, "it is missing, and the peer has no address"))
                .and_then(|peer| received.attributes(&suited(peer, family), NEXT_HOP))
        }?;
        Ok(Self { attributes, faults: received.faults })
    }

    /// Writes the attributes of a route for TABLE_DUMP_V2. An IPv6 next hop goes in the abbreviated MP_REACH_NLRI,
    /// for an IPv4 route too (RFC 8950).
    pub fn encode(attributes: &Attributes, family: Family) -> Vec<u8> {
        let field = suited(attributes.next_hop_field(), family);
        let abbreviated = [&[field.len() as u8], &field[..]].concat();
        let next_hop = match field.len() {
            4 => Raw { flags: WELL_KNOWN, code: NEXT_HOP, value: &field },
            _ => Raw { flags: NON_TRANSITIVE, code: MP_REACH, value: &abbreviated },
        };
        write_in_order(attributes.list().chain([next_hop]).collect())
    }
}

/// RFC 6396 keeps only the next hop and its length, but many writers store the whole attribute. That begins with
/// the high byte of an AFI, which is 0.
fn mp_next_hop(value: &[u8]) -> Result<&[u8], Defect> {
    let ([0, _, _, abbreviated @ ..] | abbreviated) = value;
    let (next_hop, _) =
        split_next_hop(abbreviated).ok_or_else(|| Defect::in_attribute(MP_REACH, "its next hop runs past its end"))?;
    Ok(next_hop)
}

/// An IPv6 route gives an IPv4 next hop in its mapped form (RFC 4798 2).
fn suited(field: &[u8], family: Family) -> Vec<u8> {
    match next_hop::address(field) {
        Some(IpAddr::V4(address)) if family == Family::Ipv6 => address.to_ipv6_mapped().octets().into(),
        _ => field.into(),
    }
}
