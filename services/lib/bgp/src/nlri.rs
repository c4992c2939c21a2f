//! Address families and prefixes.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use bgpkit_parser::models::Afi;
use bgpkit_parser::utils::ReadUtils;
use bytes::Bytes;
use ipnet::IpNet;

const UNICAST: u8 = 1;
const FLOWSPEC: u8 = 133;

/// An address family: a unicast one, unless it is said to be of flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// IPv4 unicast.
    Ipv4,
    /// IPv6 unicast.
    Ipv6,
}

impl Family {
    /// The family of a prefix.
    pub fn of(prefix: &IpNet) -> Self {
        Self::of_address(prefix.addr())
    }

    /// The family of an address.
    pub fn of_address(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::Ipv4 } else { Self::Ipv6 }
    }

    pub(crate) fn from_codes(afi: u16, safi: u8) -> Option<Self> {
        Families::BOTH.iter().find(|family| family.afi() as u16 == afi && safi == UNICAST)
    }

    /// AFI and SAFI, as a multiprotocol attribute begins.
    pub(crate) fn codes(self) -> [u8; 3] {
        [0, self.afi() as u8, UNICAST]
    }

    /// The same for its flows.
    pub(crate) fn flowspec_codes(self) -> [u8; 3] {
        [0, self.afi() as u8, FLOWSPEC]
    }

    pub(crate) fn afi(self) -> Afi {
        match self {
            Self::Ipv4 => Afi::Ipv4,
            Self::Ipv6 => Afi::Ipv6,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ipv4 => "ipv4",
            Self::Ipv6 => "ipv6",
        })
    }
}

/// A set of families.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Families(u8);

impl Families {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// IPv4 and IPv6.
    pub const BOTH: Self = Self(0b11);

    /// Whether the family is in the set.
    pub fn contains(self, family: Family) -> bool {
        self.0 & Self::from(family).0 != 0
    }

    /// The families that are in both sets.
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The families that are in this set and not in the other.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The families, IPv4 first.
    pub fn iter(self) -> impl Iterator<Item = Family> {
        [Family::Ipv4, Family::Ipv6].into_iter().filter(move |&family| self.contains(family))
    }
}

impl From<Family> for Families {
    fn from(family: Family) -> Self {
        Self(1 << family as u8)
    }
}

impl FromIterator<Family> for Families {
    fn from_iter<I: IntoIterator<Item = Family>>(families: I) -> Self {
        Self(families.into_iter().fold(0, |set, family| set | Self::from(family).0))
    }
}

impl fmt::Display for Families {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => f.write_str("none"),
            Self::BOTH => f.write_str("ipv4,ipv6"),
            _ => self.iter().try_for_each(|family| family.fmt(f)),
        }
    }
}

/// What names a route within one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Nlri {
    /// The destination, with its host bits clear.
    pub prefix: IpNet,
    /// The path identifier of RFC 7911, or 0 without ADD-PATH.
    pub path_id: u32,
}

impl Nlri {
    /// A path identifier, a length and a whole IPv6 address.
    pub(crate) const MAX_SIZE: usize = 4 + 1 + 16;

    /// Every path to `prefix`, as a range of keys.
    pub fn paths(prefix: IpNet) -> RangeInclusive<Self> {
        Self { prefix, path_id: 0 }..=Self { prefix, path_id: u32::MAX }
    }

    /// Reads a field of prefixes. Trailing bits are irrelevant (RFC 4271 4.3), and are cleared.
    pub(crate) fn read_all(field: &[u8], family: Family, add_path: bool) -> Result<Vec<Self>, String> {
        let mut rest = Bytes::copy_from_slice(field);
        let mut all = Vec::new();
        while !rest.is_empty() {
            let offset = field.len() - rest.len();
            let read = rest
                .read_nlri_prefix(&family.afi(), add_path)
                .map_err(|_| format!("the prefix at byte {offset} is cut short, or too long for {family}"))?;
            all.push(Self { prefix: read.prefix.trunc(), path_id: read.path_id.unwrap_or(0) });
        }
        Ok(all)
    }

    pub(crate) fn size(&self, add_path: bool) -> usize {
        4 * usize::from(add_path) + 1 + self.address_bytes()
    }

    pub(crate) fn write(&self, add_path: bool, out: &mut Vec<u8>) {
        if add_path {
            out.extend(self.path_id.to_be_bytes());
        }
        out.push(self.prefix.prefix_len());
        match self.prefix {
            IpNet::V4(prefix) => out.extend(&prefix.addr().octets()[..self.address_bytes()]),
            IpNet::V6(prefix) => out.extend(&prefix.addr().octets()[..self.address_bytes()]),
        }
    }

    fn address_bytes(&self) -> usize {
        self.prefix.prefix_len().div_ceil(8).into()
    }
}

impl From<IpNet> for Nlri {
    fn from(prefix: IpNet) -> Self {
        Self { prefix: prefix.trunc(), path_id: 0 }
    }
}

impl fmt::Display for Nlri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path_id {
            0 => self.prefix.fmt(f),
            id => write!(f, "{} (path {id})", self.prefix),
        }
    }
}
