//! The capabilities in a peer's OPEN, as far as we have them too (RFC 5492).
//!
//! One family that the library does not know, such as EVPN, leaves a whole capability unread. The entries of such a
//! capability are read one by one.

use std::time::Duration;

use bgpkit_parser::models::capabilities::{
    AddPathAddressFamily, AddPathCapability, AddPathSendReceive, BgpCapabilityType as Type, ExtendedNextHopCapability,
    GracefulRestartAddressFamily, GracefulRestartCapability,
};
use bgpkit_parser::models::{
    Afi, BgpError, BgpOpenMessage, Capability, CapabilityValue as Value, OpenError, ParamValue, Safi,
};
use bytes::Bytes;

use super::{Ended, PeerRestart};
use crate::{Families, Family};

#[derive(Default)]
pub struct Offer {
    pub wide_asn: Option<u32>,
    pub extended_next_hop: bool,
    pub roles: Vec<u8>,
    pub restart: Option<PeerRestart>,
    pub flowspec: Vec<Family>,
    is_multiprotocol: bool,
    families: Vec<Family>,
    add_path: Vec<AddPathAddressFamily>,
}

impl Offer {
    pub fn read(open: &BgpOpenMessage) -> Result<Self, Ended> {
        let mut offer = Self::default();
        for parameter in &open.opt_params {
            let ParamValue::Capacities(capabilities) = &parameter.param_value else {
                let cause = format!("the peer's OPEN has the unknown parameter {}", parameter.param_type);
                return Err(refusal(OpenError::UNSUPPORTED_OPTIONAL_PARAMETER, &[], cause));
            };
            for Capability { ty, value } in capabilities {
                offer.is_multiprotocol |= *ty == Type::MULTIPROTOCOL_EXTENSIONS_FOR_BGP_4;
                match value {
                    Value::Raw(bytes) => offer.add_unread(*ty, bytes)?,
                    value => offer.add(value),
                }
            }
        }
        Ok(offer)
    }

    /// A peer that names no family speaks IPv4, as BGP did before RFC 4760.
    pub fn families(&self) -> Families {
        if self.is_multiprotocol { self.families.iter().copied().collect() } else { Family::Ipv4.into() }
    }

    pub fn add_path(&self, direction: AddPathSendReceive) -> Families {
        let suits =
            |entry: &&AddPathAddressFamily| [direction, AddPathSendReceive::SendReceive].contains(&entry.send_receive);
        self.add_path.iter().filter(suits).filter_map(|entry| family(entry.afi, entry.safi)).collect()
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::MultiprotocolExtensions(offered) if offered.safi == Safi::FlowSpec => {
                self.flowspec.extend(Families::BOTH.iter().filter(|family| family.afi() == offered.afi));
            }
            Value::MultiprotocolExtensions(offered) => self.families.extend(family(offered.afi, offered.safi)),
            Value::FourOctetAs(offered) => self.wide_asn = Some(offered.asn),
            Value::AddPath(offered) => self.add_path.extend(offered.address_families.iter().cloned()),
            Value::ExtendedNextHop(offered) => {
                self.extended_next_hop |= offered.supports(Afi::Ipv4, Safi::Unicast, Afi::Ipv6);
            }
            Value::BgpRole(offered) => self.roles.push(offered.role as u8),
            // Of several, the last counts (RFC 4724 3).
            Value::GracefulRestart(offered) => {
                let entries = || offered.address_families.iter();
                let family = |entry: &GracefulRestartAddressFamily| family(entry.afi, entry.safi);
                self.restart = Some(PeerRestart {
                    time: Duration::from_secs(offered.restart_time.into()),
                    families: entries().filter_map(family).collect(),
                    preserved: entries().filter(|entry| entry.forwarding_state).filter_map(family).collect(),
                });
            }
            _ => {}
        }
    }

    fn add_unread(&mut self, kind: Type, bytes: &[u8]) -> Result<(), Ended> {
        let entries = |size| bytes.chunks(size).map(Bytes::copy_from_slice);
        match (kind, bytes) {
            (Type::ADD_PATH_CAPABILITY, _) => {
                entries(4).flat_map(AddPathCapability::parse).for_each(|entry| self.add(&Value::AddPath(entry)));
            }
            (Type::EXTENDED_NEXT_HOP_ENCODING, _) => {
                let known = entries(6).flat_map(ExtendedNextHopCapability::parse);
                known.for_each(|entry| self.add(&Value::ExtendedNextHop(entry)));
            }
            (Type::GRACEFUL_RESTART_CAPABILITY, [high, low, entries @ ..]) => {
                let is_known =
                    |entry: &&[u8; 4]| Families::BOTH.iter().any(|family| entry.starts_with(&family.codes()));
                let known = entries.as_chunks().0.iter().filter(is_known).flatten();
                if let Ok(known) =
                    GracefulRestartCapability::parse([high, low].into_iter().chain(known).copied().collect())
                {
                    self.add(&Value::GracefulRestart(known));
                }
            }
            (Type::BGP_ROLE, &[unassigned]) => self.roles.push(unassigned),
            (Type::BGP_ROLE, _) => {
                return Err(refusal(OpenError::UNSPECIFIC, &[], "the peer's role is not 1 byte long".into()));
            }
            (Type::SUPPORT_FOR_4_OCTET_AS_NUMBER_CAPABILITY, _) => {
                return Err(refusal(OpenError::UNSPECIFIC, &[], "the peer's 4-byte ASN is not 4 bytes long".into()));
            }
            _ => {}
        }
        Ok(())
    }
}

fn family(afi: Afi, safi: Safi) -> Option<Family> {
    Family::from_codes(afi as u16, safi as u8)
}

pub fn refusal(error: OpenError, data: &[u8], cause: String) -> Ended {
    Ended::new(BgpError::OpenError(error), data, cause)
}
