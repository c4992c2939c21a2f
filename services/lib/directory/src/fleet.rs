//! Where the exchange's DDoS filters run.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    net::IpAddr,
};

use crate::{Error, MAX_FILTER_HOSTS, PublicKey, Roster, Server, endpoint};

/// The service that assigns filter instances, and the places in which they may run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterFleet {
    /// Where agents ask for instances.
    pub placement: Server,
    /// A directory sorts them by endpoint.
    pub hosts: Vec<FilterHost>,
}

/// A place in which a filter instance may run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterHost {
    /// Where agents reach its instance. Several hosts may share a key.
    pub server: Server,
    /// On the peering LAN: one, or one of each family. A directory puts IPv4 first.
    pub addresses: Vec<IpAddr>,
}

impl FilterFleet {
    /// Placement, and then each host.
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        std::iter::once(&self.placement).chain(self.hosts.iter().map(|host| &host.server))
    }

    pub(crate) fn has_key(&self, key: &PublicKey) -> bool {
        self.servers().any(|server| server.key == *key)
    }

    pub(crate) fn sorted(mut self) -> Self {
        self.hosts.sort_by(|a, b| a.server.endpoint.cmp(&b.server.endpoint));
        self.hosts.iter_mut().for_each(|host| host.addresses.sort_unstable());
        self
    }

    /// Checks all but the keys.
    pub(crate) fn validate(&self, roster: &Roster) -> Result<(), Error> {
        if self.hosts.len() > MAX_FILTER_HOSTS {
            return Err(Error::FilterHostCount(self.hosts.len()));
        }
        let mut endpoints = HashSet::new();
        for Server { endpoint, .. } in roster.pairs.iter().flat_map(|pair| &pair.servers).chain(self.servers()) {
            if !endpoint::is_valid(endpoint) {
                return Err(Error::Endpoint(endpoint.clone()));
            }
            if !endpoints.insert(endpoint.to_ascii_lowercase()) {
                return Err(Error::SharedEndpoint(endpoint.clone()));
            }
        }
        self.validate_addresses(roster)
    }

    /// An address that something else holds would let a member point its traffic at a port, or at the blackhole.
    fn validate_addresses(&self, roster: &Roster) -> Result<(), Error> {
        let mut holders: HashMap<IpAddr, &dyn fmt::Display> = HashMap::new();
        let mut hold = |addresses: &[IpAddr], holder| {
            holders.extend(addresses.iter().map(|address| (address.to_canonical(), holder)));
        };
        roster.members.iter().for_each(|member| hold(&member.addresses, member));
        roster.classic_ports.iter().for_each(|port| hold(&port.addresses, port));
        hold(&roster.blackhole_next_hops, &"the blackhole next hop");
        for host in &self.hosts {
            let has_one_each = match host.addresses[..] {
                [_] => true,
                [first, second] => first.is_ipv4() != second.is_ipv4(),
                _ => false,
            };
            if !has_one_each || host.addresses.iter().any(|address| *address != address.to_canonical()) {
                return Err(Error::FilterHostAddresses(host.to_string()));
            }
            for &address in &host.addresses {
                if let Some(first) = holders.insert(address, host) {
                    return Err(Error::SharedAddress { address, first: first.to_string(), second: host.to_string() });
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for FilterHost {
    /// As in `the filter host filter-0.example.net:7182`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the filter host {}", self.server.endpoint)
    }
}
