//! A route's path attributes, in one canonical form.

pub(crate) mod as_path;
mod community;
mod edit;
pub(crate) mod next_hop;
pub(crate) mod raw;
pub(crate) mod rules;

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

pub use as_path::{AsPath, AsnWidth};
pub use community::{Community, LargeCommunity};
use raw::{Raw, WELL_KNOWN};
use rules::{AS_PATH, COMMUNITIES, EXTENDED_COMMUNITIES, Handling, LARGE_COMMUNITIES, MED, ONLY_TO_CUSTOMER, ORIGIN};

use crate::Defect;

/// The ORIGIN attribute. The lesser is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// Interior to the originating AS.
    Igp,
    /// Learned by EGP.
    Egp,
    /// Learned some other way.
    Incomplete,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Igp => "igp",
            Self::Egp => "egp",
            Self::Incomplete => "incomplete",
        })
    }
}

/// All that a route carries beside its prefix, in one shared allocation.
///
/// The bytes are the next hop's length, the next hop, and the other attributes as BGP sends them: in ascending order,
/// with 4-byte ASNs and the shortest length fields. The Partial bit stays as it came, neither set (RFC 7947 2.2) nor
/// cleared (RFC 4271 5).
///
/// The methods that build attributes trust their arguments, and panic if one attribute reaches 64 KiB.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Attributes(Arc<[u8]>);

impl Attributes {
    /// The most bytes that are accepted. With three prepends, two communities and OTC more, they still fit in an
    /// UPDATE of 4,096 bytes beside any prefix.
    pub const MAX_SIZE: usize = 4000;

    /// The mandatory attributes alone.
    pub fn new(origin: Origin, path: &[u32], next_hop: IpAddr) -> Self {
        let origin = Raw { flags: WELL_KNOWN, code: ORIGIN, value: &[origin as u8] };
        let path = Raw { flags: WELL_KNOWN, code: AS_PATH, value: &AsPath(&[]).prepended(path) };
        Self::assemble(&next_hop::octets(next_hop), [origin, path])
    }

    /// Reads what [`as_bytes`](Self::as_bytes) gave, from anyone. Only the canonical form of attributes that an UPDATE
    /// could have brought is accepted.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Defect> {
        Self::check_size(bytes.len())?;
        let (hop, list) = split_next_hop(bytes).ok_or_else(|| Defect::new("next hop", "it is cut short"))?;
        if next_hop::canonical(hop).map_err(|cause| Defect::new("next hop", cause))? != hop {
            return Err(Defect::new("next hop", "its second address is not link-local"));
        }
        let (mut previous, mut mandatory) = (None, 0);
        for raw in raw::split(list) {
            let raw = raw?;
            if previous.replace(raw.code) >= Some(raw.code) || raw.flags != raw.canonical_flags() {
                return Err(Defect::in_attribute(raw.code, "its place or its flags are not canonical"));
            }
            if rules::known(raw.code).is_some_and(|rule| !matches!(rule.handling, Handling::Pass(_))) {
                return Err(Defect::in_attribute(raw.code, "it may not be passed on"));
            }
            rules::check(raw)?;
            mandatory += usize::from(matches!(raw.code, ORIGIN | AS_PATH));
        }
        if mandatory < 2 {
            return Err(Defect::new("path attributes", "ORIGIN or AS_PATH is missing"));
        }
        Ok(Self(bytes.into()))
    }

    /// The canonical form. Equal attributes have equal bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The ORIGIN.
    pub fn origin(&self) -> Origin {
        match self.value(ORIGIN) {
            [0] => Origin::Igp,
            [1] => Origin::Egp,
            _ => Origin::Incomplete,
        }
    }

    /// The AS path.
    pub fn as_path(&self) -> AsPath<'_> {
        AsPath(self.value(AS_PATH))
    }

    /// The next hop; for IPv6, the global one.
    pub fn next_hop(&self) -> IpAddr {
        next_hop::address(self.next_hop_field()).expect("every constructor stores an address")
    }

    /// The link-local address that came with an IPv6 next hop.
    pub fn link_local_next_hop(&self) -> Option<Ipv6Addr> {
        next_hop::link_local(self.next_hop_field())
    }

    /// The MULTI_EXIT_DISC.
    pub fn med(&self) -> Option<u32> {
        self.value(MED).try_into().ok().map(u32::from_be_bytes)
    }

    /// The AS that marked the route as only to customers (RFC 9234 5).
    pub fn otc(&self) -> Option<u32> {
        self.value(ONLY_TO_CUSTOMER).try_into().ok().map(u32::from_be_bytes)
    }

    /// The communities, in the order in which they came.
    pub fn communities(&self) -> impl Iterator<Item = Community> {
        self.value(COMMUNITIES).as_chunks().0.iter().map(Community::read)
    }

    /// The large communities, in the order in which they came.
    pub fn large_communities(&self) -> impl Iterator<Item = LargeCommunity> {
        self.value(LARGE_COMMUNITIES).as_chunks().0.iter().map(LargeCommunity::read)
    }

    /// The extended communities, in the order in which they came.
    pub fn extended_communities(&self) -> &[[u8; 8]] {
        self.value(EXTENDED_COMMUNITIES).as_chunks().0
    }

    /// The type code and value of each attribute that has no method of its own, in ascending order.
    pub fn others(&self) -> impl Iterator<Item = (u8, &[u8])> {
        let has_method = [ORIGIN, AS_PATH, MED, COMMUNITIES, EXTENDED_COMMUNITIES, LARGE_COMMUNITIES, ONLY_TO_CUSTOMER];
        self.list().filter(move |raw| !has_method.contains(&raw.code)).map(|raw| (raw.code, raw.value))
    }

    pub(crate) fn check_size(size: usize) -> Result<(), Defect> {
        if size <= Self::MAX_SIZE {
            return Ok(());
        }
        Err(Defect::new("path attributes", format!("they take {size} bytes, and the limit is {}", Self::MAX_SIZE)))
    }

    /// Joins a next hop and attributes that are valid and in ascending order.
    pub(crate) fn assemble<'a>(next_hop: &[u8], list: impl IntoIterator<Item = Raw<'a>>) -> Self {
        let mut bytes = Vec::with_capacity(256);
        bytes.push(next_hop.len() as u8);
        bytes.extend(next_hop);
        list.into_iter().for_each(|raw| raw.write(&mut bytes));
        Self(bytes.into())
    }

    pub(crate) fn next_hop_field(&self) -> &[u8] {
        split_next_hop(&self.0).unwrap_or_default().0
    }

    pub(crate) fn list(&self) -> impl Iterator<Item = Raw<'_>> {
        raw::split(split_next_hop(&self.0).unwrap_or_default().1).flatten()
    }

    fn find(&self, code: u8) -> Option<Raw<'_>> {
        self.list().find(|raw| raw.code >= code).filter(|raw| raw.code == code)
    }

    /// An attribute's value, which is empty if it is absent.
    fn value(&self, code: u8) -> &[u8] {
        self.find(code).map_or(&[], |raw| raw.value)
    }
}

/// Splits bytes that begin with a next hop and its length.
pub(crate) fn split_next_hop(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&length, rest) = bytes.split_first()?;
    rest.split_at_checked(length.into())
}

impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {} via {}", self.as_path(), self.origin(), self.next_hop())?;
        self.link_local_next_hop().iter().try_for_each(|address| write!(f, " and {address}"))?;
        self.med().iter().try_for_each(|med| write!(f, " med {med}"))?;
        self.communities().try_for_each(|community| write!(f, " {community}"))?;
        self.large_communities().try_for_each(|community| write!(f, " {community}"))?;
        self.extended_communities().iter().try_for_each(|bytes| write!(f, " {:#018x}", u64::from_be_bytes(*bytes)))?;
        self.otc().iter().try_for_each(|asn| write!(f, " otc {asn}"))?;
        self.others().try_for_each(|(code, value)| write!(f, " {code}={value:02x?}"))
    }
}
