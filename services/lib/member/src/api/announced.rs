//! The member's own routes: who refuses each, and who gets it.

use std::{collections::HashMap, net::IpAddr, ops::Bound};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_directory::{Directory, Position, Side};
use ixward_proto::agent as wire;
use ixward_ranking::Neighbour;
use ixward_routes::{agent::Announced, policy::Treatment};

use super::{attributes, cause, classic_port, member, pages::Listing, search::Search};
use crate::Member;

/// Routes examined under one lock.
const PAGE: usize = 256;
/// The same where each route lists every peer.
const PAGE_WITH_PEERS: usize = 8;

pub struct Announcements {
    pub member: Member,
    pub search: Search,
    pub refused: bool,
    pub with_peers: bool,
}

/// What a route's communities say about one port.
struct Peer<'a> {
    port: Port<'a>,
    treatment: Option<Treatment>,
}

enum Port<'a> {
    Member(&'a ixward_directory::Member),
    Classic(&'a ixward_directory::ClassicPort),
}

impl Listing for Announcements {
    type Entry = wire::Announcement;

    fn page(&self, from: Bound<IpNet>, within: impl Fn(&IpNet) -> bool) -> Option<(IpNet, Vec<Self::Entry>)> {
        let path_id = if matches!(from, Bound::Excluded(_)) { u32::MAX } else { 0 };
        let limit = if self.with_peers { PAGE_WITH_PEERS } else { PAGE };
        let mut page: Vec<(Nlri, Attributes, _, _, _)> = Vec::new();
        self.member.read(|agent| {
            for Announced { nlri, attributes, steered, refused } in
                agent.announcements(from.map(|prefix| Nlri { prefix, path_id }))
            {
                if !within(&nlri.prefix) || page.len() >= limit && page[page.len() - 1].0.prefix != nlri.prefix {
                    break;
                }
                page.push((nlri, attributes.clone(), steered, refused, agent.foresee(&nlri.prefix, attributes)));
            }
        });
        let last = page.last()?.0.prefix;

        let (own, directory) = (self.member.record(), self.member.directory());
        let mut audiences = HashMap::new();
        let mut entries = Vec::new();
        for (nlri, route, steered, by_servers, by_receivers) in page {
            let servers = Side::BOTH.into_iter().zip(by_servers);
            let refusals = servers.filter_map(|(side, reason)| Some((format!("server {side}"), reason?)));
            let refusals = refusals.chain(by_receivers.map(|reason| ("receivers".into(), reason)));
            let refusals: Vec<_> =
                refusals.map(|(by, reason)| wire::Refusal { by, cause: Some(cause(reason)) }).collect();
            if self.refused && refusals.is_empty() || !self.search.matches(&route) {
                continue;
            }
            let peers = audiences.entry(route.clone()).or_insert_with(|| self.peers(&route, &own, &directory));
            let allowed = || peers.iter().filter(|peer| peer.treatment.is_some());
            if self.search.neighbour.is_some_and(|neighbour| !allowed().any(|peer| peer.port.is(neighbour))) {
                continue;
            }
            let allowed = allowed().count();
            entries.push(wire::Announcement {
                prefix: nlri.prefix.to_string(),
                path_id: nlri.path_id,
                attributes: Some(attributes(&route)),
                allowed: allowed as u32,
                denied: (peers.len() - allowed) as u32,
                refusals,
                steered,
                peers: if self.with_peers { peers.iter().map(Peer::describe).collect() } else { Vec::new() },
            });
        }
        Some((last, entries))
    }
}

impl Announcements {
    /// The other members' ports, then the classic ones.
    fn peers<'a>(&self, route: &Attributes, own: &ixward_directory::Member, directory: &'a Directory) -> Vec<Peer<'a>> {
        let (members, classic): (Vec<(Position, _)>, _) =
            self.member.read(|agent| (agent.recipients(route), agent.classic_policy(route)));
        let find = |allowed: &[(u32, Treatment)], key| {
            allowed.binary_search_by_key(&key, |(key, _)| *key).ok().map(|index| allowed[index].1)
        };
        let others = directory.members().iter().filter(|other| other.position != own.position);
        let others = others.map(|other| Peer { port: Port::Member(other), treatment: find(&members, other.position) });
        // What a gateway announces came from the classic server, which serves those ports itself.
        let ports =
            directory.classic_ports().iter().filter(|port| !own.gateway && !port.addresses.contains(&own.address()));
        others
            .chain(ports.map(|port| Peer { port: Port::Classic(port), treatment: find(&classic, port.asn) }))
            .collect()
    }
}

impl Port<'_> {
    fn is(&self, neighbour: Neighbour) -> bool {
        let (own_asn, addresses): (u32, &[IpAddr]) = match self {
            Self::Member(port) => (port.asn, &port.addresses),
            Self::Classic(port) => (port.asn, &port.addresses),
        };
        match neighbour {
            Neighbour::Asn(asn) => asn == own_asn,
            Neighbour::Address(address) => addresses.contains(&address),
        }
    }
}

impl Peer<'_> {
    fn describe(&self) -> wire::Peer {
        let Treatment { prepends, no_export, no_advertise } = self.treatment.unwrap_or_default();
        let (port, classic) = match self.port {
            Port::Member(port) => (member(port), false),
            Port::Classic(port) => (classic_port(port), true),
        };
        let allowed = self.treatment.is_some();
        wire::Peer { member: Some(port), classic, allowed, prepends: prepends.into(), no_export, no_advertise }
    }
}
