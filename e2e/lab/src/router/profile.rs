//! How a member's router and its agent are set up.

use super::{Bird, CUSTOMER_ASN, Make, ROUTE_SERVER_ASN};
use crate::network::Station;

/// What to set a member's router up as.
#[derive(Clone)]
pub struct Profile {
    /// The member's name. In lower case, it names its folder.
    pub name: &'static str,
    /// The member's ASN.
    pub asn: u32,
    /// The daemon to run.
    pub make: &'static dyn Make,
    /// Whether the router asks for every path (RFC 7911).
    pub add_path: bool,
    /// The TCP MD5 password (RFC 2385) that the router uses, and the one that its agent uses.
    pub passwords: Option<(&'static str, &'static str)>,
    /// The router's role (RFC 9234), such as `rs-client`. It then insists that its peer has one. GoBGP has no roles.
    pub role: Option<&'static str>,
    /// Whether the router asks its peers to keep its routes while it restarts (RFC 4724).
    pub graceful_restart: bool,
    /// Whether the router sends and demands a TTL of 255 (RFC 5082).
    pub gtsm: bool,
    /// Whether one IPv6 session carries both families, with IPv6 next hops (RFC 8950).
    pub ipv6_only: bool,
    /// Whether the router accepts a customer's sessions, and gives that customer transit.
    pub customer: bool,
    /// Whether the member starts on the classic route server, with no key and no agent.
    pub classic: bool,
    /// Whether the member runs two agents.
    pub second_agent: bool,
    /// Lines for the end of its agent's configuration. If they are indented, they continue the section `bgp`.
    pub agent_options: &'static str,
    /// Whether the router carries traffic: it puts its routes in the kernel, and its agent runs on the same host, where
    /// it can audit the filter. For BIRD only.
    pub forwards: bool,
    /// Whether its agent has a way to the operators that avoids the peering LAN.
    pub control_path: bool,
    /// A [`Peer::Bilateral`]. For BIRD only.
    pub bilateral: Option<Peer>,
}

impl Profile {
    /// A router with no options.
    pub const fn new(name: &'static str, asn: u32, make: &'static dyn Make) -> Self {
        Self {
            name,
            asn,
            make,
            add_path: false,
            passwords: None,
            role: None,
            graceful_restart: false,
            gtsm: false,
            ipv6_only: false,
            customer: false,
            classic: false,
            second_agent: false,
            agent_options: "",
            forwards: false,
            control_path: false,
            bilateral: None,
        }
    }

    /// A BIRD that [forwards](Self::forwards).
    pub const fn forwarding(name: &'static str, asn: u32) -> Self {
        Self { forwards: true, ..Self::new(name, asn, &Bird) }
    }

    pub(crate) fn peers(&self) -> impl Iterator<Item = Peer> + use<> {
        let optional =
            [(self.second_agent, Peer::SecondAgent), (self.classic, Peer::Classic), (self.customer, Peer::Customer)];
        let peers = [(true, Peer::Agent)].into_iter().chain(optional);
        peers.filter_map(|(present, peer)| present.then_some(peer)).chain(self.bilateral)
    }
}

/// Whom a router has sessions with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    /// Its agent.
    Agent,
    /// Its other agent.
    SecondAgent,
    /// The classic route server, whose routes it prefers less.
    Classic,
    /// Its customer.
    Customer,
    /// Another member's router, with its ASN.
    Bilateral(Station, u32),
}

impl Peer {
    /// With more, two agents would have one station.
    pub(crate) const MAX_ROUTERS: u8 = 49;

    pub(crate) fn station(self, router: Station) -> Station {
        match self {
            Self::Agent => Station(router.0 + 100),
            Self::SecondAgent => Station(router.0 + 150),
            Self::Classic => Station::CLASSIC,
            Self::Customer => Station::HUB,
            Self::Bilateral(station, _) => station,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::SecondAgent => "second",
            Self::Classic => "classic",
            Self::Customer => "customer",
            Self::Bilateral(..) => "bilateral",
        }
    }

    pub(super) fn asn(self) -> u32 {
        match self {
            Self::Customer => CUSTOMER_ASN,
            Self::Bilateral(_, asn) => asn,
            _ => ROUTE_SERVER_ASN,
        }
    }
}
