//! What a verdict may depend on.

use std::net::IpAddr;

/// The numbers of the protocols whose headers are read.
pub mod protocol {
    /// ICMP, which is read only in IPv4.
    pub const ICMP: u8 = 1;
    /// TCP.
    pub const TCP: u8 = 6;
    /// UDP.
    pub const UDP: u8 = 17;
    /// ICMPv6, which is read only in IPv6.
    pub const ICMPV6: u8 = 58;
}

/// A version of IP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Family {
    /// IPv4.
    #[default]
    V4,
    /// IPv6.
    V6,
}

impl Family {
    /// An address's family, and its bits as a [`Header`] holds them.
    pub fn split(address: IpAddr) -> (Self, u128) {
        match address {
            IpAddr::V4(address) => (Self::V4, address.to_bits().into()),
            IpAddr::V6(address) => (Self::V6, address.to_bits()),
        }
    }

    /// The number of this family's ICMP.
    pub fn icmp(self) -> u8 {
        match self {
            Self::V4 => protocol::ICMP,
            Self::V6 => protocol::ICMPV6,
        }
    }

    fn address(self, bits: u128) -> IpAddr {
        match self {
            Self::V4 => IpAddr::V4((bits as u32).into()),
            Self::V6 => IpAddr::V6(bits.into()),
        }
    }
}

/// A packet's place in its datagram. Bit 0 says that it is a fragment, and bit 1 that it has no transport header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Fragment {
    /// The whole datagram. That includes an atomic fragment (RFC 6946).
    #[default]
    None = 0b00,
    /// Offset 0, with more to come.
    First = 0b01,
    /// Any other offset.
    Later = 0b11,
}

/// The fields of one packet, in host byte order. A field that the packet lacks is 0.
// The order lets the classifier load several fields at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Header {
    /// The source address. IPv4 takes the low 32 bits.
    pub source: u128,
    /// The destination address, likewise.
    pub destination: u128,
    /// The source port of TCP or UDP, or the type of ICMP.
    pub source_port: u16,
    /// The destination port of TCP or UDP, or the code of ICMP.
    pub destination_port: u16,
    /// The length of the IP packet with its header, or 65,535 if it is longer.
    pub length: u16,
    /// The protocol after any extension headers. For a later fragment, the one that its IP header names.
    pub protocol: u8,
    /// From FIN in bit 0 to CWR in bit 7.
    pub tcp_flags: u8,
    /// The six bits of RFC 2474.
    pub dscp: u8,
    /// Whether this is a fragment, and which.
    pub fragment: Fragment,
    /// The version of IP.
    pub family: Family,
    /// What the fragments of one datagram share.
    pub fragment_id: u32,
}

impl Header {
    /// Whether it is TCP or UDP, and has that header.
    pub fn has_ports(&self) -> bool {
        matches!(self.protocol, protocol::TCP | protocol::UDP) && self.fragment != Fragment::Later
    }

    /// The source as an address.
    pub fn source_address(&self) -> IpAddr {
        self.family.address(self.source)
    }

    /// The destination as an address.
    pub fn destination_address(&self) -> IpAddr {
        self.family.address(self.destination)
    }
}
