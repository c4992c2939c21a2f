//! Works out a file's ports. The directory lists every member before any route moves, so this is a pass of its own.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::path::Path;

use anyhow::ensure;
use ixward_mrt::{Event, Peer, Peers};
use tokio::sync::watch;

use super::{Progress, events::Pass};
use crate::Port;

/// The next hop that has the majority, if one has (Boyer and Moore's vote), and its lead.
struct Majority(IpAddr, u64);

impl Majority {
    fn count(&mut self, next_hop: IpAddr) {
        if self.1 == 0 {
            self.0 = next_hop;
        }
        self.1 = if self.0 == next_hop { self.1 + 1 } else { self.1 - 1 };
    }
}

/// One port for each peer, by address.
///
/// A session that carries both families names only one of its port's addresses, and the next-hop filter needs both. So
/// with `second_addresses`, a port also has the next hop that its peer uses in the other family.
pub(super) async fn find(
    file: &Path,
    route_server_asn: u32,
    second_addresses: bool,
    progress: &watch::Sender<Progress>,
) -> anyhow::Result<Vec<Port>> {
    let (mut peers, mut other_family, mut first_problem) = (Peers::default(), HashMap::new(), None);
    let mut pass = Pass::new(file, "finding peers", progress);
    while let Some(events) = pass.next().await? {
        for event in events {
            peers.observe(&event);
            match event {
                Event::Announce { peer, attributes, .. } if second_addresses => {
                    let next_hop = attributes.next_hop().to_canonical();
                    if next_hop.is_ipv4() != peer.is_ipv4() {
                        other_family.entry(peer).or_insert(Majority(next_hop, 0)).count(next_hop);
                    }
                }
                Event::Unreadable(problem) => _ = first_problem.get_or_insert(problem),
                _ => {}
            }
        }
    }
    let peers = peers.list();
    let reason = first_problem.map(|problem| format!(" that can be read ({problem})")).unwrap_or_default();
    ensure!(!peers.is_empty(), "cannot replay {}: it has no BGP peer{reason}", file.display());

    let mut taken: HashSet<_> = peers.iter().map(|peer| peer.address.to_canonical()).collect();
    let port = |Peer { address, asn }| {
        let second = other_family.get(&address).map(|majority| majority.0).filter(|&second| taken.insert(second));
        Port {
            // A router dumps its own routes under AS 0, which no member can have.
            asn: if asn == 0 { route_server_asn } else { asn },
            name: String::new(),
            addresses: std::iter::once(address).chain(second).collect(),
        }
    };
    Ok(peers.into_iter().map(port).collect())
}
