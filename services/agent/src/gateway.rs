//! The gateway's routes, from the classic route servers and to them.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;
use ixward_bgp::{AdjRibIn, Attributes, Family, Nlri};
use ixward_member::Member;
use sha2::{Digest, Sha256};

use crate::tables::Received;

/// The most routes of one member for one prefix that the classic servers are sent.
const MAX_CLASSIC_ROUTES: usize = 4;

/// What the gateway announces for a prefix.
///
/// Two classic servers carry the same routes, though they may tag them differently, so a port's routes are taken from
/// the first server that has any. A path identifier comes from the next hop and not from either server, and so outlasts
/// a change of server and a restart of the gateway.
pub fn merge<'a>(prefix: IpNet, servers: impl Iterator<Item = &'a AdjRibIn>) -> BTreeMap<Nlri, Attributes> {
    let mut by_next_hop: BTreeMap<IpAddr, (usize, Vec<&Attributes>)> = BTreeMap::new();
    for (server, rib) in servers.enumerate() {
        for route in rib.paths(prefix) {
            let (first, routes) = by_next_hop.entry(route.next_hop()).or_insert((server, Vec::new()));
            routes.extend((*first == server).then_some(route));
        }
    }
    let mut merged = BTreeMap::new();
    for (next_hop, (_, routes)) in by_next_hop {
        let mut path_id = first_path_id(next_hop);
        for route in routes {
            while merged.contains_key(&Nlri { prefix, path_id }) {
                // The step keeps clear of the addresses of neighbouring ports.
                path_id = path_id.wrapping_add(1 << 24 | 1);
            }
            merged.insert(Nlri { prefix, path_id }, route.clone());
        }
    }
    merged
}

/// An IPv6 address is hashed, because address plans such as `2001:db8::ASN:0:1` leave no 32 bits that tell ports apart.
fn first_path_id(next_hop: IpAddr) -> u32 {
    match next_hop {
        IpAddr::V4(address) => address.to_bits(),
        IpAddr::V6(address) => {
            let [a, b, c, d, ..] = Sha256::digest(address.octets()).0;
            u32::from_be_bytes([a, b, c, d])
        }
    }
}

/// Drops the stale routes for a prefix of which another server knows better: it has a fresh one through that next hop,
/// or has sent its whole table. Were they only hidden, they would come back when that server restarts in turn.
pub fn drop_superseded(prefix: IpNet, servers: &mut [Received]) {
    for index in 0..servers.len() {
        if servers[index].rib.stale_routes() == 0 {
            continue;
        }
        let others = || servers[..index].iter().chain(&servers[index + 1..]);
        let is_known = others().any(|other| other.complete.contains(Family::of(&prefix)));
        let fresh = others().flat_map(|other| other.rib.paths_where(prefix, false));
        let next_hops: HashSet<IpAddr> = fresh.map(|(_, route)| route.next_hop()).collect();

        let server = &mut servers[index];
        let stale = server.rib.paths_where(prefix, true);
        let superseded = stale.filter(|(_, route)| is_known || next_hops.contains(&route.next_hop()));
        for nlri in superseded.map(|(nlri, _)| nlri).collect::<Vec<_>>() {
            server.rib.remove(nlri);
        }
        server.count_stale();
    }
}

/// A route without the OTC that the classic server added on the way to the gateway. Any other marks a leak, and stays.
pub fn unmarked(route: Attributes, route_server_asn: u32) -> Attributes {
    if route.otc() == Some(route_server_asn) { route.without_otc() } else { route }
}

/// What the classic servers are sent for a prefix: each member's best routes, for the classic ASes that may have them.
/// What another gateway relays came from them, and does not go back.
pub fn for_classic(member: &Member, prefix: &IpNet) -> Vec<Attributes> {
    let (mut sent, mut counts) = (Vec::new(), BTreeMap::new());
    for route in member.routes(prefix).into_iter().filter(|route| !route.relayed) {
        let count = counts.entry(route.announcer).or_insert(0);
        if *count < MAX_CLASSIC_ROUTES {
            let paths = member.classic_paths(prefix, &route);
            *count += usize::from(!paths.is_empty());
            sent.extend(paths);
        }
    }
    sent
}

/// Whether a route from a classic server goes out. The others wait until their first AS has a classic port.
pub fn is_relayed(member: &Member, route: &Attributes) -> bool {
    route.as_path().first().is_some_and(|asn| member.directory().is_classic(asn))
}

#[cfg(test)]
mod tests {
    use ixward_bgp::Origin;

    use super::*;

    #[test]
    fn an_ipv6_ports_path_identifier_does_not_depend_on_other_ports() {
        let prefix = "2001:db8:1::/48".parse().unwrap();
        let merged = |ports: &[u32]| {
            let mut rib = AdjRibIn::default();
            for &port in ports {
                let route = Attributes::new(Origin::Igp, &[port], format!("2001:db8::{port}:0:1").parse().unwrap());
                rib.insert(Nlri { prefix, path_id: port }, route).unwrap();
            }
            merge(prefix, [&rib].into_iter())
        };
        assert_eq!(merged(&[1, 2, 3]), [1, 2, 3].into_iter().flat_map(|port| merged(&[port])).collect());
    }
}
