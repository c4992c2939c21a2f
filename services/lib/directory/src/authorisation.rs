//! What each AS may announce.

use std::{fmt, net::IpAddr};

use ipnet::IpNet;
use serde::Deserialize;

use crate::Error;

/// What the ports of one AS may announce, as both operators' IRR and RPKI data confirm.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Authorisation {
    /// The member's AS number.
    pub asn: u32,
    /// The prefixes that it may announce. A directory sorts them.
    pub prefixes: Vec<PrefixRange>,
    /// The AS numbers that may originate them. A directory sorts them.
    pub origins: Vec<u32>,
    /// The most IPv4 and IPv6 prefixes that each of its ports may announce, where the operators set a limit.
    pub max_prefixes: [Option<u32>; 2],
    /// Whether only one operator has set that limit, which may then lower a server's default but not raise it.
    pub one_sided: [bool; 2],
}

impl Authorisation {
    /// The ranges whose prefix contains `prefix`, whatever their lengths, the most specific first. The prefixes must
    /// be sorted, as in a directory.
    pub fn covering(&self, prefix: &IpNet) -> impl Iterator<Item = &PrefixRange> + use<'_> {
        // What covers the target sorts no later than it, and covers everything between the two as well. So each
        // candidate that fails narrows the search to the bits that it shares with the target.
        let (mut candidates, mut target) = (&self.prefixes[..], prefix.trunc());
        std::iter::from_fn(move || {
            loop {
                let end = candidates.partition_point(|range| range.prefix <= target);
                let (last, earlier) = candidates[..end].split_last()?;
                (candidates, target) = (earlier, common_supernet(last.prefix, target)?);
                if target == last.prefix {
                    return Some(last);
                }
            }
        })
    }

    /// Whether this AS may originate the prefixes. The origins must be sorted, as in a directory.
    pub fn has_origin(&self, asn: u32) -> bool {
        self.origins.binary_search(&asn).is_ok()
    }

    pub(crate) fn sort(&mut self) {
        self.prefixes.sort_unstable();
        self.origins.sort_unstable();
    }
}

/// The longest prefix that contains both, if they are of one family.
fn common_supernet(a: IpNet, b: IpNet) -> Option<IpNet> {
    let equal_bits = match (a.addr(), b.addr()) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(IpNet::new_assert(a.addr(), a.prefix_len().min(b.prefix_len()).min(equal_bits as u8)).trunc())
}

/// The prefixes inside `prefix` that are `min_length` to `max_length` long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct PrefixRange {
    /// It has no host bits.
    pub prefix: IpNet,
    /// At least the length of `prefix`.
    pub min_length: u8,
    /// At most the length of an address.
    pub max_length: u8,
}

impl PrefixRange {
    fn is_valid(&self) -> bool {
        let lengths = [self.prefix.prefix_len(), self.min_length, self.max_length, self.prefix.max_prefix_len()];
        self.prefix == self.prefix.trunc() && lengths.is_sorted()
    }
}

impl TryFrom<String> for PrefixRange {
    type Error = Error;

    /// A prefix, with or without one of RPSL's range operators (RFC 2622 2).
    fn try_from(text: String) -> Result<Self, Error> {
        let read = || {
            let (prefix, operator) = text.trim().split_once('^').map_or((text.trim(), None), |(a, b)| (a, Some(b)));
            let prefix: IpNet = prefix.parse().ok()?;
            let (own, longest) = (prefix.prefix_len(), prefix.max_prefix_len());
            let (min_length, max_length) = match operator {
                None => (own, own),
                Some("+") => (own, longest),
                Some("-") => (own + 1, longest),
                Some(lengths) => {
                    let (min, max) = lengths.split_once('-').unwrap_or((lengths, lengths));
                    (min.parse().ok()?, max.parse().ok()?)
                }
            };
            Some(Self { prefix, min_length, max_length }).filter(Self::is_valid)
        };
        read().ok_or(Error::RangeText(text))
    }
}

impl fmt::Display for PrefixRange {
    /// As in RPSL (RFC 2622 2): `192.0.2.0/24`, or `2001:db8::/32^32-48`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { prefix, min_length, max_length } = self;
        if [*min_length, *max_length] == [prefix.prefix_len(); 2] {
            write!(f, "{prefix}")
        } else {
            write!(f, "{prefix}^{min_length}-{max_length}")
        }
    }
}

pub(crate) fn validate(authorisations: &[Authorisation]) -> Result<(), Error> {
    let mut previous = 0;
    for &Authorisation { asn, ref prefixes, .. } in authorisations {
        if asn <= std::mem::replace(&mut previous, asn) {
            return Err(Error::AuthorisationOrder(asn));
        }
        if let Some(&range) = prefixes.iter().find(|range| !range.is_valid()) {
            return Err(Error::Range { asn, range });
        }
    }
    Ok(())
}
