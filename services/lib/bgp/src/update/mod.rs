//! Reading an UPDATE, with the error handling of RFC 7606.

mod flows;
mod received;
mod rib_entry;
pub(crate) mod write;

use bgpkit_parser::models::UpdateError;
pub use flows::{FlowChange, FlowCommunities};
use received::{Received, Source};
pub use rib_entry::RibEntry;

use crate::attributes::raw::{self, Raw};
use crate::attributes::rules::{MP_REACH, MP_UNREACH, NEXT_HOP};
use crate::attributes::split_next_hop;
use crate::{AsnWidth, Attributes, Consequence, Defect, Families, Family, Fault, Nlri, Reset};

/// How UPDATEs are written in one direction of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The families that it carries.
    pub families: Families,
    /// The families whose FlowSpec routes it carries.
    pub flowspec: Families,
    /// The width of ASNs.
    pub asn_width: AsnWidth,
    /// The families whose prefixes come with a path identifier (RFC 7911).
    pub add_path: Families,
    /// Whether an IPv4 route may have an IPv6 next hop (RFC 8950).
    pub extended_next_hop: bool,
}

impl Encoding {
    /// For a message in an MRT file, whose record tells this much of its session.
    pub fn recorded(asn_width: AsnWidth, add_path: bool) -> Self {
        let add_path = if add_path { Families::BOTH } else { Families::NONE };
        Self { families: Families::BOTH, flowspec: Families::NONE, asn_width, add_path, extended_next_hop: true }
    }

    pub(crate) fn allows_next_hop(&self, family: Family, next_hop: &[u8]) -> bool {
        match next_hop.len() {
            4 => family == Family::Ipv4,
            16 | 32 => family == Family::Ipv6 || self.extended_next_hop,
            _ => false,
        }
    }
}

/// What an UPDATE means. Apply the withdrawals first: a route that is in both lists stands (RFC 4271 4.3).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Update {
    /// The routes that it withdraws, and those that a fault makes it withdraw.
    pub withdrawn: Vec<Nlri>,
    /// The routes that it announces, in one group for each next hop.
    pub announced: Vec<(Attributes, Vec<Nlri>)>,
    /// The family whose first table is now complete (RFC 4724 2).
    pub end_of_rib: Option<Family>,
    /// What it does to FlowSpec routes, in the order to be applied.
    pub flows: Vec<(Family, FlowChange)>,
    /// What was wrong with it. The other fields already show the consequences.
    pub faults: Vec<Fault>,
}

/// Announced prefixes, with the attribute that holds their next hop.
struct Reachable<'a> {
    routes: Vec<Nlri>,
    carrier: u8,
    next_hop: Result<&'a [u8], Defect>,
}

impl Update {
    /// Reads the body of an UPDATE from an external peer: all that follows the 19-byte header.
    pub fn decode(body: &[u8], encoding: Encoding) -> Result<Self, Reset> {
        let (withdrawn, rest) = split_field(body, "withdrawn routes")?;
        let (attributes, nlri) = split_field(rest, "path attributes")?;
        let mut reader = Reader { received: Received::read(attributes, encoding.asn_width, Source::Update)?, encoding };

        let mut update = Self { withdrawn: reader.ipv4_field(withdrawn, "withdrawn routes")?, ..Self::default() };
        let routes = reader.ipv4_field(nlri, "NLRI")?;
        let mut reachable = Vec::new();
        if !routes.is_empty() {
            reachable.push(Reachable { routes, carrier: NEXT_HOP, next_hop: reader.received.ipv4_next_hop() });
        }
        reachable.extend(reader.mp_reach()?);
        let mp_unreach = reader.mp_unreach()?;
        if withdrawn.is_empty() && nlri.is_empty() {
            update.end_of_rib = match (&mp_unreach, raw::split(attributes).count()) {
                (_, 0) => Some(Family::Ipv4),
                (Some((family, routes)), 1) if routes.is_empty() => Some(*family),
                _ => None,
            };
        }
        update.withdrawn.extend(mp_unreach.into_iter().flat_map(|(_, routes)| routes));

        let mut received = reader.received;
        if let Some(defect) = received.withdrawal()
            && nlri.is_empty()
            && received.get(MP_REACH).is_none_or(|raw| announces_nothing(raw.value))
        {
            // RFC 7606 5.2: the routes that these attributes belong to may have been lost in the damage.
            return Err(defect.clone().resetting(UpdateError::MALFORMED_ATTRIBUTE_LIST, &[]));
        }
        update.announce(reachable, &mut received);
        if encoding.flowspec != Families::NONE {
            let is_alone = withdrawn.is_empty() && nlri.is_empty() && raw::split(attributes).count() == 1;
            update.flows = flows::read(&mut received, encoding, is_alone)?;
        }
        update.faults = received.faults;
        Ok(update)
    }

    fn announce(&mut self, reachable: Vec<Reachable>, received: &mut Received) {
        if received.withdrawal().is_none() {
            let attributes = |group: &Reachable| received.attributes(group.next_hop.clone()?, group.carrier);
            match reachable.iter().map(attributes).collect::<Result<Vec<_>, _>>() {
                Ok(all) => {
                    self.announced = all.into_iter().zip(reachable.into_iter().map(|group| group.routes)).collect();
                    return;
                }
                Err(defect) => received.note(defect, Consequence::Withdraw),
            }
        }
        self.withdrawn.extend(reachable.into_iter().flat_map(|group| group.routes));
    }
}

/// Finds the prefixes of an UPDATE. Any error in them resets the session (RFC 7606 5.3).
struct Reader<'a> {
    received: Received<'a>,
    encoding: Encoding,
}

impl<'a> Reader<'a> {
    fn ipv4_field(&mut self, field: &[u8], part: &str) -> Result<Vec<Nlri>, Reset> {
        if !field.is_empty() && !self.encoding.families.contains(Family::Ipv4) {
            self.received.note(Defect::new(part, "the session does not carry ipv4"), Consequence::Ignore);
            return Ok(Vec::new());
        }
        self.prefixes(field, Family::Ipv4)
            .map_err(|cause| Defect::new(part, cause).resetting(UpdateError::INVALID_NETWORK_FIELD, &[]))
    }

    fn mp_reach(&mut self) -> Result<Option<Reachable<'a>>, Reset> {
        let Some((raw, family)) = self.multiprotocol(MP_REACH, 5)? else { return Ok(None) };
        let Some((next_hop, [_reserved, field @ ..])) = split_next_hop(&raw.value[3..]) else {
            return Err(unreadable(raw, "its next hop runs past its end".into()));
        };
        if !self.encoding.allows_next_hop(family, next_hop) {
            return Err(unreadable(raw, format!("a next hop of {} bytes does not suit {family}", next_hop.len())));
        }
        let routes = self.prefixes(field, family).map_err(|cause| unreadable(raw, cause))?;
        Ok((!routes.is_empty()).then_some(Reachable { routes, carrier: MP_REACH, next_hop: Ok(next_hop) }))
    }

    fn mp_unreach(&mut self) -> Result<Option<(Family, Vec<Nlri>)>, Reset> {
        let Some((raw, family)) = self.multiprotocol(MP_UNREACH, 3)? else { return Ok(None) };
        Ok(Some((family, self.prefixes(&raw.value[3..], family).map_err(|cause| unreadable(raw, cause))?)))
    }

    /// A multiprotocol attribute with its family, if the session carries that unicast family.
    fn multiprotocol(&mut self, code: u8, least: usize) -> Result<Option<(Raw<'a>, Family)>, Reset> {
        let Some(raw) = self.received.get(code).filter(|&raw| flows::family(raw, self.encoding).is_none()) else {
            return Ok(None);
        };
        if raw.value.len() < least {
            return Err(unreadable(raw, format!("its length is {}, less than {least}", raw.value.len())));
        }
        let (afi, safi) = (u16::from_be_bytes([raw.value[0], raw.value[1]]), raw.value[2]);
        let family = Family::from_codes(afi, safi).filter(|&family| self.encoding.families.contains(family));
        if family.is_none() {
            let cause = format!("the session does not carry AFI {afi}, SAFI {safi}");
            self.received.note(Defect::in_attribute(code, cause), Consequence::Ignore);
        }
        Ok(family.map(|family| (raw, family)))
    }

    fn prefixes(&self, field: &[u8], family: Family) -> Result<Vec<Nlri>, String> {
        Nlri::read_all(field, family, self.encoding.add_path.contains(family))
    }
}

fn announces_nothing(mp_reach: &[u8]) -> bool {
    mp_reach.get(3..).and_then(split_next_hop).is_none_or(|(_, rest)| rest.len() <= 1)
}

/// RFC 4760 7.
fn unreadable(raw: Raw, cause: String) -> Reset {
    Defect::in_attribute(raw.code, cause).resetting(UpdateError::OPTIONAL_ATTRIBUTE_ERROR, &raw.to_vec())
}

/// Splits off a field that begins with its length in two bytes.
fn split_field<'a>(bytes: &'a [u8], part: &str) -> Result<(&'a [u8], &'a [u8]), Reset> {
    let split = |(length, rest): (&[u8; 2], &'a [u8])| rest.split_at_checked(u16::from_be_bytes(*length).into());
    bytes.split_first_chunk().and_then(split).ok_or_else(|| {
        Defect::new(part, "they run past the end of the message").resetting(UpdateError::MALFORMED_ATTRIBUTE_LIST, &[])
    })
}
