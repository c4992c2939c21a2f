//! Everyone who gets one route.

use ixward_bgp::Attributes;
use ixward_directory::{ClassicPort, Directory, Member, Position};

use super::{Policy, Treatment};

/// Who gets a route, and how. It has no `Debug`, because it is what the servers must not learn.
pub struct Audience {
    /// The route's policy.
    pub policy: Policy,
    /// By position. The announcer is not among them, but another port of its AS may be.
    pub members: Vec<(Position, Treatment)>,
    /// The ASes that get it through a gateway and the classic route server.
    pub classic: Vec<(u32, Treatment)>,
}

impl Audience {
    /// Applies a route's control communities to a directory.
    pub fn of(attributes: &Attributes, directory: &Directory, announcer: Position) -> Self {
        let policy = Policy::of(attributes, directory.route_server_asn());
        let own = directory.member(announcer);
        let relays = own.is_some_and(|own| own.gateway);
        let is_open = |gateway: &Member| gateway.gateway && !relays && !policy.denies(gateway.asn);
        let classic = match own {
            Some(own) if directory.members().iter().any(is_open) => classic_recipients(&policy, directory, own),
            _ => Vec::new(),
        };
        // A relayed route does not go back to the port that it leads to.
        let source = directory.member_at(attributes.next_hop()).filter(|_| relays);
        let treatment = |member: &Member| match member.gateway {
            true => (is_open(member) && !classic.is_empty()).then(Treatment::default),
            false if source.is_some_and(|source| source.position == member.position) => None,
            false => policy.towards(member.asn),
        };
        let others = directory.members().iter().filter(|member| member.position != announcer);
        let members = others.filter_map(|member| Some((member.position, treatment(member)?))).collect();
        Self { policy, members, classic }
    }
}

fn classic_recipients(policy: &Policy, directory: &Directory, own: &Member) -> Vec<(u32, Treatment)> {
    let is_sibling = |port: &ClassicPort| port.asn == own.asn && !port.addresses.contains(&own.address());
    let has_sibling = directory.classic_ports().iter().any(is_sibling);
    let peers = directory.classic_asns().iter().filter(|asn| **asn != own.asn || has_sibling);
    peers.filter_map(|&asn| Some((asn, policy.towards(asn)?))).collect()
}
