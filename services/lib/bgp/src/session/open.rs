//! OPEN: what we offer, and what is agreed (RFC 4271 6.2, RFC 5492).

use std::net::Ipv4Addr;
use std::time::Duration;

use bgpkit_parser::bgp::messages::parse_bgp_open_message;
use bgpkit_parser::models::capabilities::{
    AddPathAddressFamily, AddPathCapability, AddPathSendReceive, BgpCapabilityType as Type, BgpRole, BgpRoleCapability,
    ExtendedNextHopCapability, ExtendedNextHopEntry, FourOctetAsCapability, GracefulRestartAddressFamily,
    GracefulRestartCapability, MultiprotocolExtensionsCapability, RouteRefreshCapability,
};
use bgpkit_parser::models::{
    Afi, Asn, BgpOpenMessage, Capability, CapabilityValue as Value, OpenError, OptParam, ParamValue, Safi,
};
use bytes::Bytes;

use super::offer::{Offer, refusal};
use super::{Ended, Negotiated, Restart, Role, Settings};
use crate::attributes::as_path::narrow_asn;
use crate::{AsnWidth, Encoding, Families, Family};

const VERSION: u8 = 4;
const CAPABILITIES: u8 = 2;

impl Role {
    /// Its code, and that of its counterpart.
    fn codes(self) -> [BgpRole; 2] {
        match self {
            Self::RouteServer => [BgpRole::RouteServer, BgpRole::RouteServerClient],
            Self::Client => [BgpRole::RouteServerClient, BgpRole::RouteServer],
        }
    }
}

impl Settings {
    /// Whether a collision is settled for the connection that we opened (RFC 4271 6.8, RFC 6286 2.3).
    pub fn keeps_own_connection(&self, peer_id: Ipv4Addr) -> bool {
        (self.router_id, self.local_asn) > (peer_id, self.peer_asn)
    }

    fn capabilities(&self) -> Vec<Capability> {
        let safi = Safi::Unicast;
        let mut all: Vec<_> = multiprotocol(self.families, safi)
            .chain(multiprotocol(self.flowspec, Safi::FlowSpec))
            .map(|offer| (Type::MULTIPROTOCOL_EXTENSIONS_FOR_BGP_4, Value::MultiprotocolExtensions(offer)))
            .collect();
        all.extend([
            (Type::ROUTE_REFRESH_CAPABILITY_FOR_BGP_4, Value::RouteRefresh(RouteRefreshCapability)),
            (
                Type::SUPPORT_FOR_4_OCTET_AS_NUMBER_CAPABILITY,
                Value::FourOctetAs(FourOctetAsCapability::new(self.local_asn)),
            ),
        ]);
        if self.families != Families::NONE {
            all.push((Type::ADD_PATH_CAPABILITY, Value::AddPath(add_path(self.families))));
        }
        if self.families.contains(Family::Ipv4) {
            let entry = ExtendedNextHopEntry { nlri_afi: Afi::Ipv4, nlri_safi: safi, nexthop_afi: Afi::Ipv6 };
            let offer = ExtendedNextHopCapability::new(vec![entry]);
            all.push((Type::EXTENDED_NEXT_HOP_ENCODING, Value::ExtendedNextHop(offer)));
        }
        if let Some(role) = self.role {
            all.push((Type::BGP_ROLE, Value::BgpRole(BgpRoleCapability::new(role.codes()[0]))));
        }
        if let Some(Restart { time, is_restarting }) = self.restart {
            let entry =
                |family: Family| GracefulRestartAddressFamily { afi: family.afi(), safi, forwarding_state: true };
            let offer = GracefulRestartCapability::new(is_restarting, time, self.families.iter().map(entry).collect());
            all.push((Type::GRACEFUL_RESTART_CAPABILITY, Value::GracefulRestart(offer)));
        }
        all.into_iter().map(|(ty, value)| Capability { ty, value }).collect()
    }

    /// The body of our OPEN.
    pub(super) fn open(&self) -> Bytes {
        let param_value = ParamValue::Capacities(self.capabilities());
        let open = BgpOpenMessage {
            version: VERSION,
            asn: Asn::new_16bit(narrow_asn(self.local_asn)),
            hold_time: self.hold_time,
            bgp_identifier: self.router_id,
            extended_length: false,
            opt_params: vec![OptParam { param_type: CAPABILITIES, param_value }],
        };
        open.encode().expect("ten capabilities fit in an OPEN")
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
        let (families, flowspec) = self.agree_families(&offer)?;
        self.check_role(&offer.roles)?;
        let encoding = |direction, extended_next_hop| Encoding {
            families,
            flowspec,
            asn_width: if offer.wide_asn.is_some() { AsnWidth::Four } else { AsnWidth::Two },
            add_path: families.intersection(offer.add_path(direction)),
            extended_next_hop,
        };
        // Each side's offer says what it can receive (RFC 8950 4).
        let inbound = encoding(AddPathSendReceive::Send, true);
        let outbound = encoding(AddPathSendReceive::Receive, offer.extended_next_hop);
        self.check_add_path(inbound, outbound)?;
        Ok(Negotiated {
            peer_id: open.bgp_identifier,
            hold_time: Duration::from_secs(self.hold_time.min(open.hold_time).into()),
            inbound,
            outbound,
            restart: self.restart.and(offer.restart),
        })
    }

    /// The unicast and the FlowSpec families. FlowSpec is required only of a session that is for nothing else.
    fn agree_families(&self, offer: &Offer) -> Result<(Families, Families), Ended> {
        let flowspec = self.flowspec.intersection(offer.flowspec.iter().copied().collect());
        let families = self.families.intersection(offer.families());
        let (wanted, cause) = match (self.families, families, flowspec) {
            (Families::NONE, _, Families::NONE) => (
                multiprotocol(self.flowspec, Safi::FlowSpec),
                "the peer offers no FlowSpec, and this session is for that alone".into(),
            ),
            (own, Families::NONE, _) if own != Families::NONE => (
                multiprotocol(own, Safi::Unicast),
                format!("the peer's families are {}, and this session is for {own}", offer.families()),
            ),
            _ => return Ok((families, flowspec)),
        };
        let wanted: Vec<_> = wanted.flat_map(|offer| [&[1, 4], &offer.encode()[..]].concat()).collect();
        Err(refusal(OpenError::UNSUPPORTED_CAPACITY, &wanted, cause))
    }

    fn check_role(&self, stated: &[u8]) -> Result<(), Ended> {
        let Some(due) = self.role.map(|role| role.codes()[1] as u8) else { return Ok(()) };
        let cause = match stated.iter().find(|&&role| role != due) {
            Some(&role) => format!("the peer's role is {}, but it must be {}", role_name(role), role_name(due)),
            None if stated.is_empty() && self.requires_role => {
                format!("the peer states no role, and strict mode needs it to be {}", role_name(due))
            }
            None => return Ok(()),
        };
        Err(refusal(OpenError::ROLE_MISMATCH, &[], cause))
    }

    fn check_add_path(&self, inbound: Encoding, outbound: Encoding) -> Result<(), Ended> {
        let lacking = inbound.families.without(inbound.add_path.intersection(outbound.add_path));
        if !self.requires_add_path || lacking == Families::NONE {
            return Ok(());
        }
        let cause = format!(
            "without ADD-PATH in both directions for {lacking} paths would be hidden, and the peer sends it for {} and \
             receives it for {}",
            inbound.add_path, outbound.add_path
        );
        let wanted = add_path(lacking).encode();
        let wanted = [&[Type::ADD_PATH_CAPABILITY.into(), wanted.len() as u8], &wanted[..]].concat();
        Err(refusal(OpenError::UNSUPPORTED_CAPACITY, &wanted, cause))
    }
}

fn role_name(code: u8) -> &'static str {
    ["provider", "rs", "rs-client", "customer", "peer"].get(usize::from(code)).unwrap_or(&"unassigned")
}

fn multiprotocol(families: Families, safi: Safi) -> impl Iterator<Item = MultiprotocolExtensionsCapability> {
    families.iter().map(move |family| MultiprotocolExtensionsCapability::new(family.afi(), safi))
}

fn add_path(families: Families) -> AddPathCapability {
    let send_receive = AddPathSendReceive::SendReceive;
    let entry = |family: Family| AddPathAddressFamily { afi: family.afi(), safi: Safi::Unicast, send_receive };
    AddPathCapability::new(families.iter().map(entry).collect())
}
