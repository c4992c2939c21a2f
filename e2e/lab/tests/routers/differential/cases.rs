//! The kinds of route that the churn announces: sound ones, and one with a single flaw for each filter.

use std::net::Ipv6Addr;

use anyhow::Result;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Community, Origin};
use ixward_directory::{Authorisation, PrefixRange};
use ixward_e2e::{Parts, ROUTE_SERVER_ASN, Station};
use ixward_vetting::Roa;

use super::namex::Port;

pub const TRANSIT_FREE_MEMBER: u32 = 3356;
/// An origin that every member has registered, and that the ROAs name.
pub const CUSTOMER: u32 = 200_001;
/// An origin that nobody has registered.
pub const STRANGER: u32 = 200_099;
/// The type that RFC 2042 reserves for development.
pub const UNKNOWN_ATTRIBUTE: u8 = 255;
pub const OPTIONAL_TRANSITIVE: u8 = 0xc0;

/// An IPv4 and an IPv6 prefix, with the length of the routes inside each.
#[derive(Clone, Copy)]
pub struct Space([(&'static str, u8); 2]);

/// Few enough prefixes that members compete for them.
pub const SHARED: Space = Space([("44.0.0.0/19", 24), ("2a0e::/43", 48)]);
pub const MARKERS: Space = Space([("44.1.0.0/16", 24), ("2a0e:1::/32", 48)]);
/// Each AS with two ports has its own prefix here.
const BY_AS: Space = Space([("44.2.0.0/16", 24), ("2a0e:2::/32", 48)]);
/// Its ROAs allow [`CUSTOMER`] the routes.
const SIGNED: Space = Space([("44.3.0.0/16", 24), ("2a0e:3::/32", 48)]);
/// Its ROAs allow no longer prefix.
const SIGNED_TIGHTLY: Space = Space([("44.4.0.0/16", 24), ("2a0e:4::/32", 48)]);
const TOO_LONG: Space = Space([("44.5.0.0/16", 25), ("2a0e:5::/32", 49)]);
const TOO_SHORT: Space = Space([("28.0.0.0/7", 7), ("2c00::/11", 11)]);
const SHORTEST: Space = Space([("26.0.0.0/8", 8), ("2d00::/12", 12)]);
const BOGON: Space = Space([("100.64.0.0/10", 24), ("2002::/16", 48)]);
const REGISTERED: [Space; 9] = [SHARED, MARKERS, BY_AS, SIGNED, SIGNED_TIGHTLY, TOO_LONG, TOO_SHORT, SHORTEST, BOGON];
const UNREGISTERED: Space = Space([("44.9.0.0/16", 24), ("2a0e:9::/32", 48)]);

impl Space {
    fn ranges(self) -> [PrefixRange; 2] {
        self.0.map(|(prefix, max_length)| {
            let prefix: IpNet = prefix.parse().expect("a constant");
            PrefixRange { prefix, min_length: prefix.prefix_len(), max_length }
        })
    }

    /// One of its prefixes, counting round and round.
    pub fn nth(self, ipv6: bool, number: usize) -> IpNet {
        let PrefixRange { prefix, max_length, .. } = self.ranges()[usize::from(ipv6)];
        prefix.subnets(max_length).expect("a longer length").cycle().nth(number).expect("an endless cycle")
    }
}

pub fn authorisation(asn: u32) -> Authorisation {
    let prefixes = REGISTERED.into_iter().flat_map(Space::ranges).collect();
    Authorisation { asn, prefixes, origins: vec![asn, CUSTOMER], ..Authorisation::default() }
}

pub fn roas() -> impl Iterator<Item = Roa> {
    let wide = SIGNED.ranges().map(|range| (range.prefix, range.max_length));
    let tight = SIGNED_TIGHTLY.ranges().map(|range| (range.prefix, range.min_length));
    wide.into_iter().chain(tight).map(|(prefix, max_length)| Roa { prefix, max_length, asn: CUSTOMER })
}

/// A sound route, for a case to change.
pub struct Draft {
    pub port: Port,
    /// Another port of its AS, if it has one.
    pub sibling: Option<Port>,
    /// A port of another AS.
    pub neighbour: Port,
    /// A random number below 256.
    pub luck: u8,
    pub prefix: IpNet,
    pub attributes: Attributes,
}

impl Draft {
    fn within(mut self, space: Space) -> Self {
        self.prefix = space.nth(self.prefix.addr().is_ipv6(), self.luck.into());
        self
    }

    fn with(mut self, change: impl FnOnce(&Attributes) -> Attributes) -> Self {
        self.attributes = change(&self.attributes);
        self
    }

    /// The path: the member, then these, then its customer.
    fn through(self, asns: &[u32]) -> Self {
        let path = [&[self.port.asn], asns, &[CUSTOMER]].concat();
        self.path(&path)
    }

    fn path(self, path: &[u32]) -> Self {
        self.with(|old| Attributes::new(Origin::Igp, path, old.next_hop()))
    }

    fn via(self, station: Station) -> Self {
        let next_hop = station.address_for(self.prefix);
        self.with(|old| old.with_next_hop(next_hop))
    }

    fn blackhole(mut self, space: Space) -> Self {
        self = self.within(space).with(|old| old.with_community(Community::BLACKHOLE));
        self.prefix = self.prefix.addr().into();
        self
    }

    fn edit(mut self, change: impl FnOnce(Parts) -> Parts) -> Result<Self> {
        self.attributes = change(Parts::of(&self.attributes)).join()?;
        Ok(self)
    }

    fn any<T: Copy>(&self, choices: &[T]) -> T {
        choices[usize::from(self.luck) % choices.len()]
    }
}

pub struct Case {
    pub name: &'static str,
    /// What BIRD logs as it refuses the route, or `None` for a sound one.
    pub refusal: Option<&'static str>,
    pub make: fn(Draft) -> Result<Draft>,
}

const fn sound(name: &'static str, make: fn(Draft) -> Result<Draft>) -> Case {
    Case { name, refusal: None, make }
}

const fn flawed(name: &'static str, refusal: &'static str, make: fn(Draft) -> Result<Draft>) -> Case {
    Case { name, refusal: Some(refusal), make }
}

pub const CASES: &[Case] = &[
    sound("plain", Ok),
    sound("RPKI valid", |draft| Ok(draft.within(SIGNED).through(&[]))),
    sound("shortest prefix", |draft| Ok(draft.within(SHORTEST))),
    sound("longest path", |draft| Ok(draft.through(&[CUSTOMER; 30]))),
    sound("graceful shutdown", |draft| Ok(draft.with(|old| old.with_community(Community::GRACEFUL_SHUTDOWN)))),
    sound("NO_EXPORT", |draft| Ok(draft.with(|old| old.with_community(Community::NO_EXPORT)))),
    sound("blackhole", |draft| Ok(draft.blackhole(SHARED))),
    sound("blackhole that no ROA allows", |draft| Ok(draft.blackhole(SIGNED_TIGHTLY))),
    sound("MED", |mut draft| {
        // Without a third AS, whose route would make BIRD's choice depend on the order of arrival.
        let (number, med) = draft.sibling.map_or((0, 0), |_| (draft.port.asn % 251 + 1, draft.luck.into()));
        draft.prefix = BY_AS.nth(draft.prefix.addr().is_ipv6(), number as usize);
        Ok(draft.through(&[]).with(|old| old.with_med(med)))
    }),
    sound("next hop in the same AS", |draft| {
        let station = draft.sibling.unwrap_or(draft.port).station;
        Ok(draft.within(SIGNED).through(&[]).via(station))
    }),
    sound("link-local next hop", |draft| {
        let address = Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, draft.port.station.0.into());
        let added = draft.prefix.addr().is_ipv6().then_some(address.octets());
        draft.edit(|mut parts| {
            parts.next_hop.extend(added.into_iter().flatten());
            parts
        })
    }),
    sound("other attributes", |draft| {
        draft.edit(|parts| {
            let aggregator = [&CUSTOMER.to_be_bytes()[..], &[44, 0, 0, 1]].concat();
            // A route target, and a link bandwidth, which is not transitive.
            let extended = [[0, 2, 0, 137, 0, 0, 0, 1], [0x40, 4, 0, 137, 0x4c, 0xee, 0x6b, 0x28]].concat();
            let parts = parts.set(0x40, 6, &[]).set(OPTIONAL_TRANSITIVE, 7, &aggregator);
            parts.set(OPTIONAL_TRANSITIVE, 16, &extended).set(OPTIONAL_TRANSITIVE, UNKNOWN_ATTRIBUTE, &[1, 2, 3])
        })
    }),
    flawed("long prefix", "prefix len", |draft| Ok(draft.within(TOO_LONG))),
    flawed("short prefix", "prefix len", |draft| Ok(draft.within(TOO_SHORT))),
    flawed("bogon prefix", "prefix is bogon", |draft| Ok(draft.within(BOGON))),
    flawed("IRR prefix", "not in client's r_set", |draft| Ok(draft.within(UNREGISTERED))),
    flawed("IRR blackhole", "not in client's r_set", |draft| Ok(draft.blackhole(UNREGISTERED))),
    flawed("IRR origin", "not in allowed as-sets", |draft| {
        let path = [draft.port.asn, STRANGER];
        Ok(draft.path(&path))
    }),
    flawed("RPKI origin", "route is INVALID", |draft| {
        let path = [draft.port.asn];
        Ok(draft.within(SIGNED).path(&path))
    }),
    flawed("RPKI length", "route is INVALID", |draft| Ok(draft.within(SIGNED_TIGHTLY).through(&[]))),
    flawed("long path", "longer than 32", |draft| Ok(draft.through(&[CUSTOMER; 31]))),
    flawed("first AS", "invalid left-most ASN", |draft| {
        let path = [draft.neighbour.asn, draft.port.asn];
        Ok(draft.path(&path))
    }),
    flawed("next hop", "not allowed", |draft| {
        let station = draft.neighbour.station;
        Ok(draft.via(station))
    }),
    flawed("bogon ASN", "contains invalid ASN", |draft| {
        let asn = draft.any(&[23456, 64500, 64512, 65535, 65551, 131_071, 4_200_000_000, u32::MAX]);
        Ok(draft.through(&[asn]))
    }),
    flawed("transit-free", "contains transit-free ASN", |draft| {
        let asn = draft.any(&[174, 701, 1299, 2914, 3257, 3320, 5511, 6453, 6461, 6762, 6830, 7018, 12956]);
        Ok(draft.through(&[asn]))
    }),
    flawed("AS_SET", "AS_SET", |draft| {
        let segment = |kind, asn: u32| [&[kind, 1], &asn.to_be_bytes()[..]].concat();
        let path = [segment(2, draft.port.asn), segment(1, STRANGER), segment(2, CUSTOMER)].concat();
        draft.edit(|parts| parts.set(0x40, 2, &path))
    }),
    flawed("OTC", "Route leak", |draft| {
        let asn = draft.any(&[draft.port.asn, draft.neighbour.asn, ROUTE_SERVER_ASN]);
        Ok(draft.with(|old| old.with_otc(asn)))
    }),
];
