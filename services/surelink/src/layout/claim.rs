//! Whose an address is, when the directory authorises several members for it.

use std::collections::BTreeMap;

use ipnet::IpNet;
use ixward_directory::{Authorisation, Directory};

use super::Space;

/// What one AS is authorised for, but for the peering LANs, which carry BGP and the links themselves.
pub struct Claim<'a> {
    directory: &'a Directory,
    asn: u32,
    authorisation: Option<&'a Authorisation>,
    by_length: BTreeMap<u8, Space>,
    pub all: Space,
}

impl<'a> Claim<'a> {
    pub fn new(directory: &'a Directory, asn: u32) -> Self {
        let authorisation = directory.authorisation(asn);
        let prefixes: Vec<_> = authorisation.iter().flat_map(|it| &it.prefixes).map(|range| &range.prefix).collect();
        Self { asn, authorisation, ..Self::unnamed(directory, &prefixes) }
    }

    /// It wins no tie.
    fn unnamed(directory: &'a Directory, prefixes: &[&IpNet]) -> Self {
        let (lans, mut lists) = (Space::of(directory.peering_lans()), BTreeMap::<u8, Vec<&IpNet>>::new());
        prefixes.iter().for_each(|prefix| lists.entry(prefix.prefix_len()).or_default().push(prefix));
        let by_length = lists.into_iter().map(|(length, list)| (length, Space::of(list).without(&lans))).collect();
        Self {
            directory,
            asn: 0,
            authorisation: None,
            by_length,
            all: Space::of(prefixes.iter().copied()).without(&lans),
        }
    }

    /// Its addresses for which another member has a longer prefix of its own. Only a member with no other origin
    /// counts: anyone can list another's AS as a customer, and must not thereby take addresses out of a link.
    pub fn enclaves(&self) -> Space {
        let is_stub = |it: &&Authorisation| it.asn != self.asn && it.origins.iter().all(|&origin| origin == it.asn);
        let prefixes = self.directory.authorisations().iter().filter(is_stub).flat_map(|it| &it.prefixes);
        let inside: Vec<_> = prefixes.map(|range| &range.prefix).filter(|it| self.all.contains(it.addr())).collect();
        Self::unnamed(self.directory, &inside).against(self).within(&self.all)
    }

    /// The addresses that are this AS's and not the other's. The longest prefix wins. A prefix that both have is the
    /// customer's, and is neither's if it is a third network's that both carry.
    pub fn against(&self, other: &Self) -> Space {
        if self.all.within(&other.all).is_empty() {
            return self.all.clone();
        }
        let wins_ties = other.carries(self) && !self.carries(other);
        let (mut won, none) = (Space::default(), Space::default());
        for length in 0..=128 {
            won = match (self.by_length.get(&length), other.by_length.get(&length)) {
                (None, None) => continue,
                (ours, theirs) if wins_ties => won.without(theirs.unwrap_or(&none)).with(ours.unwrap_or(&none)),
                (ours, theirs) => won.with(ours.unwrap_or(&none)).without(theirs.unwrap_or(&none)),
            };
        }
        won
    }

    fn carries(&self, other: &Self) -> bool {
        self.authorisation.is_some_and(|authorisation| authorisation.has_origin(other.asn))
    }
}
