//! The ports on the peering LAN.

use std::{fmt, net::IpAddr};

use crate::{Error, MAX_ADDRESSES, MAX_NAME_BYTES, Mac, PublicKey, SurelinkEndpoint};

/// A member's place in every export vector. It is never given to another member.
pub type Position = u32;

/// One port at the exchange. An AS with two ports is two members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its place in every export vector.
    pub position: Position,
    /// Its AS number, never 0.
    pub asn: u32,
    /// A name for people, safe to print. It may be empty.
    pub name: String,
    /// The key that its agent proves in TLS.
    pub key: PublicKey,
    /// Its addresses on the peering LAN, at least one.
    pub addresses: Vec<IpAddr>,
    /// Its Ethernet addresses there, if the operators know them.
    pub macs: Vec<Mac>,
    /// Whether it relays routes between the members and the classic ports.
    pub gateway: bool,
    /// Where its surelink tunnel takes UDP. A directory sorts them by network, with IPv4 first.
    pub surelink_endpoints: Vec<SurelinkEndpoint>,
}

impl Member {
    /// The first address, by which the member is shown.
    pub fn address(&self) -> IpAddr {
        self.addresses[0]
    }

    /// The record without its position.
    pub fn enrolment(&self) -> Enrolment {
        let Self { asn, name, key, addresses, macs, gateway, surelink_endpoints, .. } = self.clone();
        Enrolment { asn, name, key, addresses, macs, gateway, surelink_endpoints }
    }
}

/// A member as it enrolled. See [`Member`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enrolment {
    /// The member's AS number.
    pub asn: u32,
    /// A name for people. It may be empty.
    pub name: String,
    /// The key that its agent proves in TLS.
    pub key: PublicKey,
    /// Its addresses on the peering LAN.
    pub addresses: Vec<IpAddr>,
    /// Its Ethernet addresses there.
    pub macs: Vec<Mac>,
    /// Whether it relays routes between the members and the classic ports.
    pub gateway: bool,
    /// Where its surelink tunnel takes UDP. A directory sorts them by network, with IPv4 first.
    pub surelink_endpoints: Vec<SurelinkEndpoint>,
}

impl Enrolment {
    pub(crate) fn at(self, position: Position) -> Member {
        let Self { asn, name, key, addresses, macs, gateway, mut surelink_endpoints } = self;
        surelink_endpoints.sort();
        Member { position, asn, name, key, addresses, macs, gateway, surelink_endpoints }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.macs.len() > MAX_ADDRESSES {
            return Err(Error::MacCount { member: self.to_string(), count: self.macs.len() });
        }
        validate(self, self.asn, &self.name, &self.addresses)
    }
}

impl fmt::Display for Enrolment {
    /// As in `AS64500 at 192.0.2.1`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(f, self.asn, &self.addresses)
    }
}

/// A port that takes routes from the classic route server. It may be a [`Member`] too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassicPort {
    /// Its AS number, never 0.
    pub asn: u32,
    /// A name for people, safe to print. It may be empty.
    pub name: String,
    /// Its addresses on the peering LAN, at least one.
    pub addresses: Vec<IpAddr>,
}

impl ClassicPort {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        validate(self, self.asn, &self.name, &self.addresses)
    }
}

impl fmt::Display for ClassicPort {
    /// As in `the classic port of AS64500 at 192.0.2.1`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the classic port of ")?;
        describe(f, self.asn, &self.addresses)
    }
}

fn describe(f: &mut fmt::Formatter<'_>, asn: u32, addresses: &[IpAddr]) -> fmt::Result {
    write!(f, "AS{asn}")?;
    addresses.first().map_or(Ok(()), |address| write!(f, " at {address}"))
}

fn validate(port: &impl ToString, asn: u32, name: &str, addresses: &[IpAddr]) -> Result<(), Error> {
    // Line separators and bidirectional overrides rearrange a terminal's text just as control codes do.
    let is_control = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if asn == 0 {
        Err(Error::AsnZero { holder: port.to_string() })
    } else if !(1..=MAX_ADDRESSES).contains(&addresses.len()) {
        Err(Error::AddressCount { member: port.to_string(), count: addresses.len() })
    } else if name.len() > MAX_NAME_BYTES || name.chars().any(is_control) {
        Err(Error::Name { member: port.to_string() })
    } else {
        Ok(())
    }
}
