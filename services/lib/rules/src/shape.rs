//! A rule's conditions with everything that they imply spelt out.

use ipnet::IpNet;
use ixward_packet::{Family, protocol};

use crate::{Fragments, Ranges, Rule, TcpFlags};

/// The packets of one family that a rule matches: those whose every [`Header`](ixward_packet::Header) field is in the
/// set of the same name here. No set is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of a header")]
pub struct Shape {
    pub source: Prefix,
    pub destination: Prefix,
    pub source_port: Ranges,
    pub destination_port: Ranges,
    pub length: Ranges,
    pub protocol: Ranges,
    pub dscp: Ranges,
    pub fragment: Fragments,
    pub tcp_flags: TcpFlags,
}

/// The numbers that differ from `bits` only in the lowest `free` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prefix {
    /// The least of them.
    pub bits: u128,
    /// From 0 for one number to 128 for all.
    pub free: u8,
}

impl Prefix {
    /// The prefix with `free` free bits that holds `number`.
    pub fn around(number: u128, free: u8) -> Self {
        Self { bits: number & Self { bits: 0, free }.mask(), free }
    }

    /// The longest prefix that holds every number from `low` to `high`.
    pub fn spanning(low: u16, high: u16) -> Self {
        Self::around(low.into(), 16 - (low ^ high).leading_zeros() as u8)
    }

    /// The bits that are not free.
    pub fn mask(self) -> u128 {
        u128::MAX.checked_shl(self.free.into()).unwrap_or(0)
    }

    fn of(net: Option<IpNet>, family: Family) -> Result<Self, Contradiction> {
        let Some(net) = net else { return Ok(Self { bits: 0, free: if family == Family::V4 { 32 } else { 128 } }) };
        let (own, bits) = Family::split(net.network());
        let prefix = Self { bits, free: net.max_prefix_len() - net.prefix_len() };
        if own == family { Ok(prefix) } else { Err(Contradiction::Families) }
    }
}

/// Why no packet of a family can meet a rule's conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Contradiction {
    #[error("its source and destination are of different versions of IP")]
    Families,
    #[error("ports match only TCP and UDP, and its protocol is neither")]
    Ports,
    #[error("tcp-flags match only TCP, and its protocol is another")]
    Flags,
    #[error("icmp-type and icmp-code match only protocol icmp in IPv4 and icmpv6 in IPv6")]
    Icmp,
    #[error("no packet has both an ICMP type or code and ports or TCP flags")]
    Transports,
    #[error("it wants a TCP flag both set and clear")]
    FlagBothWays,
    #[error("a later fragment has no ports, TCP flags or ICMP header")]
    LaterFragment,
    #[error("its length is less than that of an IP header")]
    Length,
}

impl Rule {
    /// What the rule matches in `family`.
    pub fn shape(&self, family: Family) -> Result<Shape, Contradiction> {
        let (source, destination) = (Prefix::of(self.source, family)?, Prefix::of(self.destination, family)?);
        let has_ports = self.source_port.is_some() || self.destination_port.is_some();
        let has_icmp = self.icmp_type.is_some() || self.icmp_code.is_some();
        let implied: Option<(&[u8], _)> = match (has_icmp, self.tcp_flags.is_some(), has_ports) {
            (false, false, false) => None,
            (false, false, true) => Some((&[protocol::TCP, protocol::UDP], Contradiction::Ports)),
            (false, true, _) => Some((&[protocol::TCP], Contradiction::Flags)),
            (true, false, false) => Some((&[family.icmp()], Contradiction::Icmp)),
            (true, ..) => return Err(Contradiction::Transports),
        };
        let or_all = |set: Option<&Ranges>, greatest: u16| set.cloned().unwrap_or_else(|| (0..=greatest).into());
        let mut shape = Shape {
            source,
            destination,
            source_port: or_all(self.source_port.as_ref().or(self.icmp_type.as_ref()), u16::MAX),
            destination_port: or_all(self.destination_port.as_ref().or(self.icmp_code.as_ref()), u16::MAX),
            length: or_all(self.length.as_ref(), u16::MAX),
            protocol: or_all(self.protocol.as_ref(), 255),
            dscp: or_all(self.dscp.as_ref(), 63),
            fragment: self.fragment.unwrap_or(Fragments { none: true, first: true, later: true }),
            tcp_flags: self.tcp_flags.unwrap_or_default(),
        };
        if let Some((protocols, otherwise)) = implied {
            let allowed = protocols.iter().map(|&it| it.into()).filter(|&it| shape.protocol.contains(it));
            shape.protocol = Ranges::new(allowed.map(|it| it..=it));
            shape.protocol.hull().ok_or(otherwise)?;
            shape.fragment.later = false;
        }
        let header_length = if family == Family::V4 { 20 } else { 40 };
        if shape.fragment == Fragments::default() {
            Err(Contradiction::LaterFragment)
        } else if shape.tcp_flags.set & shape.tcp_flags.clear != 0 {
            Err(Contradiction::FlagBothWays)
        } else if shape.length.hull().is_none_or(|(_, longest)| longest < header_length) {
            Err(Contradiction::Length)
        } else {
            Ok(shape)
        }
    }
}
