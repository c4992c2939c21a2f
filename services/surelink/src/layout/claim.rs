//! Whose an address is, when the directory authorises several members for it.

use std::collections::BTreeMap;

use ipnet::IpNet;
use ixward_directory::{Authorisation, Directory};

use super::Space;

/// What one AS is authorised for, but for the peering LANs, which carry BGP and the links themselves.
pub struct Claim<'a> {
    asn: u32,
    authorisation: Option<&'a Authorisation>,
    by_length: BTreeMap<u8, Space>,
    pub all: Space,
}

impl<'a> Claim<'a> {
    pub fn new(directory: &'a Directory, asn: u32) -> Self {
        let (authorisation, lans) = (directory.authorisation(asn), Space::of(directory.peering_lans()));
        let prefixes = || authorisation.iter().flat_map(|it| &it.prefixes).map(|range| &range.prefix);
        let mut lists = BTreeMap::<u8, Vec<&IpNet>>::new();
        prefixes().for_each(|prefix| lists.entry(prefix.prefix_len()).or_default().push(prefix));
        let by_length = lists.into_iter().map(|(length, list)| (length, Space::of(list).without(&lans))).collect();
        Self { asn, authorisation, by_length, all: Space::of(prefixes()).without(&lans) }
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
