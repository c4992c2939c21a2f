//! What a lab's exchange starts with.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_directory::{Authorisation, ClassicPort};

/// A member of the lab's exchange.
#[derive(Clone, Debug)]
pub struct Port {
    /// The member's AS number.
    pub asn: u32,
    /// Its name in the directory.
    pub name: String,
    /// Its addresses on the peering LAN.
    pub addresses: Vec<IpAddr>,
}

/// What a lab's exchange starts with.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The AS number that agents speak as.
    pub route_server_asn: u32,
    /// Each one's position is its index.
    pub ports: Vec<Port>,
    /// The servers take free ports of this address.
    pub listen: IpAddr,
    /// How many pairs of route servers there are. They are numbered from 0.
    pub pairs: u32,
    /// The indexes of the ports that are gateways.
    pub gateways: Vec<usize>,
    /// The ports that take routes from a classic route server.
    pub classic_ports: Vec<ClassicPort>,
    /// What each AS may announce, in any order.
    pub authorisations: Vec<Authorisation>,
    /// The exchange's own prefixes.
    pub peering_lans: Vec<IpNet>,
    /// At most one of each family.
    pub blackhole_next_hops: Vec<IpAddr>,
    /// More YAML for each side's servers. Their filters are off unless a line of it starts with `filters:`.
    pub server_config: [String; 2],
}

impl Layout {
    /// One pair of route servers, and nothing but the ports.
    pub fn new(route_server_asn: u32, ports: impl Into<Vec<Port>>, listen: IpAddr) -> Self {
        Self {
            route_server_asn,
            ports: ports.into(),
            listen,
            pairs: 1,
            gateways: Vec::new(),
            classic_ports: Vec::new(),
            authorisations: Vec::new(),
            peering_lans: Vec::new(),
            blackhole_next_hops: Vec::new(),
            server_config: Default::default(),
        }
    }
}
