//! What each path attribute must look like, and what a route server does with it.
//!
//! An attribute that some routers interpret is never passed on as unknown: a router that finds it malformed may reset
//! its session, and so one member could cut off another.

use super::as_path::{self, AsnWidth};
use super::raw::{self, NON_TRANSITIVE, OPTIONAL_TRANSITIVE, Raw, WELL_KNOWN};
use crate::Consequence::{self, Discard, Withdraw};
use crate::Defect;

pub const ORIGIN: u8 = 1;
pub const AS_PATH: u8 = 2;
pub const NEXT_HOP: u8 = 3;
pub const MED: u8 = 4;
pub const AGGREGATOR: u8 = 7;
pub const COMMUNITIES: u8 = 8;
pub const MP_REACH: u8 = 14;
pub const MP_UNREACH: u8 = 15;
pub const EXTENDED_COMMUNITIES: u8 = 16;
pub const AS4_PATH: u8 = 17;
pub const AS4_AGGREGATOR: u8 = 18;
pub const IPV6_EXTENDED_COMMUNITIES: u8 = 25;
pub const LARGE_COMMUNITIES: u8 = 32;
pub const ONLY_TO_CUSTOMER: u8 = 35;
const ATTR_SET: u8 = 128;

pub struct Rule {
    pub name: &'static str,
    pub category: u8,
    pub handling: Handling,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    /// Passed on if it is well formed, and otherwise met with this consequence.
    Pass(Consequence),
    /// Part of one session's encoding: read, and written afresh for each router.
    Encoding,
    /// It never leaves an AS, and is dropped without a word.
    Internal,
    /// It has no use between an exchange's members, and routers have failed on its contents. It is discarded.
    Foreign,
}

#[derive(Clone, Copy)]
enum Shape {
    Length(usize),
    ListOf(usize),
    Origin,
    AsPath,
    Aggregator,
    AttrSet,
    /// Its value is not examined here, so it is never safe to pass on.
    Opaque,
}

/// The rule for a type code, following RFC 7606 section 7 unless another source is named.
pub fn known(code: u8) -> Option<Rule> {
    use Handling::{Encoding, Foreign, Internal, Pass};
    use Shape::{Length, ListOf, Opaque};
    let (name, category, shape, handling) = match code {
        0 => ("reserved attribute 0", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        ORIGIN => ("ORIGIN", WELL_KNOWN, Shape::Origin, Pass(Withdraw)),
        AS_PATH => ("AS_PATH", WELL_KNOWN, Shape::AsPath, Pass(Withdraw)),
        NEXT_HOP => ("NEXT_HOP", WELL_KNOWN, Length(4), Encoding),
        MED => ("MULTI_EXIT_DISC", NON_TRANSITIVE, Length(4), Pass(Withdraw)), // RFC 7947 2.2.3
        5 => ("LOCAL_PREF", WELL_KNOWN, Length(4), Internal),
        6 => ("ATOMIC_AGGREGATE", WELL_KNOWN, Length(0), Pass(Discard)),
        AGGREGATOR => ("AGGREGATOR", OPTIONAL_TRANSITIVE, Shape::Aggregator, Pass(Discard)),
        COMMUNITIES => ("COMMUNITIES", OPTIONAL_TRANSITIVE, ListOf(4), Pass(Withdraw)),
        9 => ("ORIGINATOR_ID", NON_TRANSITIVE, Length(4), Internal),
        10 => ("CLUSTER_LIST", NON_TRANSITIVE, ListOf(4), Internal),
        MP_REACH => ("MP_REACH_NLRI", NON_TRANSITIVE, Opaque, Encoding),
        MP_UNREACH => ("MP_UNREACH_NLRI", NON_TRANSITIVE, Opaque, Encoding),
        EXTENDED_COMMUNITIES => ("EXTENDED_COMMUNITIES", OPTIONAL_TRANSITIVE, ListOf(8), Pass(Withdraw)),
        AS4_PATH => ("AS4_PATH", OPTIONAL_TRANSITIVE, Opaque, Encoding),
        AS4_AGGREGATOR => ("AS4_AGGREGATOR", OPTIONAL_TRANSITIVE, Shape::Aggregator, Encoding),
        22 => ("PMSI_TUNNEL", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        23 => ("TUNNEL_ENCAPSULATION", OPTIONAL_TRANSITIVE, Opaque, Foreign), // RFC 9012 11
        24 => ("TRAFFIC_ENGINEERING", NON_TRANSITIVE, Opaque, Internal),
        IPV6_EXTENDED_COMMUNITIES => ("IPV6_EXTENDED_COMMUNITIES", OPTIONAL_TRANSITIVE, ListOf(20), Pass(Withdraw)),
        26 => ("AIGP", NON_TRANSITIVE, Opaque, Internal),
        27 => ("PE_DISTINGUISHER_LABELS", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        28 => ("ENTROPY_LABEL_CAPABILITY", OPTIONAL_TRANSITIVE, Opaque, Foreign), // RFC 7447
        29 => ("BGP_LS", NON_TRANSITIVE, Opaque, Internal),
        LARGE_COMMUNITIES => ("LARGE_COMMUNITIES", OPTIONAL_TRANSITIVE, ListOf(12), Pass(Withdraw)), // RFC 8092 6
        33 => ("BGPSEC_PATH", NON_TRANSITIVE, Opaque, Internal),
        ONLY_TO_CUSTOMER => ("ONLY_TO_CUSTOMER", OPTIONAL_TRANSITIVE, Length(4), Pass(Withdraw)), // RFC 9234 5
        36 => ("DOMAIN_PATH", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        37 => ("SERVICE_FUNCTION_PATH", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        38 => ("BFD_DISCRIMINATOR", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        40 => ("PREFIX_SID", OPTIONAL_TRANSITIVE, Opaque, Foreign), // RFC 8669 4
        41 => ("BIER", OPTIONAL_TRANSITIVE, Opaque, Foreign),
        ATTR_SET => ("ATTR_SET", OPTIONAL_TRANSITIVE, Shape::AttrSet, Pass(Withdraw)),
        _ => return None,
    };
    Some(Rule { name, category, handling, shape })
}

impl Rule {
    pub fn check_flags(&self, raw: Raw) -> Result<(), Defect> {
        if raw.category() == self.category {
            return Ok(());
        }
        Err(Defect::new(self.name, format!("its flags are {:#04x}, not {:#04x}", raw.category(), self.category)))
    }

    pub fn check_value(&self, value: &[u8], width: AsnWidth) -> Result<(), Defect> {
        self.shape.check(value, width).map_err(|cause| Defect::new(self.name, cause))
    }
}

/// Checks the flags and the value of an attribute with 4-byte ASNs.
pub fn check(raw: Raw) -> Result<(), Defect> {
    match known(raw.code) {
        Some(rule) => rule.check_flags(raw).and_then(|()| rule.check_value(raw.value, AsnWidth::Four)),
        None if raw.category() == OPTIONAL_TRANSITIVE => Ok(()),
        None => Err(Defect::in_attribute(raw.code, "it is neither known nor optional transitive")),
    }
}

impl Shape {
    fn check(self, value: &[u8], width: AsnWidth) -> Result<(), String> {
        let length = value.len();
        match self {
            Self::Length(due) if length != due => Err(format!("its length is {length}, not {due}")),
            Self::ListOf(unit) if length == 0 || !length.is_multiple_of(unit) => {
                Err(format!("its length is {length}, not a positive multiple of {unit}"))
            }
            Self::Length(_) | Self::ListOf(_) => Ok(()),
            Self::Origin => match value {
                [0..=2] => Ok(()),
                [other] => Err(format!("the value {other} is undefined")),
                _ => Self::Length(1).check(value, width),
            },
            Self::AsPath => as_path::check(value, width),
            Self::Aggregator => {
                Self::Length(width.bytes() + 4).check(value, width)?;
                as_path::check_asns(&value[..width.bytes()], width)
            }
            Self::AttrSet => check_attr_set(value),
            Self::Opaque => Err("it may not be passed on".into()),
        }
    }
}

/// RFC 6368 5: an origin AS, then attributes that must themselves be well formed.
fn check_attr_set(value: &[u8]) -> Result<(), String> {
    let inner = value.get(4..).ok_or_else(|| format!("its length is {}, less than 4", value.len()))?;
    raw::split(inner)
        .try_for_each(|raw| match raw? {
            Raw { code: ATTR_SET, .. } => Err(Defect::in_attribute(ATTR_SET, "it may not be nested")),
            raw => check(raw),
        })
        .map_err(|defect| format!("within it, {defect}"))
}
