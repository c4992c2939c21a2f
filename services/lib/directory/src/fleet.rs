//! Where the exchange's DDoS filters run.

use std::{fmt, net::IpAddr};

use crate::{Error, MAX_FILTER_HOSTS, PublicKey, Server, lan::Holders};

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
    pub(crate) fn validate(&self, holders: &mut Holders) -> Result<(), Error> {
        if self.hosts.len() > MAX_FILTER_HOSTS {
            return Err(Error::FilterHostCount(self.hosts.len()));
        }
        holders.add_server(&self.placement)?;
        self.hosts.iter().try_for_each(|host| holders.add_host(host.to_string(), &host.server, &host.addresses))
    }
}

impl fmt::Display for FilterHost {
    /// As in `the filter host filter-0.example.net:7182`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the filter host {}", self.server.endpoint)
    }
}
