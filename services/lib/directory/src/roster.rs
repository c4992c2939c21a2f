//! What was enrolled with an operator, and the rules that it must meet.

use std::{collections::HashMap, fmt, net::IpAddr};

use crate::{Authorisation, Error, MAX_ADDRESSES, MAX_NAME_BYTES, Mac, PublicKey, Side, authorisation, endpoint};

/// Everything in a directory but its version, expiry and positions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roster {
    /// The AS number that agents speak as, and that control communities name.
    pub route_server_asn: u32,
    /// Server A, then server B.
    pub servers: [Server; 2],
    /// New members get positions in this order.
    pub members: Vec<Enrolment>,
    /// By AS number.
    pub authorisations: Vec<Authorisation>,
}

/// A route server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// The key that it proves in TLS.
    pub key: PublicKey,
    /// The `host:port` that members and the other server dial.
    pub endpoint: String,
}

/// A member as it enrolled. See [`Member`](crate::Member).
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
}

impl Roster {
    /// Checks every rule that does not depend on positions.
    pub fn validate(&self) -> Result<(), Error> {
        if self.route_server_asn == 0 {
            return Err(Error::AsnZero { holder: "the route server".into() });
        }
        if let Some(server) = self.servers.iter().find(|server| !endpoint::is_valid(&server.endpoint)) {
            return Err(Error::Endpoint(server.endpoint.clone()));
        }
        let [a, b] = &self.servers;
        if a.endpoint.eq_ignore_ascii_case(&b.endpoint) {
            return Err(Error::SharedEndpoint(a.endpoint.clone()));
        }

        let mut address_holders = HashMap::new();
        for member in &self.members {
            member.validate()?;
            for &address in &member.addresses {
                if let Some(first) = address_holders.insert(address.to_canonical(), member) {
                    return Err(Error::SharedAddress { address, first: first.to_string(), second: member.to_string() });
                }
            }
        }

        let servers = Side::BOTH.map(|side| (self.servers[side.index()].key, format!("server {side}")));
        let mut key_holders = HashMap::new();
        for (key, second) in servers.into_iter().chain(self.members.iter().map(|m| (m.key, m.to_string()))) {
            if let Some(first) = key_holders.insert(key, second.clone()) {
                return Err(Error::SharedKey { first, second });
            }
        }
        authorisation::validate(&self.authorisations)
    }
}

impl Server {
    /// The endpoint's name or address, without brackets.
    pub fn host(&self) -> &str {
        endpoint::host(&self.endpoint)
    }
}

impl Enrolment {
    fn validate(&self) -> Result<(), Error> {
        // Line separators and bidirectional overrides rearrange a terminal's text just as control codes do.
        let is_control = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if self.asn == 0 {
            Err(Error::AsnZero { holder: self.to_string() })
        } else if !(1..=MAX_ADDRESSES).contains(&self.addresses.len()) {
            Err(Error::AddressCount { member: self.to_string(), count: self.addresses.len() })
        } else if self.macs.len() > MAX_ADDRESSES {
            Err(Error::MacCount { member: self.to_string(), count: self.macs.len() })
        } else if self.name.len() > MAX_NAME_BYTES || self.name.chars().any(is_control) {
            Err(Error::Name { member: self.to_string() })
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Enrolment {
    /// As in `AS64500 at 192.0.2.1`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AS{}", self.asn)?;
        self.addresses.first().map_or(Ok(()), |address| write!(f, " at {address}"))
    }
}
