//! A route's export policy, as its router states it in communities.

mod audience;
mod write;

use std::collections::BTreeMap;

use ixward_bgp::{Attributes, Community, LargeCommunity};

pub use self::audience::Audience;
pub(crate) use self::write::{to_all_but, to_nobody_but};

/// The middle number of a large control community.
mod function {
    pub const DENY: u32 = 0;
    pub const ALLOW: u32 = 1;
    /// Plus the number of prepends.
    pub const PREPEND: u32 = 100;
    pub const NO_EXPORT: u32 = 65281;
    pub const NO_ADVERTISE: u32 = 65282;
}

/// What is done to a route for one recipient.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Treatment {
    /// How often the first AS of the path is repeated, up to 3.
    pub prepends: u8,
    /// Whether NO_EXPORT is added.
    pub no_export: bool,
    /// Whether NO_ADVERTISE is added.
    pub no_advertise: bool,
}

impl Treatment {
    pub(crate) fn to_bits(self) -> u8 {
        self.prepends | u8::from(self.no_export) << 2 | u8::from(self.no_advertise) << 3
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self { prepends: bits & 3, no_export: bits & 4 != 0, no_advertise: bits & 8 != 0 }
    }

    pub(crate) fn apply(self, mut attributes: Attributes, announcer_asn: u32) -> Attributes {
        if self.prepends > 0 {
            let first = attributes.as_path().first().unwrap_or(announcer_asn);
            attributes = attributes.with_prepend(first, self.prepends);
        }
        if self.no_export {
            attributes = attributes.with_community(Community::NO_EXPORT);
        }
        if self.no_advertise {
            attributes = attributes.with_community(Community::NO_ADVERTISE);
        }
        attributes
    }
}

/// The meaning of one control community. A number is the ASN of a peer.
enum Action {
    Deny(u32),
    Allow(u32),
    DenyAll,
    AllowAll,
    Prepend(u32, u8),
    PrependAll(u8),
    NoExport(u32),
    NoAdvertise(u32),
}

impl Action {
    /// Both halves are widened, and no ASN is narrowed: a 32-bit ASN never matches its own low 16 bits.
    fn standard(Community(high, low): Community, route_server: u32) -> Option<Self> {
        let (high, low) = (u32::from(high), u32::from(low));
        Some(match high {
            0 if low == route_server => Self::DenyAll,
            0 => Self::Deny(low),
            _ if high == route_server && low == route_server => Self::AllowAll,
            _ if high == route_server => Self::Allow(low),
            65511..=65513 => Self::Prepend(low, (high - 65510) as u8),
            65501..=65503 if low == route_server => Self::PrependAll((high - 65500) as u8),
            65281 => Self::NoExport(low),
            65282 => Self::NoAdvertise(low),
            _ => return None,
        })
    }

    fn large(LargeCommunity(global, function, peer): LargeCommunity, route_server: u32) -> Option<Self> {
        if global != route_server {
            return None;
        }
        Some(match (function, peer) {
            (function::DENY, 0) => Self::DenyAll,
            (function::DENY, _) => Self::Deny(peer),
            (function::ALLOW, 0) => Self::AllowAll,
            (function::ALLOW, _) => Self::Allow(peer),
            (101..=103, 0) => Self::PrependAll((function - function::PREPEND) as u8),
            (101..=103, _) => Self::Prepend(peer, (function - function::PREPEND) as u8),
            (function::NO_EXPORT, _) => Self::NoExport(peer),
            (function::NO_ADVERTISE, _) => Self::NoAdvertise(peer),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct PeerRule {
    denied: bool,
    allowed: bool,
    treatment: Treatment,
}

/// Of two prepends the shorter counts, as with arouteserver. 0 stands for none yet.
fn fewer(earlier: u8, times: u8) -> u8 {
    if earlier == 0 { times } else { earlier.min(times) }
}

/// Who gets a route, and how. It has no `Debug`, because it is what the servers must not learn.
#[derive(Default)]
pub struct Policy {
    to_nobody: bool,
    prepends: u8,
    peers: BTreeMap<u32, PeerRule>,
}

impl Policy {
    /// Reads the control communities of a route.
    pub fn of(attributes: &Attributes, route_server_asn: u32) -> Self {
        let standard = attributes.communities().filter_map(|c| Action::standard(c, route_server_asn));
        let large = attributes.large_communities().filter_map(|c| Action::large(c, route_server_asn));
        let mut policy = Self::default();
        for action in standard.chain(large) {
            match action {
                Action::Deny(peer) => policy.peer(peer).denied = true,
                Action::Allow(peer) => policy.peer(peer).allowed = true,
                Action::DenyAll => policy.to_nobody = true,
                Action::AllowAll => {}
                Action::Prepend(peer, times) => {
                    let prepends = &mut policy.peer(peer).treatment.prepends;
                    *prepends = fewer(*prepends, times);
                }
                Action::PrependAll(times) => policy.prepends = fewer(policy.prepends, times),
                Action::NoExport(peer) => policy.peer(peer).treatment.no_export = true,
                Action::NoAdvertise(peer) => policy.peer(peer).treatment.no_advertise = true,
            }
        }
        policy
    }

    fn peer(&mut self, asn: u32) -> &mut PeerRule {
        self.peers.entry(asn).or_default()
    }

    /// How the route reaches a member of this AS, or `None` if it does not.
    pub fn towards(&self, asn: u32) -> Option<Treatment> {
        let PeerRule { denied, allowed, mut treatment } = self.peers.get(&asn).copied().unwrap_or_default();
        if treatment.prepends == 0 {
            treatment.prepends = self.prepends;
        }
        (!denied && (allowed || !self.to_nobody)).then_some(treatment)
    }

    fn denies(&self, asn: u32) -> bool {
        self.peers.get(&asn).is_some_and(|rule| rule.denied)
    }

    /// How the route reaches every AS that is not listed, or `None` unless it reaches them all, and all alike.
    pub(crate) fn towards_all_but(&self, is_listed: impl Fn(u32) -> bool) -> Option<Treatment> {
        let usual = (!self.to_nobody).then_some(Treatment { prepends: self.prepends, ..Treatment::default() });
        usual.filter(|_| self.peers.keys().all(|&asn| is_listed(asn) || self.towards(asn) == usual))
    }
}

/// The route as its recipients see it, with no trace of the policy.
pub fn without_control_communities(attributes: &Attributes, route_server_asn: u32) -> Attributes {
    attributes.retain_communities(
        |community| Action::standard(community, route_server_asn).is_none(),
        |community| Action::large(community, route_server_asn).is_none(),
    )
}
