//! Which prefixes a member's rules protect.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use ixward_directory::Authorisation;
use ixward_rules::RuleSet;

use super::Refused;

pub(crate) const FAMILIES: [IpNet; 2] =
    [IpNet::new_assert(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0), IpNet::new_assert(IpAddr::V6(Ipv6Addr::UNSPECIFIED), 0)];

/// The addresses that the member may protect, and those that it announces.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    /// Its AS's entry in the directory.
    pub authorisation: Option<&'a Authorisation>,
    /// Its announcements that contain a prefix or lie in it.
    pub announced: &'a dyn Fn(&IpNet) -> Vec<IpNet>,
}

pub(super) fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(other) || other.contains(one)
}

/// The first of `prefixes` that shares an address with `other`.
pub(crate) fn overlapping(prefixes: &[IpNet], other: &IpNet) -> Option<IpNet> {
    prefixes.iter().find(|prefix| overlap(prefix, other)).copied()
}

/// Those that lie in no other, in order.
pub(crate) fn outermost(prefixes: impl IntoIterator<Item = IpNet>) -> Vec<IpNet> {
    let mut prefixes: Vec<_> = prefixes.into_iter().collect();
    // A prefix sorts just before all that it contains.
    prefixes.sort_unstable();
    prefixes.dedup_by(|later, kept| kept.contains(&*later));
    prefixes
}

impl Port<'_> {
    fn may_protect(&self, prefix: &IpNet) -> bool {
        self.authorisation.is_some_and(|allowed| allowed.covering(prefix).next().is_some())
    }

    fn may_protect_part_of(&self, prefix: &IpNet) -> bool {
        let ranges = self.authorisation.map_or(&[][..], |allowed| &allowed.prefixes);
        let next = ranges.get(ranges.partition_point(|range| range.prefix < *prefix));
        next.is_some_and(|range| prefix.contains(&range.prefix)) || self.may_protect(prefix)
    }

    /// The smallest announced prefix around `destination`, or else the outermost ones in it. Those that are `held`
    /// already count as announced.
    pub(super) fn homes(&self, destination: &IpNet, held: &BTreeSet<IpNet>) -> Vec<IpNet> {
        let mut near = (self.announced)(destination);
        near.extend(held.iter().filter(|prefix| overlap(prefix, destination)));
        near.retain(|prefix| self.may_protect(prefix));
        match near.iter().filter(|prefix| prefix.contains(destination)).max_by_key(|prefix| prefix.prefix_len()) {
            Some(&smallest) => vec![smallest],
            None => outermost(near),
        }
    }

    /// The prefixes that `rules` protect: those `named`, or with none, the homes of their destinations.
    pub(super) fn choose(
        &self,
        rules: &RuleSet,
        named: &[IpNet],
        held: &BTreeSet<IpNet>,
    ) -> Result<Vec<IpNet>, Refused> {
        for (index, rule) in rules.rules().iter().enumerate() {
            if let Some(destination) = rule.destination.filter(|it| !self.may_protect_part_of(it)) {
                return Err(Refused::ForeignRule(rules.label(index), destination));
            }
        }
        if let Some(&prefix) = named.iter().find(|prefix| **prefix != prefix.trunc()) {
            return Err(Refused::HostBits(prefix));
        }
        if let Some(&prefix) = named.iter().find(|prefix| !self.may_protect(prefix)) {
            return Err(Refused::ForeignPrefix(prefix));
        }
        if !named.is_empty() {
            return Ok(outermost(named.iter().copied()));
        }

        let everywhere: Vec<_> = FAMILIES.iter().flat_map(|family| self.homes(family, held)).collect();
        let (mut chosen, mut seen) = (Vec::new(), BTreeSet::new());
        for (index, rule) in rules.rules().iter().enumerate() {
            if !seen.insert((rule.destination, rule.source.map(|source| source.addr().is_ipv4()))) {
                continue;
            }
            let homes = match &rule.destination {
                Some(destination) => self.homes(destination, held),
                None => everywhere.iter().filter(|prefix| rule.touches(prefix)).copied().collect(),
            };
            if homes.is_empty() {
                return Err(Refused::NotAnnounced(rules.label(index)));
            }
            chosen.extend(homes);
        }
        if chosen.is_empty() { Err(Refused::NoPrefix) } else { Ok(outermost(chosen)) }
    }
}
