//! The gateway's routes, from the classic route servers and to them.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use ixward_bgp::{AdjRibIn, Attributes, Nlri};
use ixward_member::Member;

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
        let mut path_id = match next_hop {
            IpAddr::V4(address) => address.to_bits(),
            IpAddr::V6(address) => address.to_bits() as u32,
        };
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

/// A route without the OTC that the classic server added on the way to the gateway. Any other marks a leak, and stays.
pub fn unmarked(route: Attributes, route_server_asn: u32) -> Attributes {
    if route.otc() == Some(route_server_asn) { route.without_otc() } else { route }
}

/// What the classic servers are sent for a prefix: each member's route, for the classic ASes that may have it. What
/// another gateway relays came from them, and does not go back.
pub fn for_classic(member: &Member, prefix: &IpNet) -> Vec<Attributes> {
    let own = member.routes(prefix).into_iter().filter(|route| !route.relayed);
    own.flat_map(|route| member.classic_paths(prefix, &route)).collect()
}

/// Whether a route from a classic server goes out. The others wait until their first AS has a classic port.
pub fn is_relayed(member: &Member, route: &Attributes) -> bool {
    route.as_path().first().is_some_and(|asn| member.directory().classic_asns().binary_search(&asn).is_ok())
}
