//! Where a port's surelink tunnel takes UDP.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
};

use ipnet::IpNet;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Enrolment, Error, MAX_NETWORK_BYTES, MAX_SURELINK_ENDPOINTS, lan::Holders};

/// One end of a port's paths. Two members may list the same address, or one could keep another from listing its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SurelinkEndpoint {
    /// A label such as `fabric`. A path joins two endpoints with the same label and family.
    #[serde(deserialize_with = "label")]
    pub network: String,
    /// Its address and UDP port.
    pub address: SocketAddr,
}

fn label<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(String::deserialize(deserializer)?.trim().to_ascii_lowercase())
}

impl SurelinkEndpoint {
    /// Checks the rules for one port's endpoints that do not depend on the rest of the directory.
    pub fn validate_all(endpoints: &[Self]) -> Result<(), Error> {
        if endpoints.len() > MAX_SURELINK_ENDPOINTS {
            return Err(Error::SurelinkCount(endpoints.len()));
        }
        for (index, endpoint) in endpoints.iter().enumerate() {
            endpoint.validate()?;
            if let Some(first) = endpoints[..index].iter().find(|other| other.repeats(endpoint)) {
                return Err(Error::SurelinkRepeated { first: first.clone(), second: endpoint.clone() });
            }
        }
        Ok(())
    }

    fn repeats(&self, other: &Self) -> bool {
        self.address == other.address
            || self.network == other.network && self.address.is_ipv4() == other.address.is_ipv4()
    }

    fn validate(&self) -> Result<(), Error> {
        let is_label = (1..=MAX_NETWORK_BYTES).contains(&self.network.len())
            && self.network.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            // That is how the name of a relayed path starts.
            && !self.network.starts_with("via-");
        if !is_label {
            Err(Error::SurelinkNetwork(self.network.chars().take(4 * MAX_NETWORK_BYTES).collect()))
        } else if self.address.port() == 0 || !is_remote_unicast(self.address) {
            Err(Error::SurelinkAddress(self.address))
        } else {
            Ok(())
        }
    }
}

/// Peers send to it, so it must not mean their own host or link, or many hosts.
fn is_remote_unicast(address: SocketAddr) -> bool {
    match address {
        SocketAddr::V4(address) => !matches!(address.ip().octets(), [0 | 127 | 224.., ..] | [169, 254, ..]),
        SocketAddr::V6(address) => {
            let ip = address.ip();
            // `to_ipv4` also takes :: and ::1.
            ip.to_ipv4().is_none() && !ip.is_multicast() && !ip.is_unicast_link_local() && address.scope_id() == 0
        }
    }
}

impl fmt::Display for SurelinkEndpoint {
    /// As in `fabric=192.0.2.1:4500`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.network, self.address)
    }
}

/// On the peering LAN, a port may name only its own addresses.
pub(crate) fn validate(member: &Enrolment, holders: &Holders, peering_lans: &[IpNet]) -> Result<(), Error> {
    let refuse = |reason: String| Error::Surelink { member: member.to_string(), reason };
    SurelinkEndpoint::validate_all(&member.surelink_endpoints).map_err(|error| refuse(error.to_string()))?;
    let is_own = |address: &IpAddr| member.addresses.iter().any(|own| own.to_canonical() == *address);
    for address in member.surelink_endpoints.iter().map(|endpoint| endpoint.address.ip()).filter(|at| !is_own(at)) {
        if let Some(holder) = holders.of(address) {
            return Err(refuse(format!("the surelink endpoint at {address} has the address of {holder}")));
        }
        if peering_lans.iter().any(|lan| lan.contains(&address)) {
            return Err(refuse(format!(
                "the surelink endpoint at {address} is on the peering LAN, and is not the port's own address"
            )));
        }
    }
    Ok(())
}
