//! Which filters run, and their limits.

use std::{fmt, sync::Arc};

use ixward_bgp::Family;
use ixward_directory::Asn;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Unexpected, Visitor, value::MapAccessDeserializer},
};

use crate::{Reason, bogons::TRANSIT_FREE};

/// The import filters. All are on by default.
///
/// In YAML this is `none`, or a map such as `{off: [irr], max-path-length: 64}`.
#[derive(Clone, Debug)]
pub struct Filters {
    /// One bit for each [`Filter`].
    on: u16,
    pub(crate) settings: Arc<Settings>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Filter {
    PrefixLength,
    BogonPrefix,
    PeeringLan,
    Irr,
    Rpki,
    PrefixLimit,
    Blackhole,
    PathLength,
    AsSet,
    FirstAs,
    NextHop,
    BogonAsn,
    TransitFree,
    Aspa,
    OnlyToCustomer,
}

impl Filter {
    fn bit(self) -> u16 {
        1 << self as u16
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Settings {
    off: Vec<Filter>,
    ipv4_lengths: [u8; 2],
    ipv6_lengths: [u8; 2],
    ipv4_prefix_limit: u32,
    ipv6_prefix_limit: u32,
    pub max_path_length: usize,
    pub transit_free: Vec<Asn>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            off: Vec::new(),
            ipv4_lengths: [8, 24],
            ipv6_lengths: [12, 48],
            ipv4_prefix_limit: 170_000,
            ipv6_prefix_limit: 12_000,
            max_path_length: 32,
            transit_free: TRANSIT_FREE.map(Asn).into(),
        }
    }
}

impl Settings {
    /// The shortest and the longest prefix.
    pub fn lengths(&self, family: Family) -> [u8; 2] {
        [self.ipv4_lengths, self.ipv6_lengths][family as usize]
    }

    /// For an AS that has no limit from both operators in the directory.
    pub fn prefix_limit(&self, family: Family) -> u32 {
        [self.ipv4_prefix_limit, self.ipv6_prefix_limit][family as usize]
    }

    fn check(&self) -> Result<(), String> {
        for (family, bits) in [(Family::Ipv4, 32), (Family::Ipv6, 128)] {
            let [shortest, longest] = self.lengths(family);
            if shortest > longest || longest > bits {
                return Err(format!("{family}-lengths must be the shortest and then the longest, at most {bits}"));
            }
            if self.prefix_limit(family) == 0 {
                return Err(format!("{family}-prefix-limit is 0: for no limit, write `off: [prefix-limit]`"));
            }
        }
        if self.max_path_length == 0 {
            return Err("max-path-length is 0: for no limit, write `off: [path-length]`".into());
        }
        Ok(())
    }
}

impl Filters {
    /// Accepts every route.
    pub fn none() -> Self {
        Self { on: 0, settings: Arc::default() }
    }

    fn new(settings: Settings) -> Self {
        Self { on: settings.off.iter().fold(u16::MAX, |on, filter| on & !filter.bit()), settings: Arc::new(settings) }
    }

    pub(crate) fn is_on(&self, filter: Filter) -> bool {
        self.on & filter.bit() != 0
    }

    /// Refuses the route if the filter is on and finds fault.
    pub(crate) fn refuse(&self, filter: Filter, reason: Reason, faulty: impl FnOnce() -> bool) -> Result<(), Reason> {
        if self.is_on(filter) && faulty() { Err(reason) } else { Ok(()) }
    }
}

impl Default for Filters {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl<'de> Deserialize<'de> for Filters {
    /// An untagged enum would hide which setting is wrong.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NoneOrSettings)
    }
}

struct NoneOrSettings;

impl<'de> Visitor<'de> for NoneOrSettings {
    type Value = Filters;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`none`, or settings such as `{off: [irr]}`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Filters, E> {
        if text.eq_ignore_ascii_case("none") {
            Ok(Filters::none())
        } else {
            Err(E::invalid_value(Unexpected::Str(text), &self))
        }
    }

    /// A section whose every line is commented out.
    fn visit_unit<E: de::Error>(self) -> Result<Filters, E> {
        Ok(Filters::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Filters, A::Error> {
        let settings = Settings::deserialize(MapAccessDeserializer::new(map))?;
        settings.check().map_err(de::Error::custom)?;
        Ok(Filters::new(settings))
    }
}
