//! The servers' checks, on what an announcer declares in clear.

use ipnet::IpNet;
use ixward_bgp::Family;
use ixward_directory::{Authorisation, Directory};

use crate::{Filters, Reason, Roas, RouteKind, Validity, bogons::is_bogon_prefix, filters::Filter};

/// What the servers see of a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The member's AS, or the classic AS that a gateway relays for.
    pub asn: u32,
    /// It has no host bits.
    pub prefix: IpNet,
    /// 0 if the path is empty or ends in a set.
    pub origin_asn: u32,
    /// Whether it asks for a blackhole.
    pub kind: RouteKind,
}

impl Filters {
    /// Every check of a server but the prefix limit, which needs a count.
    pub fn check_claim(&self, directory: &Directory, roas: &Roas, claim: &Claim) -> Result<(), Reason> {
        let Claim { prefix, origin_asn, .. } = claim;
        let length = prefix.prefix_len();
        let [shortest, longest] = self.settings.lengths(Family::of(prefix));
        self.refuse(Filter::BogonPrefix, Reason::BogonPrefix, || is_bogon_prefix(prefix))?;
        self.refuse(Filter::PeeringLan, Reason::PeeringLan, || {
            directory.peering_lans().iter().any(|lan| lan.contains(prefix))
        })?;
        self.refuse(Filter::PrefixLength, Reason::PrefixLength, || length < shortest)?;

        let asks_for_blackhole = claim.kind == RouteKind::Blackhole && self.is_on(Filter::Blackhole);
        if asks_for_blackhole && directory.blackhole_next_hop(prefix).is_some() {
            return check_blackhole(directory, claim);
        }
        let too_long = if asks_for_blackhole { Reason::Blackhole } else { Reason::PrefixLength };
        self.refuse(Filter::PrefixLength, too_long, || length > longest)?;
        if self.is_on(Filter::Irr) {
            check_irr(directory, claim)?;
        }
        self.refuse(Filter::Rpki, Reason::RpkiInvalid, || roas.validity(prefix, *origin_asn) == Validity::Invalid)
    }

    /// The most prefixes of a family that one port of this AS may have accepted.
    pub fn prefix_limit(&self, directory: &Directory, asn: u32, family: Family) -> u32 {
        if !self.is_on(Filter::PrefixLimit) {
            return u32::MAX;
        }
        let (default, index) = (self.settings.prefix_limit(family), family as usize);
        match directory.authorisation(asn).map(|listed| (listed.max_prefixes[index], listed.one_sided[index])) {
            Some((Some(limit), true)) => limit.min(default),
            Some((Some(limit), false)) => limit,
            _ => default,
        }
    }
}

fn check_irr(directory: &Directory, claim: &Claim) -> Result<(), Reason> {
    let authorisation = with_prefixes(directory, claim.asn).ok_or(Reason::IrrPrefix)?;
    check_origin(authorisation, claim)?;
    let length = claim.prefix.prefix_len();
    let mut ranges = authorisation.covering(&claim.prefix);
    ranges.any(|range| (range.min_length..=range.max_length).contains(&length)).then_some(()).ok_or(Reason::IrrPrefix)
}

/// RFC 7999 3.3. A host route is longer than its ROA allows, so RPKI cannot judge it. That leaves the authorisation
/// as its only guard, which therefore holds even where the IRR filter is off.
fn check_blackhole(directory: &Directory, claim: &Claim) -> Result<(), Reason> {
    let authorisation = with_prefixes(directory, claim.asn).ok_or(Reason::Blackhole)?;
    check_origin(authorisation, claim)?;
    let mut ranges = authorisation.covering(&claim.prefix);
    ranges.any(|range| range.min_length <= claim.prefix.prefix_len()).then_some(()).ok_or(Reason::Blackhole)
}

/// An authorisation may hold only limits.
fn with_prefixes(directory: &Directory, asn: u32) -> Option<&Authorisation> {
    directory.authorisation(asn).filter(|authorisation| !authorisation.prefixes.is_empty())
}

/// An AS need not list itself.
fn check_origin(authorisation: &Authorisation, claim: &Claim) -> Result<(), Reason> {
    let allowed = claim.origin_asn == claim.asn || authorisation.has_origin(claim.origin_asn);
    allowed.then_some(()).ok_or(Reason::IrrOrigin)
}
