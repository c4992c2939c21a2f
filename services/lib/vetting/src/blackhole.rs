//! Blackhole routes (RFC 7999).

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_bgp::{Attributes, Community};
use ixward_directory::Directory;

use crate::RouteKind;

/// The kind that the announcer must declare for these attributes.
pub fn kind_of(attributes: &Attributes) -> RouteKind {
    if attributes.communities().any(|community| community == Community::BLACKHOLE) {
        RouteKind::Blackhole
    } else {
        RouteKind::Unspecified
    }
}

/// An accepted route as the receiver's router gets it. A blackhole leads to the exchange's discard address and goes
/// no further (RFC 7999 3.2). Where the exchange has no such address, BLACKHOLE is a community like any other.
pub fn as_delivered(directory: &Directory, prefix: &IpNet, attributes: Attributes) -> Attributes {
    match discard_address(directory, prefix, &attributes) {
        Some(address) => attributes.with_next_hop(address).with_community(Community::NO_EXPORT),
        None => attributes,
    }
}

pub(crate) fn discard_address(directory: &Directory, prefix: &IpNet, attributes: &Attributes) -> Option<IpAddr> {
    directory.blackhole_next_hop(prefix).filter(|_| kind_of(attributes) == RouteKind::Blackhole)
}
