//! The agents' checks, on what only a recipient can read.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_bgp::Attributes;
use ixward_directory::{Asn, Directory, Member};

use crate::{Aspas, Filters, Reason, blackhole::discard_address, bogons::is_bogon_asn, filters::Filter};

impl Filters {
    /// Every check of a receiver, on the attributes as they were sealed. A gateway's route is checked as if it came
    /// from the classic port whose AS is first in its path.
    pub fn check_sealed(
        &self,
        directory: &Directory,
        aspas: &Aspas,
        announcer: &Member,
        prefix: &IpNet,
        attributes: &Attributes,
    ) -> Result<(), Reason> {
        let path = attributes.as_path();
        let is_classic = |asn: &u32| directory.is_classic(*asn);
        let neighbour = if announcer.gateway { path.first().filter(is_classic) } else { Some(announcer.asn) };

        self.refuse(Filter::AsSet, Reason::AsSet, || path.has_set())?;
        self.refuse(Filter::FirstAs, Reason::FirstAs, || neighbour.is_none() || path.first() != neighbour)?;
        self.refuse(Filter::NextHop, Reason::NextHop, || {
            let next_hop = attributes.next_hop();
            // The classic server has already pointed a blackhole at the discard address.
            let rewritten = announcer.gateway && discard_address(directory, prefix, attributes) == Some(next_hop);
            !rewritten && !neighbour.is_some_and(|asn| holds(directory, asn, next_hop))
        })?;
        self.refuse(Filter::PathLength, Reason::PathLength, || path.length() > self.settings.max_path_length)?;
        self.refuse(Filter::BogonAsn, Reason::BogonAsn, || {
            path.asns().any(|asn| is_bogon_asn(asn) || asn == directory.route_server_asn())
        })?;
        self.refuse(Filter::TransitFree, Reason::TransitFree, || {
            path.asns().any(|asn| Some(asn) != neighbour && self.settings.transit_free.contains(&Asn(asn)))
        })?;
        // RFC 9234 5: a route server's client never sends OTC. A classic server with roles adds its own AS.
        self.refuse(Filter::OnlyToCustomer, Reason::OnlyToCustomer, || {
            attributes.otc().is_some_and(|asn| !announcer.gateway || asn != directory.route_server_asn())
        })?;
        self.refuse(Filter::Aspa, Reason::AspaInvalid, || aspas.invalidates(path))
    }
}

/// Any port of the same AS will do (RFC 7948 4.8), in either family (RFC 8950). An IPv4-mapped address leads nowhere
/// on a peering LAN.
fn holds(directory: &Directory, asn: u32, address: IpAddr) -> bool {
    address == address.to_canonical()
        && (directory.member_at(address).is_some_and(|member| member.asn == asn)
            || directory.classic_port_at(address).is_some_and(|port| port.asn == asn))
}
