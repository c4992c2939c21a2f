//! The paths between two ports. Both ends, and a relay, derive the same from the directory.

use std::net::SocketAddr;

use ixward_directory::{Asn, Member, Position, SurelinkEndpoint};

pub const MAX_PATHS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// It depends on no other path, and is the same at both ends.
    pub name: String,
    pub local: SocketAddr,
    /// The peer's endpoint, or the relay's.
    pub remote: SocketAddr,
    pub relay: Option<Relayed>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relayed {
    pub asn: u32,
    pub own: Position,
    pub peer: Position,
}

/// The direct paths by label, and then one through each relay that both ends can reach, by AS number. With them comes
/// a sentence for each path that cannot be had.
pub fn between(own: &Member, peer: &Member, relays: &[&Member]) -> (Vec<Path>, Vec<String>) {
    let (mut paths, mut missing) = (direct(own, peer).collect::<Vec<_>>(), Vec::new());
    let mut relays = relays.to_vec();
    relays.sort_by_key(|relay| relay.asn);
    for relay in relays {
        let name = Asn(relay.asn);
        match (leg(own, relay), leg(peer, relay)) {
            (Some(leg), Some(_)) => {
                let relay = Some(Relayed { asn: relay.asn, own: own.position, peer: peer.position });
                paths.push(Path { name: format!("via-{name}"), relay, ..leg });
            }
            _ if relay.surelink_endpoints.is_empty() => missing.push(format!("the relay {name} lists no endpoints")),
            (None, _) => missing.push(format!("the relay {name} shares no network with us")),
            (_, None) => missing.push(format!("the relay {name} shares no network with {}", Asn(peer.asn))),
        }
    }
    let surplus = paths.split_off(paths.len().min(MAX_PATHS));
    missing
        .extend(surplus.iter().map(|path| format!("{} is left out: a link has {MAX_PATHS} paths at most", path.name)));
    (paths, missing)
}

/// The way between a member and a relay. A relay keeps no state, so there is one for each member.
pub fn leg(own: &Member, other: &Member) -> Option<Path> {
    direct(own, other).next()
}

/// The directory sorts each port's endpoints by label and family.
fn direct<'a>(own: &'a Member, peer: &'a Member) -> impl Iterator<Item = Path> + 'a {
    own.surelink_endpoints.iter().filter_map(|ours| {
        let name = name_of(ours);
        let theirs = peer.surelink_endpoints.iter().find(|theirs| name_of(theirs) == name)?;
        Some(Path { name, local: ours.address, remote: theirs.address, relay: None })
    })
}

/// That of a direct path from this endpoint.
pub fn name_of(SurelinkEndpoint { network, address }: &SurelinkEndpoint) -> String {
    if address.is_ipv4() { network.clone() } else { format!("{network}/v6") }
}
