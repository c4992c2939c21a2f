//! Stating a policy in large communities, for a classic route server.

use ixward_bgp::LargeCommunity;

use super::{Treatment, function};

/// "To nobody", and then one peer with every treatment.
const SHORTEST_USEFUL_LIST: usize = 5;

/// The communities that treat `peer`, or all peers for 0.
fn treating(peer: u32, treatment: Treatment, route_server: u32) -> impl Iterator<Item = LargeCommunity> {
    let functions = [
        (treatment.prepends > 0).then_some(function::PREPEND + u32::from(treatment.prepends)),
        treatment.no_export.then_some(function::NO_EXPORT),
        treatment.no_advertise.then_some(function::NO_ADVERTISE),
    ];
    functions.into_iter().flatten().map(move |function| LargeCommunity(route_server, function, peer))
}

/// Lists of at most `room` communities. Each peer is allowed by exactly one of them, and nobody else by any.
pub(crate) fn to_nobody_but(peers: &[(u32, Treatment)], room: usize, route_server: u32) -> Vec<Vec<LargeCommunity>> {
    let mut lists: Vec<Vec<_>> = Vec::new();
    for &(peer, treatment) in peers.iter().filter(|_| room >= SHORTEST_USEFUL_LIST) {
        let mut own = vec![LargeCommunity(route_server, function::ALLOW, peer)];
        own.extend(treating(peer, treatment, route_server));
        match lists.last_mut().filter(|list| list.len() + own.len() <= room) {
            Some(list) => list.extend(own),
            None => lists.push([vec![LargeCommunity(route_server, function::DENY, 0)], own].concat()),
        }
    }
    lists
}

/// One list that treats `peers` as stated and everyone else as `others`, if communities can say that.
pub(crate) fn to_all_but(
    peers: impl Iterator<Item = (u32, Option<Treatment>)>,
    others: Treatment,
    route_server: u32,
) -> Option<Vec<LargeCommunity>> {
    if others.no_export || others.no_advertise {
        return None;
    }
    let mut list: Vec<_> = treating(0, others, route_server).collect();
    for (peer, treatment) in peers {
        match treatment {
            None => list.push(LargeCommunity(route_server, function::DENY, peer)),
            Some(own) if own.prepends == others.prepends => {
                list.extend(treating(peer, Treatment { prepends: 0, ..own }, route_server));
            }
            Some(own) if own.prepends > 0 => list.extend(treating(peer, own, route_server)),
            Some(_) => return None,
        }
    }
    Some(list)
}
