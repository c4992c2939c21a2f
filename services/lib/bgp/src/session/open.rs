//! OPEN: what we offer, and what is agreed (RFC 4271 6.2, RFC 5492).

use std::net::Ipv4Addr;
use std::time::Duration;

use bgpkit_parser::bgp::messages::parse_bgp_open_message;
use bgpkit_parser::models::capabilities::{
    AddPathAddressFamily, AddPathCapability, AddPathSendReceive, BgpCapabilityType as Type, FourOctetAsCapability,
    MultiprotocolExtensionsCapability, RouteRefreshCapability,
};
use bgpkit_parser::models::{
    Asn, BgpError, BgpOpenMessage, Capability, CapabilityValue as Value, OpenError, OptParam, ParamValue, Safi,
};
use bytes::Bytes;

use super::Ended;
use crate::attributes::as_path::narrow_asn;
use crate::{AsnWidth, Encoding, Families, Family};

const VERSION: u8 = 4;
const CAPABILITIES: u8 = 2;

/// Our side of an external session.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The AS that we speak as.
    pub local_asn: u32,
    /// The AS that the peer must be.
    pub peer_asn: u32,
    /// Our BGP identifier.
    pub router_id: Ipv4Addr,
    /// The hold time that we offer, in seconds: 0 for none, or at least 3.
    pub hold_time: u16,
    /// The families that we offer, each with ADD-PATH in both directions.
    pub families: Families,
}

/// What two OPENs agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Negotiated {
    /// The peer's BGP identifier.
    pub peer_id: Ipv4Addr,
    /// The hold time. If it is zero, no timer runs.
    pub hold_time: Duration,
    /// How the peer writes its UPDATEs.
    pub inbound: Encoding,
    /// How we write ours.
    pub outbound: Encoding,
}

impl Settings {
    /// Whether a collision is settled for the connection that we opened (RFC 4271 6.8, RFC 6286 2.3).
    pub fn keeps_own_connection(&self, peer_id: Ipv4Addr) -> bool {
        (self.router_id, self.local_asn) > (peer_id, self.peer_asn)
    }

    /// The body of our OPEN.
    pub(super) fn open(&self) -> Bytes {
        let both_ways = |family: Family| AddPathAddressFamily {
            afi: family.afi(),
            safi: Safi::Unicast,
            send_receive: AddPathSendReceive::SendReceive,
        };
        let add_path = AddPathCapability::new(self.families.iter().map(both_ways).collect());
        let multiprotocol = self.families.iter().map(|family| Value::MultiprotocolExtensions(multiprotocol(family)));
        let capabilities = multiprotocol.map(|value| (Type::MULTIPROTOCOL_EXTENSIONS_FOR_BGP_4, value)).chain([
            (Type::ROUTE_REFRESH_CAPABILITY_FOR_BGP_4, Value::RouteRefresh(RouteRefreshCapability)),
            (
                Type::SUPPORT_FOR_4_OCTET_AS_NUMBER_CAPABILITY,
                Value::FourOctetAs(FourOctetAsCapability::new(self.local_asn)),
            ),
            (Type::ADD_PATH_CAPABILITY, Value::AddPath(add_path)),
        ]);
        let param_value = ParamValue::Capacities(capabilities.map(|(ty, value)| Capability { ty, value }).collect());
        let open = BgpOpenMessage {
            version: VERSION,
            asn: Asn::new_16bit(narrow_asn(self.local_asn)),
            hold_time: self.hold_time,
            bgp_identifier: self.router_id,
            extended_length: false,
            opt_params: vec![OptParam { param_type: CAPABILITIES, param_value }],
        };
        open.encode().expect("five capabilities fit in an OPEN")
    }

    /// Checks the body of the peer's OPEN.
    pub(super) fn negotiate(&self, mut body: Bytes) -> Result<Negotiated, Ended> {
        if let Some(version) = body.first().filter(|&&version| version != VERSION) {
            let cause = format!("the peer speaks BGP version {version}");
            return Err(refusal(OpenError::UNSUPPORTED_VERSION_NUMBER, &[0, VERSION], cause));
        }
        let open = parse_bgp_open_message(&mut body)
            .map_err(|error| refusal(OpenError::UNSPECIFIC, &[], format!("the peer's OPEN is malformed: {error}")))?;
        let offer = Offer::read(&open)?;
        let asn = offer.wide_asn.unwrap_or(open.asn.into());
        if asn != self.peer_asn {
            let cause = format!("the peer says that it is AS{asn}, but AS{} is expected", self.peer_asn);
            return Err(refusal(OpenError::BAD_PEER_AS, &[], cause));
        }
        if matches!(open.hold_time, 1 | 2) {
            let cause = format!("the peer's hold time is {} s, and the least is 3 s", open.hold_time);
            return Err(refusal(OpenError::UNACCEPTABLE_HOLD_TIME, &[], cause));
        }
        if open.bgp_identifier.is_unspecified() {
            return Err(refusal(OpenError::BAD_BGP_IDENTIFIER, &[], "the peer's router ID is 0.0.0.0".into()));
        }
        // A peer that names no family speaks IPv4, as BGP did before RFC 4760.
        let offered = if offer.is_multiprotocol { offer.families.into_iter().collect() } else { Family::Ipv4.into() };
        let families = self.families.intersection(offered);
        if families == Families::NONE {
            let wanted = self.families.iter().map(|family| [&[1, 4], &multiprotocol(family).encode()[..]].concat());
            let cause = format!("the peer's families are {offered}, and this session is for {}", self.families);
            return Err(refusal(OpenError::UNSUPPORTED_CAPACITY, &wanted.flatten().collect::<Vec<_>>(), cause));
        }
        let encoding = |direction| Encoding {
            families,
            asn_width: if offer.wide_asn.is_some() { AsnWidth::Four } else { AsnWidth::Two },
            add_path: families.intersection(add_path_families(&offer.add_path, direction)),
            extended_next_hop: false,
        };
        Ok(Negotiated {
            peer_id: open.bgp_identifier,
            hold_time: Duration::from_secs(self.hold_time.min(open.hold_time).into()),
            inbound: encoding(AddPathSendReceive::Send),
            outbound: encoding(AddPathSendReceive::Receive),
        })
    }
}

/// The peer's capabilities, as far as we have them too.
#[derive(Default)]
struct Offer {
    wide_asn: Option<u32>,
    is_multiprotocol: bool,
    families: Vec<Family>,
    add_path: Vec<AddPathAddressFamily>,
}

impl Offer {
    fn read(open: &BgpOpenMessage) -> Result<Self, Ended> {
        let mut offer = Self::default();
        for parameter in &open.opt_params {
            let ParamValue::Capacities(capabilities) = &parameter.param_value else {
                let cause = format!("the peer's OPEN has the unknown parameter {}", parameter.param_type);
                return Err(refusal(OpenError::UNSUPPORTED_OPTIONAL_PARAMETER, &[], cause));
            };
            capabilities.iter().try_for_each(|capability| offer.add(capability))?;
        }
        Ok(offer)
    }

    fn add(&mut self, capability: &Capability) -> Result<(), Ended> {
        self.is_multiprotocol |= capability.ty == Type::MULTIPROTOCOL_EXTENSIONS_FOR_BGP_4;
        match (&capability.value, capability.ty) {
            (Value::MultiprotocolExtensions(offered), _) => {
                self.families.extend(Family::from_codes(offered.afi as u16, offered.safi as u8));
            }
            (Value::FourOctetAs(offered), _) => self.wide_asn = Some(offered.asn),
            (Value::AddPath(offered), _) => self.add_path.extend(offered.address_families.iter().cloned()),
            // One family that the library does not know, such as EVPN, leaves the whole capability unread.
            (Value::Raw(entries), Type::ADD_PATH_CAPABILITY) => {
                let known = entries.chunks(4).flat_map(|entry| AddPathCapability::parse(Bytes::copy_from_slice(entry)));
                self.add_path.extend(known.flat_map(|entry| entry.address_families));
            }
            (Value::Raw(_), Type::SUPPORT_FOR_4_OCTET_AS_NUMBER_CAPABILITY) => {
                return Err(refusal(OpenError::UNSPECIFIC, &[], "the peer's 4-byte ASN is not 4 bytes long".into()));
            }
            _ => {}
        }
        Ok(())
    }
}

fn add_path_families(offers: &[AddPathAddressFamily], direction: AddPathSendReceive) -> Families {
    let suits =
        |offer: &&AddPathAddressFamily| [direction, AddPathSendReceive::SendReceive].contains(&offer.send_receive);
    offers.iter().filter(suits).filter_map(|offer| Family::from_codes(offer.afi as u16, offer.safi as u8)).collect()
}

fn multiprotocol(family: Family) -> MultiprotocolExtensionsCapability {
    MultiprotocolExtensionsCapability::new(family.afi(), Safi::Unicast)
}

fn refusal(error: OpenError, data: &[u8], cause: String) -> Ended {
    Ended::new(BgpError::OpenError(error), data, cause)
}
