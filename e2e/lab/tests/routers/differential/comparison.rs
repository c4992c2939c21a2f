//! What counts as the same, and each difference that is intended. docs/coexistence.md lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Community, LargeCommunity, Nlri};
use ixward_e2e::{Parts, ROUTE_SERVER_ASN as RS};

use super::Mode;
use super::cases::{OPTIONAL_TRANSITIVE, UNKNOWN_ATTRIBUTE};
use super::namex::Port;

const SHOWN: usize = 6;
const FIRST_PRIVATE_ASN: u16 = 64512;
const EXTENDED_COMMUNITIES: u8 = 16;
/// In the first byte of an extended community (RFC 4360 2).
const NON_TRANSITIVE: u8 = 0x40;

type Routes = BTreeMap<Nlri, Attributes>;
type Announced = BTreeMap<(IpNet, usize), Attributes>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intended {
    /// BIRD passes on `RS:1:0`, and a control community that names a private ASN. ixward removes them.
    ControlCommunities,
    /// BIRD sets the Partial bit of an unknown attribute. ixward leaves it.
    PartialBit,
    /// BIRD removes an extended community that is not transitive. ixward passes it on (RFC 7947 2.2.4).
    NonTransitive,
    /// BIRD chooses its best path and then prepends. The agent ranks the paths as the router would get them.
    RankedAsDelivered,
    /// If the best path's next hop is the member's own address, BIRD sends it no path. The agent sends the next best.
    OwnNextHop,
}

pub struct Tally {
    /// How many routes the members hold from ixward.
    pub routes: usize,
    /// How often each showed, for one member and one prefix.
    pub intended: BTreeMap<Intended, usize>,
    mode: Mode,
    /// One example for each prefix.
    faults: BTreeMap<IpNet, String>,
}

impl fmt::Debug for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} routes, with {:?}", self.routes, self.intended)
    }
}

impl Tally {
    pub fn new(mode: Mode) -> Self {
        Self { routes: 0, intended: BTreeMap::new(), mode, faults: BTreeMap::new() }
    }

    /// Adds one member's tables of one family.
    pub fn compare(
        &mut self,
        (index, port): (usize, Port),
        classic: &Routes,
        ixward: &Routes,
        announced: &Announced,
    ) -> Result<()> {
        self.routes += ixward.len();
        let prefixes: BTreeSet<_> = classic.keys().chain(ixward.keys()).map(|nlri| nlri.prefix).collect();
        for prefix in prefixes {
            let paths = Nlri::paths(prefix);
            let [classic, ixward] = [classic, ixward].map(|routes| routes.range(paths.clone()).map(|(_, route)| route));
            if classic.clone().eq(ixward.clone()) {
                continue;
            }
            let mut seen = BTreeSet::new();
            let classic = in_order(classic.map(|route| as_ixward_sends(route, &mut seen)).collect::<Result<Vec<_>>>()?);
            // A route may have crossed a classic server on this side too.
            let plain = |route: &Attributes| match self.mode {
                Mode::HalfMoved => as_ixward_sends(route, &mut BTreeSet::new()),
                Mode::AllPaths | Mode::BestPath => Ok(route.clone()),
            };
            let ixward = ixward.map(|route| only_transitive(&plain(route)?, &mut seen));
            let ixward = in_order(ixward.collect::<Result<_>>()?);
            let offers = announced.range((prefix, 0)..=(prefix, usize::MAX));
            let sent: Vec<_> = offers.filter(|((_, from), _)| *from != index).map(|(_, route)| route).collect();
            if classic != ixward {
                if self.mode == Mode::BestPath && lost_by_prepends(&classic, &ixward, &sent) {
                    seen.insert(Intended::RankedAsDelivered);
                } else if self.mode == Mode::BestPath && classic.is_empty() && passes_over(port, prefix, &ixward, &sent)
                {
                    seen.insert(Intended::OwnNextHop);
                } else {
                    let (asn, address) = (port.asn, port.station.ipv4());
                    let describe =
                        || format!("AS{asn} at {address}\n  BIRD {classic:?}\n  ixward {ixward:?}\n  of {sent:?}");
                    self.faults.entry(prefix).or_insert_with(describe);
                }
            }
            seen.into_iter().for_each(|kind| *self.intended.entry(kind).or_default() += 1);
        }
        Ok(())
    }

    pub fn verdict(self) -> Result<Self> {
        let examples = self.faults.iter().take(SHOWN).map(|(prefix, fault)| format!("\n{prefix} to {fault}"));
        ensure!(self.faults.is_empty(), "{} prefixes differ:{}", self.faults.len(), examples.collect::<String>());
        Ok(self)
    }
}

/// Undoes the intended differences in one of BIRD's routes, and notes which there were.
fn as_ixward_sends(route: &Attributes, seen: &mut BTreeSet<Intended>) -> Result<Attributes> {
    let cleaned = route.retain_communities(
        |Community(high, low)| high != 0 || low < FIRST_PRIVATE_ASN,
        |large| large != LargeCommunity(RS, 1, 0),
    );
    seen.extend((cleaned != *route).then_some(Intended::ControlCommunities));

    let mut parts = Parts::of(&cleaned);
    for unknown in parts.list.iter_mut().filter(|attribute| attribute.code == UNKNOWN_ATTRIBUTE) {
        seen.extend((unknown.flags != OPTIONAL_TRANSITIVE).then_some(Intended::PartialBit));
        unknown.flags = OPTIONAL_TRANSITIVE;
    }
    parts.join()
}

/// Undoes the intended difference in one of ixward's routes, and notes whether there was one.
fn only_transitive(route: &Attributes, seen: &mut BTreeSet<Intended>) -> Result<Attributes> {
    let mut parts = Parts::of(route);
    for extended in parts.list.iter_mut().filter(|attribute| attribute.code == EXTENDED_COMMUNITIES) {
        extended.value =
            extended.value.chunks(8).filter(|one| one[0] & NON_TRANSITIVE == 0).flatten().copied().collect();
    }
    let cleaned = parts.join()?;
    seen.extend((cleaned != *route).then_some(Intended::NonTransitive));
    Ok(cleaned)
}

/// Neither the order of paths nor that of communities has a meaning.
fn in_order(routes: Vec<Attributes>) -> Vec<Attributes> {
    let sorted = |route: &Attributes| {
        let (standard, large): (BTreeSet<_>, BTreeSet<_>) =
            (route.communities().collect(), route.large_communities().collect());
        let bare = route.retain_communities(|_| false, |_| false);
        let route = standard.into_iter().fold(bare, |route, community| route.with_community(community));
        large.into_iter().fold(route, |route, community| route.with_large_community(community))
    };
    let mut routes: Vec<_> = routes.iter().map(sorted).collect();
    routes.sort_by(|a, b| a.as_bytes().cmp(b.as_bytes()));
    routes
}

/// Whether a route with the member's own address as its next hop was announced, and ixward chose another.
fn passes_over(port: Port, prefix: IpNet, ixward: &[Attributes], sent: &[&Attributes]) -> bool {
    let leads_back = |route: &Attributes| route.next_hop() == port.station.address_for(prefix);
    sent.iter().copied().any(leads_back) && !ixward.iter().any(leads_back)
}

/// Whether BIRD made its choice longer than it was announced, and ixward chose another member's that is no longer.
fn lost_by_prepends(classic: &[Attributes], ixward: &[Attributes], sent: &[&Attributes]) -> bool {
    let ([classic], [ixward]) = (classic, ixward) else { return false };
    let length = |route: &Attributes| route.as_path().length();
    // Once the control communities are gone, a route is known by its next hop and its other large communities.
    let is_source = |source: &Attributes, route: &Attributes| {
        source.as_path().first() == route.as_path().first()
            && source.large_communities().filter(|large| large.0 != RS).eq(route.large_communities())
            && (source.next_hop() == route.next_hop() || route.communities().any(|one| one == Community::BLACKHOLE))
    };
    let source = |route| sent.iter().position(|source| is_source(source, route));
    let (Some(theirs), Some(ours)) = (source(classic), source(ixward)) else { return false };
    theirs != ours && length(classic) > length(sent[theirs]) && length(ixward) <= length(classic)
}
