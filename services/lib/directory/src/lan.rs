//! Who holds each endpoint, and each address on the peering LAN.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use crate::{Error, Roster, Server, endpoint};

/// The holders of a roster's endpoints and addresses, each described for people.
pub(crate) struct Holders {
    endpoints: HashSet<String>,
    addresses: HashMap<IpAddr, String>,
}

impl Holders {
    /// Starts with the route servers, the ports and the blackhole, which must already be valid.
    pub(crate) fn new(roster: &Roster) -> Self {
        let members = roster.members.iter().map(|member| (&member.addresses, member.to_string()));
        let classic_ports = roster.classic_ports.iter().map(|port| (&port.addresses, port.to_string()));
        let blackhole = (&roster.blackhole_next_hops, "the blackhole next hop".to_owned());
        let addresses = members.chain(classic_ports).chain([blackhole]).flat_map(|(addresses, holder)| {
            addresses.iter().map(move |address| (address.to_canonical(), holder.clone()))
        });
        let servers = roster.pairs.iter().flat_map(|pair| &pair.servers);
        let endpoints = servers.map(|server| server.endpoint.to_ascii_lowercase());
        Self { endpoints: endpoints.collect(), addresses: addresses.collect() }
    }

    pub(crate) fn of(&self, address: IpAddr) -> Option<&str> {
        self.addresses.get(&address).map(String::as_str)
    }

    pub(crate) fn add_server(&mut self, Server { endpoint, .. }: &Server) -> Result<(), Error> {
        if !endpoint::is_valid(endpoint) {
            Err(Error::Endpoint(endpoint.clone()))
        } else if !self.endpoints.insert(endpoint.to_ascii_lowercase()) {
            Err(Error::SharedEndpoint(endpoint.clone()))
        } else {
            Ok(())
        }
    }

    /// An address that something else holds would let a member point its traffic at a port, or at the blackhole.
    pub(crate) fn add_host(&mut self, name: String, server: &Server, addresses: &[IpAddr]) -> Result<(), Error> {
        self.add_server(server)?;
        let has_one_each = match addresses {
            [_] => true,
            [first, second] => first.is_ipv4() != second.is_ipv4(),
            _ => false,
        };
        if !has_one_each || addresses.iter().any(|address| *address != address.to_canonical()) {
            return Err(Error::HostAddresses(name));
        }
        for &address in addresses {
            if let Some(first) = self.addresses.insert(address, name.clone()) {
                return Err(Error::SharedAddress { address, first, second: name });
            }
        }
        Ok(())
    }
}
