//! A route, parted into what decides where traffic goes and what a route server may add or remove without harm.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tag {
    Standard(Community),
    Large(LargeCommunity),
    Extended([u8; 8]),
    Otc(u32),
}

impl Tag {
    /// Whether it is addressed to the route server or comes from it. A server with a 4-byte ASN has to use private
    /// ASNs in standard communities, and so do the usual control communities.
    fn is_route_servers(self, route_server_asn: u32) -> bool {
        match self {
            Self::Standard(Community(high, _)) => {
                matches!(high, 0 | 64512..=65534) || u32::from(high) == route_server_asn
            }
            Self::Large(LargeCommunity(asn, ..)) | Self::Otc(asn) => asn == route_server_asn,
            // By type: of a 2-byte AS (RFC 4360), of a 4-byte AS (RFC 5668), and RPKI's verdict (RFC 8097).
            Self::Extended([0x00 | 0x40, _, a, b, ..]) => {
                Self::Standard(Community(u16::from_be_bytes([a, b]), 0)).is_route_servers(route_server_asn)
            }
            Self::Extended([0x02 | 0x42, _, a, b, c, d, ..]) => u32::from_be_bytes([a, b, c, d]) == route_server_asn,
            Self::Extended(bytes) => bytes.starts_with(&[0x43, 0x00]),
        }
    }
}

/// Order, the Partial bit and a link-local next hop are left out, since servers differ in them.
pub struct Essence {
    pub next_hop: IpAddr,
    path: String,
    origin: Origin,
    med: Option<u32>,
    communities: BTreeSet<Tag>,
    others: Vec<(u8, Vec<u8>)>,
    /// The route server's OTC and communities.
    tags: BTreeSet<Tag>,
}

impl Essence {
    pub fn of(route: &Attributes, route_server_asn: u32) -> Self {
        let (tags, communities) = (route.communities().map(Tag::Standard))
            .chain(route.large_communities().map(Tag::Large))
            .chain(route.extended_communities().iter().copied().map(Tag::Extended))
            .chain(route.otc().map(Tag::Otc))
            .partition(|tag| tag.is_route_servers(route_server_asn));
        Self {
            next_hop: route.next_hop(),
            path: route.as_path().to_string(),
            origin: route.origin(),
            med: route.med(),
            communities,
            others: route.others().map(|(code, value)| (code, value.into())).collect(),
            tags,
        }
    }

    /// The first thing that matters in which two routes differ.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let parts = [
            (self.next_hop == other.next_hop, "next hop"),
            (self.path == other.path, "AS path"),
            (self.origin == other.origin, "ORIGIN"),
            (self.med == other.med, "MED"),
            (self.communities == other.communities, "communities"),
            (self.others == other.others, "other attributes"),
        ];
        parts.into_iter().find(|(is_equal, _)| !is_equal).map(|(_, name)| name)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.difference(other).is_none()
    }

    pub fn has_tags_of(&self, other: &Self) -> bool {
        self.tags == other.tags
    }
}
