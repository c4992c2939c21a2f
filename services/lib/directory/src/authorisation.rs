//! What each AS may announce.

use std::fmt;

use ipnet::IpNet;

use crate::Error;

/// What the ports of one AS may announce, as both operators' IRR and RPKI data confirm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorisation {
    /// The member's AS number.
    pub asn: u32,
    /// The prefixes that it may announce.
    pub prefixes: Vec<PrefixRange>,
    /// The AS numbers that may originate them.
    pub origins: Vec<u32>,
}

/// The prefixes inside `prefix` that are `min_length` to `max_length` long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
