//! What should be running, given the stored links, the configuration and the directory. Nothing here does I/O.

mod admission;
mod claim;
mod paths;
mod ports;
mod prefixes;
mod space;
#[cfg(test)]
mod tests;
mod turns;

use std::net::IpAddr;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ixward_directory::{Directory, Member, Position, PublicKey};

pub use self::admission::admit;
use self::claim::Claim;
pub use self::paths::{MAX_PATHS, Path};
pub use self::space::Space;
pub use self::turns::{Ends, Turns};
use crate::config::{Config, StockPeer};
use crate::spec::Spec;
use crate::store::{Stored, StoredLink};

/// A directory that is in force, and our port in it.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub directory: &'a Directory,
    pub own: &'a Member,
}

impl<'a> Standing<'a> {
    pub fn new(directory: &'a Directory, key: &PublicKey, now: SystemTime) -> Result<Self> {
        directory.check_expiry(now)?;
        ensure!(!directory.revoked().contains(key), "our key is revoked: enrol a new one, and restart with it");
        let unlisted = || format!("version {} of the directory does not list our key", directory.version());
        Ok(Self { directory, own: directory.member_by_key(key).with_context(unlisted)? })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Members' links in the stored order, and then stock peers'.
    pub links: Vec<Link>,
    pub unclaimed: Space,
    /// Ours.
    pub position: Option<Position>,
    /// The ways to the members that we relay for.
    pub legs: Vec<(Position, Path)>,
}

#[derive(Clone, Debug, Default)]
pub struct Link {
    pub name: String,
    /// `None` for a stock peer.
    pub spec: Option<Spec>,
    pub peer_name: String,
    pub key: Option<PublicKey>,
    pub paths: Vec<Path>,
    /// Why there is no path.
    pub obstacle: Option<String>,
    pub own: Space,
    pub peer: Space,
    /// Protected, but not carried.
    pub withheld: Space,
    pub warnings: Vec<String>,
    ports: Vec<IpAddr>,
}

impl Layout {
    /// Without a standing, members' links have no paths, and protect what they did before.
    pub fn new(config: &Config, stored: &Stored, standing: &Result<Standing>) -> Self {
        let mut links: Vec<_> = stored.links.iter().map(|link| Link::with_member(config, link, standing)).collect();
        let stock: Vec<_> = config.stock_peers.iter().map(|peer| Link::with_stock(config, peer)).collect();
        let mut legs = Vec::new();
        if let Ok(Standing { directory, own }) = *standing {
            let claims: Vec<_> = stored.links.iter().map(|link| Claim::new(directory, link.spec.peer.asn)).collect();
            prefixes::divide(&mut links, &Claim::new(directory, own.asn), &claims, &stock, config.on_withdrawal);
            let served = directory.members().iter().filter(|member| {
                config.relay.members.iter().any(|asn| asn.0 == member.asn)
                    && member.key != own.key
                    && !directory.revoked().contains(&member.key)
            });
            legs.extend(served.filter_map(|member| Some((member.position, paths::leg(own, member)?))));
            legs.retain(|(_, leg)| config.endpoint_at(leg.local).is_some());
        }
        links.extend(stock);
        let unclaimed = links.iter().fold(stored.unclaimed.clone(), |rest, link| rest.without(&link.protected()));
        Self { links, unclaimed, position: standing.as_ref().ok().map(|standing| standing.own.position), legs }
    }

    /// All that must not be reached in clear.
    pub fn protected(&self) -> Space {
        self.links.iter().fold(self.unclaimed.clone(), |all, link| all.with(&link.protected()))
    }

    /// What the next layout starts from.
    pub fn stored(&self) -> Stored {
        let stored = |link: &Link| {
            Some(StoredLink { spec: link.spec.clone()?, protected: link.protected(), ports: link.ports.clone() })
        };
        Stored { links: self.links.iter().filter_map(stored).collect(), unclaimed: self.unclaimed.clone() }
    }
}

impl Link {
    pub fn protected(&self) -> Space {
        self.peer.with(&self.withheld)
    }

    fn with_member(config: &Config, stored: &StoredLink, standing: &Result<Standing>) -> Self {
        let StoredLink { spec, protected, ports } = stored.clone();
        let mut link = Self { name: spec.name(), spec: Some(spec), withheld: protected, ports, ..Self::default() };
        link.obstacle = match standing {
            Ok(standing) => link.find_paths(config, stored, *standing).err().map(|obstacle| obstacle.to_string()),
            Err(error) => Some(error.to_string()),
        };
        link
    }

    fn find_paths(&mut self, config: &Config, stored: &StoredLink, standing: Standing) -> Result<()> {
        let (Standing { directory, own }, name) = (standing, &self.name);
        let peer = ports::find(directory, stored.spec.peer, &stored.ports)?;
        (self.peer_name, self.key) = (peer.name.clone(), Some(peer.key));
        ensure!(!own.surelink_endpoints.is_empty(), "the directory does not list our endpoints yet");
        ensure!(!peer.surelink_endpoints.is_empty(), "{name} lists no surelink endpoints: it must start its tunnel");

        let mut relays = Vec::new();
        for &relay in &stored.spec.via {
            match ports::find(directory, relay, &stored.ports) {
                Ok(relay) => relays.push(relay),
                Err(error) => self.warnings.push(format!("a relay cannot be used: {error}")),
            }
        }
        let in_use = relays.iter().chain([&peer]).filter(|port| !port.surelink_endpoints.is_empty());
        self.ports = in_use.map(|port| port.address()).collect();
        let (paths, missing) = paths::between(own, peer, &relays);
        self.warnings.extend(missing);
        let (paths, unbound): (Vec<_>, _) = paths.into_iter().partition(|it| config.endpoint_at(it.local).is_some());
        self.paths = paths;
        for Path { name, local, .. } in &unbound {
            self.warnings
                .push(format!("{name} is left out: the directory lists {local}, but the configuration does not"));
        }
        ensure!(!self.paths.is_empty() || unbound.is_empty(), "the directory does not list our endpoints yet");
        let networks =
            |port: &Member| port.surelink_endpoints.iter().map(paths::name_of).collect::<Vec<_>>().join(", ");
        ensure!(
            !self.paths.is_empty(),
            "no network is shared with {name}: it is on {}, and we are on {}",
            networks(peer),
            networks(own)
        );
        Ok(())
    }

    fn with_stock(config: &Config, peer: &StockPeer) -> Self {
        let path = peer.endpoint(&config.endpoints).map(|endpoint| Path {
            name: paths::name_of(&endpoint.listing),
            local: endpoint.listing.address,
            remote: peer.address,
            relay: None,
        });
        Self {
            name: peer.name.clone(),
            key: Some(peer.key),
            paths: path.into_iter().collect(),
            own: Space::of(&peer.own_prefixes),
            peer: Space::of(&peer.prefixes),
            ..Self::default()
        }
    }
}
