//! The other ports at the exchange, and what one of the member's routes says about each.

use std::net::IpAddr;

use ixward_bgp::Attributes;
use ixward_directory::{Directory, Member, Position};
use ixward_proto::agent as wire;
use ixward_ranking::Neighbour;
use ixward_routes::policy::{Audience, Treatment};

/// Another member's port, or a classic one.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub asn: u32,
    pub name: &'a str,
    pub addresses: &'a [IpAddr],
    /// A classic port has none.
    position: Option<Position>,
}

impl Port<'_> {
    pub fn is(&self, neighbour: Neighbour) -> bool {
        match neighbour {
            Neighbour::Asn(asn) => asn == self.asn,
            Neighbour::Address(address) => self.addresses.contains(&address),
        }
    }

    /// Whether its name has all of these words, which are in lower case.
    pub fn is_named(&self, words: &[String]) -> bool {
        let name = self.name.to_lowercase();
        words.iter().all(|word| name.contains(word))
    }

    pub fn describe(&self) -> wire::PeerPort {
        let address = self.addresses.first().map(ToString::to_string).unwrap_or_default();
        let member = wire::Member { asn: self.asn, address, name: self.name.into() };
        wire::PeerPort { member: Some(member), classic: self.position.is_none() }
    }
}

/// The members' ports, then the classic ones.
pub fn all_ports(directory: &Directory) -> impl Iterator<Item = Port<'_>> {
    let members = directory.members().iter().map(|port| Port {
        asn: port.asn,
        name: &port.name,
        addresses: &port.addresses,
        position: Some(port.position),
    });
    let classic = directory.classic_ports().iter().map(|port| Port {
        asn: port.asn,
        name: &port.name,
        addresses: &port.addresses,
        position: None,
    });
    members.chain(classic)
}

/// The ports that a member's routes can reach.
pub struct Peers<'a> {
    pub ports: Vec<Port<'a>>,
    directory: &'a Directory,
    own: Position,
}

impl<'a> Peers<'a> {
    pub fn of(own: &Member, directory: &'a Directory) -> Self {
        let is_peer = |port: &Port| match port.position {
            Some(position) => position != own.position,
            // What a gateway announces came from the classic server, which serves those ports itself.
            None => !own.gateway && !port.addresses.contains(&own.address()),
        };
        Self { ports: all_ports(directory).filter(is_peer).collect(), directory, own: own.position }
    }

    /// How a route reaches each of the ports, if it does.
    pub fn treatments(&self, route: &Attributes) -> Vec<Option<Treatment>> {
        let Audience { members, classic, .. } = Audience::of(route, self.directory, self.own);
        let find = |allowed: &[(u32, Treatment)], key| {
            allowed.binary_search_by_key(&key, |(key, _)| *key).ok().map(|index| allowed[index].1)
        };
        let treatment = |port: &Port| match port.position {
            Some(position) => find(&members, position),
            None => find(&classic, port.asn),
        };
        self.ports.iter().map(treatment).collect()
    }
}

pub fn cell(treatment: Option<Treatment>) -> wire::MatrixCell {
    let Treatment { prepends, no_export, no_advertise } = treatment.unwrap_or_default();
    wire::MatrixCell { allowed: treatment.is_some(), prepends: prepends.into(), no_export, no_advertise }
}
