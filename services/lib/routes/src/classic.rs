//! A route's policy towards the classic route server's clients, on its way from the announcer to a gateway.

use std::{collections::BTreeMap, net::IpAddr};

use ixward_bgp::{Attributes, LargeCommunity};
use ixward_directory::Directory;
use ixward_mpc::Block;
use sha2::{Digest, Sha256};

use crate::{
    policy::{self, Policy, Treatment},
    seal::short_hash,
    share::ExportVector,
};

/// What a path's attributes may take of a 4,096-byte UPDATE.
const ATTRIBUTE_BYTES: usize = 3900;
/// A route is split over several paths only if each has this much room, so that the paths take about as much as the
/// list, and a long route cannot multiply itself.
const ROOM_TO_SPLIT: usize = 160;

/// The columns of a classic share: each AS with a classic port, then one for every AS that the directory does not list.
#[derive(PartialEq, Eq)]
pub(crate) struct Columns {
    /// It takes the key's place in the share, so that a gateway with another directory cannot misread the columns.
    pub digest: Block,
    classic: Vec<u32>,
    /// The other members. Their policy is not in the share, so the classic server must send them nothing.
    adopted: Vec<u32>,
}

impl Columns {
    /// `None` for an exchange without a gateway.
    pub fn of(directory: &Directory) -> Option<Self> {
        let classic = directory.has_gateway().then(|| directory.classic_asns().to_vec())?;
        let ports = directory.members().iter().filter(|member| !member.gateway).map(|member| member.asn);
        let mut adopted: Vec<_> = ports.filter(|asn| classic.binary_search(asn).is_err()).collect();
        adopted.sort_unstable();
        adopted.dedup();
        let mut hash = Sha256::new_with_prefix(b"ixward classic columns\0");
        classic.iter().chain(&[0]).chain(&adopted).for_each(|asn| hash.update(asn.to_be_bytes()));
        Some(Self { digest: short_hash(hash), classic, adopted })
    }

    pub fn width(&self) -> u32 {
        self.classic.len() as u32 + 1
    }

    /// The share in clear, for a route that these classic ASes may have.
    pub fn vector(&self, policy: &Policy, recipients: &[(u32, Treatment)]) -> ExportVector {
        let column = |asn: &u32| self.classic.binary_search(asn).ok();
        let is_listed = |asn| column(&asn).is_some() || self.adopted.binary_search(&asn).is_ok();
        let unlisted = policy.towards_all_but(is_listed).filter(|_| !recipients.is_empty());
        let classic = recipients.iter().filter_map(|(asn, treatment)| Some((column(asn)? as u32, *treatment)));
        ExportVector::new(self.width(), classic.chain(unlisted.map(|treatment| (self.width() - 1, treatment))))
    }

    /// The route as the gateway announces it to the classic server, given the XOR of the two classic shares.
    ///
    /// A long list of recipients is spread over several paths, of which each client is allowed one. There is no
    /// path for a route that is too long for that. If there is a `next_hop` for each AS, the clients are divided
    /// over paths in the same way. AS 0 stands for those that the directory does not list.
    pub fn paths(
        &self,
        joined: &[u8],
        route: &Attributes,
        route_server_asn: u32,
        next_hop: Option<impl Fn(u32) -> IpAddr>,
    ) -> Vec<Attributes> {
        let mut columns = vec![None; self.width() as usize];
        for (column, treatment) in ExportVector::recipients(joined, self.width()).into_iter().flatten() {
            columns[column as usize] = Some(treatment);
        }
        // The announcer chose what it sealed, and must not set the policy twice.
        let route = policy::without_control_communities(route, route_server_asn);
        let room = ATTRIBUTE_BYTES.saturating_sub(route.as_bytes().len()) / size_of::<LargeCommunity>();
        let paths = |route: &Attributes, columns: &[_]| -> Vec<_> {
            let lists = self.lists(columns, room, route_server_asn);
            lists.into_iter().map(|list| route.with_large_communities(list)).collect()
        };
        let Some(next_hop) = next_hop else { return paths(&route, &columns) };

        let mut groups = BTreeMap::new();
        for (column, treatment) in columns.iter().enumerate().filter(|(_, treatment)| treatment.is_some()) {
            let asn = self.classic.get(column).copied().filter(|_| room >= ROOM_TO_SPLIT).unwrap_or(0);
            groups.entry(next_hop(asn)).or_insert_with(|| vec![None; columns.len()])[column] = *treatment;
        }
        groups.into_iter().flat_map(|(next_hop, columns)| paths(&route.with_next_hop(next_hop), &columns)).collect()
    }

    /// The fewest communities that give each column its treatment, in lists of at most `room`.
    fn lists(&self, columns: &[Option<Treatment>], room: usize, route_server_asn: u32) -> Vec<Vec<LargeCommunity>> {
        let unlisted = columns[self.classic.len()];
        let peers = || self.classic.iter().copied().zip(columns.iter().copied());
        let allowed: Vec<_> = peers().filter_map(|(asn, treatment)| Some((asn, treatment?))).collect();
        let adopted = self.adopted.iter().map(|asn| (*asn, None));
        let open = unlisted.and_then(|others| policy::to_all_but(peers().chain(adopted), others, route_server_asn));
        let mut lists = policy::to_nobody_but(&allowed, room, route_server_asn);
        if let Some(open) = open.filter(|open| open.len() <= room && open.len() < lists.iter().map(Vec::len).sum()) {
            lists = vec![open];
        }
        if lists.len() > 1 && room < ROOM_TO_SPLIT {
            lists.clear();
        }
        lists
    }
}
