//! The member as a victim: the rosters that its own routes carry.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_steering::SignedRoster;
use ixward_vetting::{RouteKind, kind_of};

use super::Agent;

/// By protected prefix.
#[derive(Default)]
pub(super) struct OwnRosters(BTreeMap<IpNet, Bytes>);

impl OwnRosters {
    /// That of the longest protected prefix around a route.
    pub fn for_route(&self, prefix: IpNet, attributes: &Attributes) -> Option<&Bytes> {
        if self.0.is_empty() || is_blackhole(attributes) {
            return None;
        }
        supernets(prefix).find_map(|wider| self.0.get(&wider))
    }
}

impl Agent {
    /// Attaches a roster to the member's routes for its prefix and for all inside it, now and later, in place of any
    /// earlier one for that prefix.
    pub fn steer(&mut self, signed: &SignedRoster) {
        let prefix = signed.roster().prefix;
        if self.own_rosters.0.insert(prefix, signed.encode()) != Some(signed.encode()) {
            self.seal_again(prefix);
        }
    }

    /// Takes the roster for exactly this prefix off again.
    pub fn unsteer(&mut self, prefix: IpNet) {
        if self.own_rosters.0.remove(&prefix).is_some() {
            self.seal_again(prefix);
        }
    }

    fn seal_again(&mut self, protected: IpNet) {
        let routes: Vec<_> = self.steerable_within(protected).collect();
        for feed in self.feeds.values_mut() {
            routes.iter().for_each(|nlri| feed.exports.seal_again(*nlri));
        }
    }

    /// The member's prefixes that contain `around` or lie in it, in order. Blackholes and routes that a server refuses
    /// draw no traffic to the port, and do not count.
    pub fn announced_prefixes(&self, around: &IpNet) -> Vec<IpNet> {
        let exactly = |prefix| self.own.range(Nlri::paths(prefix));
        let wider = supernets(around.trunc()).flat_map(exactly).filter(|(_, attributes)| !is_blackhole(attributes));
        let routes = wider.map(|(nlri, _)| *nlri).chain(self.steerable_within(around.trunc()));
        let accepted = routes.filter(|nlri| self.refused(nlri) == [None; 2]);
        BTreeSet::from_iter(accepted.map(|nlri| nlri.prefix)).into_iter().collect()
    }

    fn steerable_within(&self, prefix: IpNet) -> impl Iterator<Item = Nlri> {
        let within =
            self.own.range(Nlri { prefix, path_id: 0 }..).take_while(move |(nlri, _)| prefix.contains(&nlri.prefix));
        within.filter(|(_, attributes)| !is_blackhole(attributes)).map(|(nlri, _)| *nlri)
    }
}

pub(super) fn is_blackhole(attributes: &Attributes) -> bool {
    kind_of(attributes) == RouteKind::Blackhole
}

/// The prefix itself, and then each shorter one.
fn supernets(prefix: IpNet) -> impl Iterator<Item = IpNet> {
    std::iter::successors(Some(prefix), IpNet::supernet)
}
