//! What a neighbour requires of a roster before it follows it.

use std::net::IpAddr;

use ixward_directory::Directory;

use crate::{Entry, Invalid, MAX_LIFETIME, MAX_ROSTERS, Roster};

/// Why a neighbour does not follow a roster. The route goes direct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Ignored {
    #[error(transparent)]
    Malformed(#[from] Invalid),
    #[error("the roster is not signed by the port that announces the route")]
    Signature,
    #[error("the roster's prefix does not cover the route")]
    OtherPrefix,
    #[error("the directory does not authorise the announcer for the roster's prefix")]
    Unauthorised,
    #[error("the roster has expired")]
    Expired,
    #[error("the roster expires more than {} hours ahead of this host's clock", MAX_LIFETIME.as_secs() / 3600)]
    TooFarAhead,
    #[error("the roster names {0}, which the directory does not list as a filter host or a SplitBox entry")]
    Unlisted(IpAddr),
    #[error("the route has an IPv6 next hop, and the host at {0} has no IPv6 address")]
    NextHopFamily(IpAddr),
    #[error("a blackhole route is never steered")]
    Blackhole,
    #[error("the route's next hop is this port")]
    OwnNextHop,
    #[error("the announcer already has {MAX_ROSTERS} rosters out")]
    TooMany,
}

impl Ignored {
    /// A short name for programs, as in `expired`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "malformed",
            Self::Signature => "signature",
            Self::OtherPrefix => "other-prefix",
            Self::Unauthorised => "unauthorised",
            Self::Expired => "expired",
            Self::TooFarAhead => "too-far-ahead",
            Self::Unlisted(_) => "unlisted-host",
            Self::NextHopFamily(_) => "next-hop-family",
            Self::Blackhole => "blackhole",
            Self::OwnNextHop => "own-next-hop",
            Self::TooMany => "too-many",
        }
    }
}

/// The addresses of the filter host or SplitBox entry that has this one. No other host may be steered to.
pub fn host_at(directory: &Directory, address: IpAddr) -> Option<&[IpAddr]> {
    let filter = directory.filter_host_at(address).map(|host| &host.addresses[..]);
    filter.or_else(|| directory.splitbox_entry_at(address).map(|host| &host.addresses[..]))
}

impl Roster {
    /// Whether it leads to SplitBox, which has no audits.
    pub fn is_for_splitbox(&self, directory: &Directory) -> bool {
        self.instances.iter().any(|entry| directory.splitbox_entry_at(entry.next_hop).is_some())
    }

    /// Checks all that depends on the directory or the time, for a roster from a port of this AS. `now` is in seconds
    /// since the Unix epoch.
    pub fn check(&self, directory: &Directory, asn: u32, now: u64) -> Result<(), Ignored> {
        if directory.authorisation(asn).and_then(|listed| listed.covering(&self.prefix).next()).is_none() {
            return Err(Ignored::Unauthorised);
        }
        if let Some(entry) = self.instances.iter().find(|entry| host_at(directory, entry.next_hop).is_none()) {
            return Err(Ignored::Unlisted(entry.next_hop));
        }
        match self.span() {
            [first, _] if now < first => Err(Ignored::TooFarAhead),
            [_, end] if now >= end => Err(Ignored::Expired),
            _ => Ok(()),
        }
    }

    /// The first second after `now` at which [`Self::check`] may give another answer.
    pub fn next_change(&self, now: u64) -> Option<u64> {
        self.span().into_iter().find(|&second| second > now)
    }

    fn span(&self) -> [u64; 2] {
        [self.expires.saturating_sub(MAX_LIFETIME.as_secs()), self.expires]
    }
}

impl Entry {
    /// The address of the instance's host that takes the place of a route's next hop. It has the same family, because
    /// a router that takes IPv4 routes through IPv6 next hops (RFC 8950) may have no IPv4 address on the LAN.
    pub fn in_place_of(&self, direct: IpAddr, directory: &Directory) -> Result<IpAddr, Ignored> {
        let addresses = host_at(directory, self.next_hop).ok_or(Ignored::Unlisted(self.next_hop))?;
        let address = addresses.iter().find(|address| address.is_ipv4() == direct.is_ipv4());
        address.copied().ok_or(Ignored::NextHopFamily(self.next_hop))
    }
}
