//! The member's own routes: who refuses each, and who gets it.

use std::{cell::LazyCell, collections::HashMap, ops::Bound};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_directory::Side;
use ixward_proto::agent as wire;
use ixward_routes::{agent::Announced, policy::Treatment};

use super::{
    attributes, cause,
    pages::Listing,
    peers::{Peers, Port, cell},
    search::Search,
};
use crate::Member;

pub struct Announcements {
    pub member: Member,
    pub search: Search,
    pub refused: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    List,
    /// Each route lists every peer.
    ListWithPeers,
    Screen,
}

impl Purpose {
    /// Routes examined under one lock.
    fn page(self) -> usize {
        match self {
            Self::List => 256,
            Self::ListWithPeers => 8,
            Self::Screen => 32,
        }
    }
}

pub struct Own {
    pub shown: wire::Announcement,
    pub route: Attributes,
}

impl Listing for Announcements {
    type Entry = Own;

    fn page(&self, from: Bound<IpNet>, within: impl Fn(&IpNet) -> bool) -> Option<(IpNet, Vec<Self::Entry>)> {
        let path_id = if matches!(from, Bound::Excluded(_)) { u32::MAX } else { 0 };
        let limit = self.purpose.page();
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

        let directory = self.member.directory();
        let peers = LazyCell::new(|| Peers::of(&self.member.record(), &directory));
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
            let treatments = audiences.entry(route.clone()).or_insert_with(|| peers.treatments(&route));
            let all = peers.ports.iter().zip(treatments.iter().copied());
            let allowed = all.clone().filter_map(|(port, treatment)| treatment.map(|_| port));
            if !self.search.matches_audience(&route, allowed.clone()) {
                continue;
            }
            let allowed = allowed.count();
            let shown = wire::Announcement {
                prefix: nlri.prefix.to_string(),
                path_id: nlri.path_id,
                attributes: Some(attributes(&route)),
                allowed: allowed as u32,
                denied: (treatments.len() - allowed) as u32,
                refusals,
                steered,
                peers: if self.purpose == Purpose::ListWithPeers { all.map(peer).collect() } else { Vec::new() },
            };
            entries.push(Own { shown, route });
        }
        Some((last, entries))
    }

    fn prefix(own: &Own) -> &str {
        &own.shown.prefix
    }
}

fn peer((port, treatment): (&Port, Option<Treatment>)) -> wire::Peer {
    let wire::PeerPort { member, classic } = port.describe();
    let wire::MatrixCell { allowed, prepends, no_export, no_advertise } = cell(treatment);
    wire::Peer { member, classic, allowed, prepends, no_export, no_advertise }
}
