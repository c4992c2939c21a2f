//! Peers that run plain strongSwan, and are in no directory.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use ixward_directory::{Asn, PublicKey};
use serde::Deserialize;

use super::endpoint::{Endpoint, socket_address};
use super::values::prefixes;
use crate::store::UNCLAIMED;

const MAX_PEERS: usize = 64;
const MAX_NAME_BYTES: usize = 32;
/// They are IKE's traffic selectors, and so must fit in one message.
const MAX_PREFIXES: usize = 64;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Entry")]
pub struct StockPeer {
    pub name: String,
    pub address: SocketAddr,
    network: Option<String>,
    pub key: PublicKey,
    pub prefixes: Vec<IpNet>,
    pub own_prefixes: Vec<IpNet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Entry {
    name: String,
    address: String,
    port: Option<u16>,
    network: Option<String>,
    key: PublicKey,
    #[serde(deserialize_with = "prefixes")]
    prefixes: Vec<IpNet>,
    #[serde(deserialize_with = "prefixes")]
    own_prefixes: Vec<IpNet>,
}

impl TryFrom<Entry> for StockPeer {
    type Error = anyhow::Error;

    fn try_from(Entry { name, address, port, network, key, prefixes, own_prefixes }: Entry) -> Result<Self> {
        let lower = |text: String| text.trim().to_ascii_lowercase();
        let (name, network, address) = (lower(name), network.map(lower), socket_address(&address, port)?);
        Ok(Self { name, address, network, key, prefixes, own_prefixes })
    }
}

impl StockPeer {
    /// The one of ours from which it is reached.
    pub fn endpoint<'a>(&self, endpoints: &'a [Endpoint]) -> Result<&'a Endpoint> {
        let mut fitting = endpoints.iter().filter(|Endpoint { listing, .. }| {
            listing.address.is_ipv4() == self.address.is_ipv4()
                && self.network.as_ref().is_none_or(|network| *network == listing.network)
        });
        match (fitting.next(), fitting.next(), &self.network) {
            (Some(endpoint), None, _) => Ok(endpoint),
            (Some(_), Some(_), _) => bail!("several endpoints could reach {}: set `network`", self.address),
            (None, _, Some(network)) => bail!("no endpoint on {network:?} has the family of {}", self.address),
            (None, _, None) => bail!("no endpoint has the family of {}", self.address),
        }
    }

    fn check(&self, earlier: &[Self], endpoints: &[Endpoint]) -> Result<()> {
        let Self { name, address, prefixes, own_prefixes, .. } = self;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ensure!(
            is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
            "a name has 1 to {MAX_NAME_BYTES} letters, digits and `-`"
        );
        ensure!(name.parse::<Asn>().is_err() && name != UNCLAIMED, "that name is kept for members' links");
        ensure!(!address.ip().is_unspecified() && !address.ip().is_multicast(), "{address} is not a host's address");
        self.endpoint(endpoints)?;
        for (key, list) in [("prefixes", prefixes), ("own-prefixes", own_prefixes)] {
            ensure!((1..=MAX_PREFIXES).contains(&list.len()), "`{key}` must have 1 to {MAX_PREFIXES} prefixes");
        }
        if let Some((peer, own)) = overlap(prefixes, own_prefixes) {
            bail!("its prefix {peer} overlaps our own {own}");
        }
        for other in earlier {
            ensure!(other.name != *name, "the name is used twice");
            ensure!(other.address != *address, "{} has the address {address} too", other.name);
            if let Some((prefix, theirs)) = overlap(prefixes, &other.prefixes) {
                bail!("its prefix {prefix} overlaps {theirs} of {}", other.name);
            }
        }
        Ok(())
    }
}

fn overlap(first: &[IpNet], second: &[IpNet]) -> Option<(IpNet, IpNet)> {
    first.iter().find_map(|a| second.iter().find(|b| a.contains(*b) || b.contains(a)).map(|b| (*a, *b)))
}

pub fn check_all(peers: &[StockPeer], endpoints: &[Endpoint]) -> Result<()> {
    ensure!(peers.len() <= MAX_PEERS, "there are {} stock peers, and the limit is {MAX_PEERS}", peers.len());
    peers.iter().enumerate().try_for_each(|(index, peer)| {
        peer.check(&peers[..index], endpoints).with_context(|| format!("stock peer {:?}", peer.name))
    })
}
