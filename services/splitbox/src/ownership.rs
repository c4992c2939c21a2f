//! What the directory lets a member call its own. The parties enforce it, and the client asks for no more.

use std::{cmp::Ordering, net::IpAddr};

use ipnet::IpNet;
use ixward_directory::{Authorisation, Directory, Member};

/// Why a prefix is not a member's.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Foreign {
    #[error("the directory does not authorise AS{0} for {1}")]
    Unauthorised(u32, IpNet),
    #[error("by the directory, AS{0} has a better right to {1}")]
    Outranked(u32, IpNet),
}

/// An entry cannot tell for whom a neighbour meant a packet, and a transit is authorised for its customers' prefixes.
/// So a prefix is a member's only if no other member has a better right to it.
pub fn check_prefix(directory: &Directory, member: &Member, prefix: IpNet) -> Result<(), Foreign> {
    let own = directory.authorisation(member.asn).and_then(|own| Right::of(own, prefix));
    let own = own.ok_or(Foreign::Unauthorised(member.asn, prefix))?;
    let rights = directory.authorisations().iter().filter_map(|other| Right::of(other, prefix));
    let mut better = rights.filter(|other| other.against(&own).is_gt()).map(|other| other.holder.asn);
    let rival = better.find(|&asn| directory.members().iter().any(|member| member.asn == asn));
    rival.map_or(Ok(()), |asn| Err(Foreign::Outranked(asn, prefix)))
}

/// Whether two ASes cannot both have these prefixes at one entry: one would take the other's packets by no better right
/// than that of having cut a shared prefix finer.
pub fn clash(directory: &Directory, a: (u32, IpNet), b: (u32, IpNet)) -> bool {
    let (inner, outer) = if a.1.prefix_len() >= b.1.prefix_len() { (a, b) } else { (b, a) };
    let right = |asn| Right::of(directory.authorisation(asn)?, inner.1);
    let is_baseless =
        |(taker, loser): (Right, Right)| taker.against(&loser).is_le() && taker.length <= outer.1.prefix_len();
    outer.1.contains(&inner.1) && inner.0 != outer.0 && right(inner.0).zip(right(outer.0)).is_some_and(is_baseless)
}

/// An AS's right to a prefix.
struct Right<'a> {
    holder: &'a Authorisation,
    /// Of its longest authorised prefix around that one.
    length: u8,
}

impl<'a> Right<'a> {
    fn of(holder: &'a Authorisation, prefix: IpNet) -> Option<Self> {
        holder.covering(&prefix).next().map(|range| Self { holder, length: range.prefix.prefix_len() })
    }

    /// The longer prefix is the better right, and between equal ones the customer's.
    fn against(&self, other: &Self) -> Ordering {
        let is_customer = |of: &Self, it: &Self| of.holder.has_origin(it.holder.asn);
        (self.length, is_customer(other, self)).cmp(&(other.length, is_customer(self, other)))
    }
}

/// Whether an address is the port's, or may lie behind it.
pub fn has_address(directory: &Directory, member: &Member, address: IpAddr) -> bool {
    let is_on_lan = directory.peering_lans().iter().any(|lan| lan.contains(&address));
    let right = directory.authorisation(member.asn).and_then(|own| Right::of(own, address.into()));
    member.addresses.contains(&address) || !is_on_lan && right.is_some()
}

/// Whether a host has an address in the family of `peer`.
pub fn has_family(own: &[IpAddr], peer: IpAddr) -> bool {
    own.iter().any(|own| own.is_ipv4() == peer.is_ipv4())
}
