//! What a member asks of a link.

use std::fmt;
use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::Asn;
use ixward_proto::surelink as proto;
use serde::{Deserialize, Serialize};

use crate::config::parse_prefix;
use crate::limits;

/// Its lists are sorted, so that equal requests are equal values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub peer: Party,
    pub via: Vec<Party>,
    /// Empty for all.
    pub prefixes: Vec<IpNet>,
    /// Empty for all.
    pub own_prefixes: Vec<IpNet>,
    pub owner: String,
}

/// A peer or a relay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Party {
    pub asn: u32,
    /// A peering-LAN address of the port.
    pub port: Option<IpAddr>,
}

impl Party {
    fn new(asn: u32, port: &str) -> Result<Self> {
        ensure!(asn != 0, "an AS number is missing, or is 0");
        let port = Some(port.trim()).filter(|port| !port.is_empty()).map(|port| {
            port.parse::<IpAddr>().ok().with_context(|| format!("{port:?} is not a port's address on the peering LAN"))
        });
        Ok(Self { asn, port: port.transpose()?.map(|address| address.to_canonical()) })
    }

    fn port_text(&self) -> String {
        self.port.map(|port| port.to_string()).unwrap_or_default()
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Asn(self.asn).fmt(f)
    }
}

impl Spec {
    pub fn name(&self) -> String {
        self.peer.to_string()
    }
}

impl TryFrom<proto::LinkSpec> for Spec {
    type Error = anyhow::Error;

    fn try_from(spec: proto::LinkSpec) -> Result<Self> {
        limits::check_spec(&spec)?;
        let peer = Party::new(spec.peer_asn, &spec.peer_port)?;
        let mut via = spec.via.iter().map(|relay| Party::new(relay.asn, &relay.port)).collect::<Result<Vec<_>>>()?;
        via.sort();
        via.dedup();
        ensure!(via.iter().all(|relay| relay.asn != peer.asn), "{peer} cannot be both the peer and a relay");
        for pair in via.windows(2) {
            ensure!(pair[0].asn != pair[1].asn, "the relay {} is named with two ports: keep one", pair[0]);
        }
        let (prefixes, own_prefixes) = (prefixes(&spec.prefixes)?, prefixes(&spec.own_prefixes)?);
        Ok(Self { peer, via, prefixes, own_prefixes, owner: spec.owner })
    }
}

fn prefixes(texts: &[String]) -> Result<Vec<IpNet>> {
    let mut prefixes = texts.iter().map(|text| parse_prefix(text)).collect::<Result<Vec<_>>>()?;
    prefixes.sort();
    prefixes.dedup();
    Ok(prefixes)
}

impl From<&Spec> for proto::LinkSpec {
    fn from(spec: &Spec) -> Self {
        let texts = |prefixes: &[IpNet]| prefixes.iter().map(ToString::to_string).collect();
        Self {
            peer_asn: spec.peer.asn,
            peer_port: spec.peer.port_text(),
            via: spec.via.iter().map(|relay| proto::Relay { asn: relay.asn, port: relay.port_text() }).collect(),
            prefixes: texts(&spec.prefixes),
            own_prefixes: texts(&spec.own_prefixes),
            owner: spec.owner.clone(),
        }
    }
}
