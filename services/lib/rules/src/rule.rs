//! One rule, and what it means.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_packet::{Fragment, Header, protocol};

use crate::{Action, Ranges};

/// Conditions and an action. A field that is `None` matches anything.
///
/// Ports match only TCP and UDP, flags only TCP, and an ICMP type or code only the ICMP of the packet's family. None of
/// those matches a later fragment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    /// For people. It need not be unique.
    pub name: Option<String>,
    /// The source address.
    pub source: Option<IpNet>,
    /// The destination address.
    pub destination: Option<IpNet>,
    /// The protocol after any extension headers.
    pub protocol: Option<Ranges>,
    /// The source port.
    pub source_port: Option<Ranges>,
    /// The destination port.
    pub destination_port: Option<Ranges>,
    /// The length of the IP packet, with its header.
    pub length: Option<Ranges>,
    /// The type of ICMP or ICMPv6.
    pub icmp_type: Option<Ranges>,
    /// The code of ICMP or ICMPv6.
    pub icmp_code: Option<Ranges>,
    /// The six bits of RFC 2474.
    pub dscp: Option<Ranges>,
    /// The packet's place in its datagram.
    pub fragment: Option<Fragments>,
    /// TCP's flags.
    pub tcp_flags: Option<TcpFlags>,
    /// What happens to a packet that meets every condition.
    pub action: Action,
}

/// A set of places in a datagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fragments {
    /// A whole datagram.
    pub none: bool,
    /// The first fragment.
    pub first: bool,
    /// Any other fragment.
    pub later: bool,
}

impl Fragments {
    /// Whether `fragment` is in the set.
    pub fn contains(self, fragment: Fragment) -> bool {
        match fragment {
            Fragment::None => self.none,
            Fragment::First => self.first,
            Fragment::Later => self.later,
        }
    }
}

/// Conditions on TCP's flags, from FIN in bit 0 to CWR in bit 7.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TcpFlags {
    /// All of these must be set.
    pub set: u8,
    /// All of these must be clear.
    pub clear: u8,
}

impl TcpFlags {
    /// Whether `flags` meet both conditions.
    pub fn admits(self, flags: u8) -> bool {
        flags & self.set == self.set && flags & self.clear == 0
    }
}

/// The name and the greatest value of each field in [`Rule::numbers`].
pub(crate) const NUMBERS: [(&str, u16); 7] = [
    ("protocol", 255),
    ("source-port", u16::MAX),
    ("destination-port", u16::MAX),
    ("length", u16::MAX),
    ("icmp-type", 255),
    ("icmp-code", 255),
    ("dscp", 63),
];

impl Rule {
    /// Whether the packet meets every condition. This is the definition that faster code is tested against.
    pub fn matches(&self, header: &Header) -> bool {
        let holds = |net: Option<IpNet>, address: IpAddr| net.is_none_or(|net| net.contains(&address));
        let field = |set: &Option<Ranges>, present: bool, value: u16| {
            set.as_ref().is_none_or(|set| present && set.contains(value))
        };
        let carries = |protocol| header.protocol == protocol && header.fragment != Fragment::Later;
        let has_ports = header.has_ports();
        holds(self.source, header.source_address())
            && holds(self.destination, header.destination_address())
            && field(&self.protocol, true, header.protocol.into())
            && field(&self.source_port, has_ports, header.source_port)
            && field(&self.destination_port, has_ports, header.destination_port)
            && field(&self.length, true, header.length)
            && field(&self.icmp_type, carries(header.family.icmp()), header.source_port)
            && field(&self.icmp_code, carries(header.family.icmp()), header.destination_port)
            && field(&self.dscp, true, header.dscp.into())
            && self.fragment.is_none_or(|fragments| fragments.contains(header.fragment))
            && self.tcp_flags.is_none_or(|flags| carries(protocol::TCP) && flags.admits(header.tcp_flags))
    }

    /// Whether the rule's addresses allow a packet to some address in `prefix`.
    pub fn touches(&self, prefix: &IpNet) -> bool {
        self.source.is_none_or(|source| source.addr().is_ipv4() == prefix.addr().is_ipv4())
            && self.destination.is_none_or(|destination| destination.contains(prefix) || prefix.contains(&destination))
    }

    pub(crate) fn numbers(&self) -> [&Option<Ranges>; 7] {
        let Self { protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp, .. } = self;
        [protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp]
    }

    pub(crate) fn numbers_mut(&mut self) -> [&mut Option<Ranges>; 7] {
        let Self { protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp, .. } = self;
        [protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp]
    }
}
