//! Where SplitBox runs. An operator that had both an entry and a processor could learn a member's rules.

use std::{fmt, net::IpAddr};

use crate::{Error, MAX_SPLITBOX_HOSTS, Server, Side, lan::Holders};

/// What an operator's SplitBox hosts do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SplitboxRole {
    /// The exchange's. Several entries may share a key.
    Entry,
    /// The partner's. Each has a key of its own, or one could pose as the others and get every share.
    Processor,
}

impl SplitboxRole {
    /// The entry, then the processor.
    pub const BOTH: [Self; 2] = [Self::Entry, Self::Processor];

    /// The operator on whose word such hosts are listed.
    pub fn side(self) -> Side {
        match self {
            Self::Entry => Side::A,
            Self::Processor => Side::B,
        }
    }
}

impl fmt::Display for SplitboxRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Entry => "entry",
            Self::Processor => "processor",
        })
    }
}

/// A place in which an entry or a processor may run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitboxHost {
    /// Where clients give it their set-up.
    pub server: Server,
    /// On the peering LAN: one, or one of each family. A directory puts IPv4 first.
    pub addresses: Vec<IpAddr>,
}

impl SplitboxHost {
    /// As in `the SplitBox entry entry-0.example.net:7445`.
    pub fn name(&self, role: SplitboxRole) -> String {
        format!("the SplitBox {role} {}", self.server.endpoint)
    }
}

pub(crate) fn sorted(mut hosts: Vec<SplitboxHost>) -> Vec<SplitboxHost> {
    hosts.sort_by(|a, b| a.server.endpoint.cmp(&b.server.endpoint));
    hosts.iter_mut().for_each(|host| host.addresses.sort_unstable());
    hosts
}

/// Checks all but the keys.
pub(crate) fn validate(role: SplitboxRole, hosts: &[SplitboxHost], holders: &mut Holders) -> Result<(), Error> {
    if hosts.len() > MAX_SPLITBOX_HOSTS {
        return Err(Error::SplitboxHostCount { role, count: hosts.len() });
    }
    hosts.iter().try_for_each(|host| holders.add_host(host.name(role), &host.server, &host.addresses))
}
