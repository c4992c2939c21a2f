//! What the directory lets a member call its own. The parties enforce it, and the client asks for no more.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_directory::{Directory, Member};

pub fn has_prefix(directory: &Directory, member: &Member, prefix: &IpNet) -> bool {
    directory.authorisation(member.asn).is_some_and(|allowed| allowed.covering(prefix).next().is_some())
}

/// Whether an address is the port's, or may lie behind it.
pub fn has_address(directory: &Directory, member: &Member, address: IpAddr) -> bool {
    let is_on_lan = directory.peering_lans().iter().any(|lan| lan.contains(&address));
    member.addresses.contains(&address) || !is_on_lan && has_prefix(directory, member, &address.into())
}

/// Whether a host has an address in the family of `peer`.
pub fn has_family(own: &[IpAddr], peer: IpAddr) -> bool {
    own.iter().any(|own| own.is_ipv4() == peer.is_ipv4())
}
