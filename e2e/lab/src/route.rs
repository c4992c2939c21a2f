//! What a router is told to announce, and what one is found to hold.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

/// A route that a router originates. Communities are written `a:b`, or `a:b:c` for large ones.
#[derive(Clone, Debug, Default)]
pub struct Announcement {
    /// The destination.
    pub prefix: IpNet,
    /// The AS path after the router's own ASN.
    pub behind: Vec<u32>,
    /// The multi-exit discriminator.
    pub med: u32,
    /// Communities that are meant for other members.
    pub communities: Vec<String>,
    /// Communities that tell the route server what to do.
    pub policy: Vec<String>,
}

impl Announcement {
    /// The router's own prefix, to everyone.
    pub fn new(prefix: IpNet) -> Self {
        Self { prefix, ..Self::default() }
    }

    /// A request to drop the traffic for a prefix (RFC 7999).
    pub fn blackhole(prefix: IpNet) -> Self {
        Self { communities: vec!["65535:666".into()], ..Self::new(prefix) }
    }

    /// The same route under another policy.
    pub fn with_policy(&self, policy: impl IntoIterator<Item: ToString>) -> Self {
        Self { policy: policy.into_iter().map(|community| community.to_string()).collect(), ..self.clone() }
    }

    /// Every community to attach: the standard ones, and the large ones.
    pub(crate) fn attached(&self) -> (Vec<&str>, Vec<&str>) {
        let all = self.communities.iter().chain(&self.policy).map(String::as_str);
        all.partition(|community| community.matches(':').count() == 1)
    }
}

/// A route that a router has learned from its agent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    /// The destination.
    pub prefix: IpNet,
    /// The AS path, nearest first.
    pub path: Vec<u32>,
    /// The next hop; for IPv6, the global one.
    pub next_hop: IpAddr,
    /// The multi-exit discriminator.
    pub med: Option<u32>,
    /// Standard and large communities, as in [`Announcement`].
    pub communities: BTreeSet<String>,
}

/// Reads an AS path such as "64501 64510".
pub(crate) fn parse_path(text: &str) -> anyhow::Result<Vec<u32>> {
    Ok(text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}
