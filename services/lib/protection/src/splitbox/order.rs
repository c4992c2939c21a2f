//! What a member's SplitBox client asks for, and whether the directory allows it.

use std::time::Duration;

use ipnet::IpNet;
use ixward_directory::Directory;
use ixward_steering::Entry;
use serde::{Deserialize, Serialize};

use crate::machine::{outermost, overlapping};

const MAX_PREFIXES: usize = 1024;
const MAX_LEASE_SECONDS: u32 = 3600;

/// One port's steering to SplitBox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// In order, and none inside another.
    pub(super) prefixes: Vec<IpNet>,
    /// The entry's endpoint.
    pub(super) entry: String,
    /// Absent if it stands until it is ended.
    pub(super) lease: Option<Duration>,
}

/// Why a prefix is not steered.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Refused {
    #[error("from 1 to {MAX_PREFIXES} prefixes can be steered to SplitBox, and not {0}")]
    PrefixCount(usize),
    #[error("{0:?} is not a prefix")]
    NotAPrefix(String),
    #[error("{0} has host bits set: write {network}", network = .0.trunc())]
    HostBits(IpNet),
    #[error("a lease may last at most {MAX_LEASE_SECONDS} seconds")]
    LongLease,
    #[error("{0} is outside the prefixes that the directory authorises for this member")]
    ForeignPrefix(IpNet),
    #[error("the directory lists no SplitBox entry at {0:?}")]
    Unlisted(String),
    #[error("the SplitBox entry at {0} has no address in the family of {1}")]
    Family(String, IpNet),
    #[error(
        "{0} overlaps the filter's contract for {1}, and cannot be under both: end that with `ixward filter stop {1}`, \
         or withdraw its FlowSpec routes"
    )]
    Filtered(IpNet, IpNet),
}

impl Order {
    /// Checks all that does not depend on the directory. A lease of 0 is none.
    pub fn new(prefixes: &[String], entry: String, lease_seconds: u32) -> Result<Self, Refused> {
        if !(1..=MAX_PREFIXES).contains(&prefixes.len()) {
            return Err(Refused::PrefixCount(prefixes.len()));
        }
        if lease_seconds > MAX_LEASE_SECONDS {
            return Err(Refused::LongLease);
        }
        let parse = |text: &String| match text.parse::<IpNet>() {
            Ok(prefix) if prefix == prefix.trunc() => Ok(prefix),
            Ok(prefix) => Err(Refused::HostBits(prefix)),
            Err(_) => Err(Refused::NotAPrefix(text.clone())),
        };
        let prefixes = outermost(prefixes.iter().map(parse).collect::<Result<Vec<_>, _>>()?);
        Ok(Self { prefixes, entry, lease: (lease_seconds > 0).then(|| Duration::from_secs(lease_seconds.into())) })
    }

    /// Checks it for a port of this AS, whose `filtered` prefixes are the DDoS filter's.
    pub fn check(&self, directory: &Directory, asn: u32, filtered: &[IpNet]) -> Result<(), Refused> {
        self.prefixes.iter().try_for_each(|&prefix| {
            self.entry_for(prefix, directory, asn)?;
            overlapping(filtered, &prefix).map_or(Ok(()), |contract| Err(Refused::Filtered(prefix, contract)))
        })
    }

    pub(super) fn entry_for(&self, prefix: IpNet, directory: &Directory, asn: u32) -> Result<Entry, Refused> {
        if directory.authorisation(asn).and_then(|allowed| allowed.covering(&prefix).next()).is_none() {
            return Err(Refused::ForeignPrefix(prefix));
        }
        let mut hosts = directory.splitbox_entries().iter();
        let host = hosts.find(|host| host.server.endpoint.eq_ignore_ascii_case(&self.entry));
        let host = host.ok_or_else(|| Refused::Unlisted(self.entry.clone()))?;
        let address = host.addresses.iter().find(|address| address.is_ipv4() == prefix.addr().is_ipv4());
        let next_hop = *address.ok_or_else(|| Refused::Family(self.entry.clone(), prefix))?;
        // Only audits need a MAC, and an entry has none.
        Ok(Entry { next_hop, key: *host.server.key.as_bytes(), mac: [0; 6], weight: 1 })
    }
}
