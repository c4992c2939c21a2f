//! A flow's conditions: their encoding (RFC 8955 4.2, RFC 8956 3) and their order (RFC 8955 5.1, RFC 8956 4).

use std::cmp::{Ordering, Reverse};
use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use ixward_bgp::Family;

use crate::terms::Terms;

/// The types of component, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Destination,
    Source,
    Protocol,
    Port,
    DestinationPort,
    SourcePort,
    IcmpType,
    IcmpCode,
    TcpFlags,
    Length,
    Dscp,
    Fragment,
    FlowLabel,
}

pub const KINDS: [(Kind, &str); 13] = [
    (Kind::Destination, "destination"),
    (Kind::Source, "source"),
    (Kind::Protocol, "protocol"),
    (Kind::Port, "port"),
    (Kind::DestinationPort, "destination-port"),
    (Kind::SourcePort, "source-port"),
    (Kind::IcmpType, "icmp-type"),
    (Kind::IcmpCode, "icmp-code"),
    (Kind::TcpFlags, "tcp-flags"),
    (Kind::Length, "length"),
    (Kind::Dscp, "dscp"),
    (Kind::Fragment, "fragment"),
    (Kind::FlowLabel, "flow-label"),
];

/// The bits of an address from `offset` to the end of `prefix`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub prefix: IpNet,
    pub offset: u8,
}

impl Ord for Pattern {
    /// Of two that overlap the longer comes first, and otherwise the lower.
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |Self { prefix, offset }: Self| (offset, prefix.broadcast(), Reverse(prefix.prefix_len()));
        key(*self).cmp(&key(*other))
    }
}

impl PartialOrd for Pattern {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Pattern(Pattern),
    Terms(Terms),
}

/// The conditions of a FlowSpec route. Of two, the lesser has precedence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flow {
    pub(crate) family: Family,
    /// In ascending order of kind.
    pub(crate) components: Vec<(Kind, Value)>,
}

/// Why bytes are not a flow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// No component.
    #[error("it has no component")]
    Empty,
    /// A type that the family does not have.
    #[error("component type {0} is unknown")]
    Unknown(u8),
    /// A fault in one component.
    #[error("its {0} {1}")]
    Component(Kind, &'static str),
}

/// How an IPv6 pattern with an offset is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skipped {
    /// RFC 8956 3.1.
    LeftOut,
    /// As ExaBGP does, after the drafts of that RFC.
    Included,
}

const CUT_SHORT: &str = "is cut short";

impl Flow {
    /// Reads an NLRI, without its length.
    pub fn decode(family: Family, bytes: &[u8]) -> Result<Self, Malformed> {
        // To guess is safe, because an offset is refused in either form. The guess only gives the flow its name.
        Self::read(family, bytes, Skipped::LeftOut)
            .or_else(|malformed| Self::read(family, bytes, Skipped::Included).or(Err(malformed)))
    }

    fn read(family: Family, mut bytes: &[u8], skipped: Skipped) -> Result<Self, Malformed> {
        let mut components: Vec<(Kind, Value)> = Vec::new();
        while let Some(&code) = bytes.split_off_first() {
            let kind = KINDS.get(usize::from(code.wrapping_sub(1))).map(|(kind, _)| *kind);
            let kind = kind.filter(|&kind| kind != Kind::FlowLabel || family == Family::Ipv6);
            let kind = kind.ok_or(Malformed::Unknown(code))?;
            let value = match kind {
                _ if components.last().is_some_and(|(last, _)| *last >= kind) => Err("is repeated or out of order"),
                Kind::Destination | Kind::Source => read_pattern(family, &mut bytes, skipped).map(Value::Pattern),
                _ => read_terms(kind, &mut bytes).map(Value::Terms),
            };
            components.push((kind, value.map_err(|cause| Malformed::Component(kind, cause))?));
        }
        if components.is_empty() { Err(Malformed::Empty) } else { Ok(Self { family, components }) }
    }
}

fn read_terms(kind: Kind, bytes: &mut &[u8]) -> Result<Terms, &'static str> {
    let terms = Terms::read(bytes).ok_or(CUT_SHORT)?;
    let widest = match kind {
        Kind::Dscp | Kind::Fragment => 1,
        Kind::TcpFlags => 2,
        _ => 8,
    };
    if terms.0.iter().all(|term| term.width() <= widest) { Ok(terms) } else { Err("has too wide a value") }
}

fn read_pattern(family: Family, bytes: &mut &[u8], skipped: Skipped) -> Result<Pattern, &'static str> {
    let length = *bytes.split_off_first().ok_or(CUT_SHORT)?;
    let (offset, longest) = match family {
        Family::Ipv4 => (0, 32),
        Family::Ipv6 => (*bytes.split_off_first().ok_or(CUT_SHORT)?, 128),
    };
    if length > longest {
        return Err("is longer than an address");
    }
    if offset != 0 && offset >= length {
        return Err("has an offset that is not less than its length");
    }
    let start = if skipped == Skipped::LeftOut { offset } else { 0 };
    let field = bytes.split_off(..usize::from((length - start).div_ceil(8))).ok_or(CUT_SHORT)?;
    let mut octets = [0; 16];
    octets[..field.len()].copy_from_slice(field);
    let bits = (u128::from_be_bytes(octets) >> start) & (u128::MAX >> offset);
    let address = match family {
        Family::Ipv4 => Ipv4Addr::from_bits((bits >> 96) as u32).into(),
        Family::Ipv6 => Ipv6Addr::from_bits(bits).into(),
    };
    Ok(Pattern { prefix: IpNet::new_assert(address, length).trunc(), offset })
}

impl Ord for Flow {
    /// A flow that goes on where the other has ended comes first.
    fn cmp(&self, other: &Self) -> Ordering {
        let (own, others) = (&self.components, &other.components);
        let common = own.len().min(others.len());
        (self.family, &own[..common], others.len()).cmp(&(other.family, &others[..common], own.len()))
    }
}

impl PartialOrd for Flow {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
