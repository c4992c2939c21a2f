//! Member `n` is AS 64500 + n, at 192.0.2.n on the peering LAN.

mod paths;
mod prefixes;
mod space;

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use ipnet::IpNet;
use ixward_directory::{Authorisation, Directory, Enrolment, PublicKey, Roster, Server, ServerPair, SurelinkEndpoint};

use super::{Layout, Space, Standing, admit};
use crate::config::{Config, Endpoint};
use crate::spec::{Party, Spec};
use crate::store::Stored;

const NOW: SystemTime = UNIX_EPOCH;
const LIFETIME: Duration = Duration::from_secs(1000);

fn key(n: u8) -> PublicKey {
    [n; 32].as_slice().try_into().unwrap()
}

fn party(n: u8) -> Party {
    Party { asn: 64500 + u32::from(n), port: None }
}

fn link_to(n: u8) -> Spec {
    Spec { peer: party(n), ..Spec::default() }
}

fn nets(text: &str) -> Vec<IpNet> {
    text.split_whitespace().map(|prefix| prefix.parse().unwrap()).collect()
}

fn space(text: &str) -> Space {
    Space::of(&nets(text))
}

/// A network's name starts with the letter that numbers it, and ends with 6 for IPv6.
fn member(n: u8, networks: &[&str]) -> Enrolment {
    let endpoint = |name: &&str| {
        let number = name.as_bytes()[0];
        let (network, address): (_, IpAddr) = match name.strip_suffix('6') {
            Some(network) => (network, [0x2001, 0xdb8, 0xffff, number.into(), 0, 0, 0, n.into()].into()),
            None => (*name, [172, 16, number, n].into()),
        };
        SurelinkEndpoint { network: network.into(), address: SocketAddr::new(address, 4500) }
    };
    Enrolment {
        asn: party(n).asn,
        name: String::new(),
        key: key(n),
        addresses: vec![[192, 0, 2, n].into()],
        macs: Vec::new(),
        gateway: false,
        surelink_endpoints: networks.iter().map(endpoint).collect(),
    }
}

fn authorisation(n: u8, prefixes: &str, customers: &[u8]) -> Authorisation {
    Authorisation {
        asn: party(n).asn,
        prefixes: prefixes.split_whitespace().map(|text| text.to_owned().try_into().unwrap()).collect(),
        origins: customers.iter().chain([&n]).map(|&n| party(n).asn).collect(),
        ..Authorisation::default()
    }
}

fn directory(members: Vec<Enrolment>, authorisations: Vec<Authorisation>) -> Directory {
    let servers =
        [(254, "a.example:1"), (255, "b.example:1")].map(|(n, at)| Server { key: key(n), endpoint: at.into() });
    let roster = Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers }],
        members,
        authorisations,
        peering_lans: nets("192.0.2.0/24"),
        ..Roster::default()
    };
    Directory::draft(roster, None, NOW + LIFETIME).unwrap()
}

/// One member's tunnel, without its I/O.
struct Site {
    key: PublicKey,
    config: Config,
    stored: Stored,
}

impl Site {
    /// With the endpoints that the directory lists for it, and more lines of configuration.
    fn new(directory: &Directory, n: u8, settings: &str) -> Self {
        let (file, exchange, partner) = (tempfile::NamedTempFile::new().unwrap(), key(252), key(253));
        let text = format!(
            "key: key\ndirectory: {{exchange-key: '{exchange}', partner-key: '{partner}', file: directory}}\n\
             endpoints: [{{network: fabric, address: 172.16.0.1}}]\n{settings}"
        );
        std::fs::write(&file, text).unwrap();
        let mut config = Config::load(file.path()).unwrap();
        let listed = directory.member_by_key(&key(n)).unwrap().surelink_endpoints.iter().cloned();
        config.endpoints = listed.map(|listing| Endpoint { listing, mtu: 1500, interface: None }).collect();
        Self { key: key(n), config, stored: Stored::default() }
    }

    fn up(&mut self, directory: &Directory, spec: Spec) -> Result<Layout> {
        self.stored = admit(&self.stored, spec, false, Standing::new(directory, &self.key, NOW)?)?;
        Ok(self.follow(directory, NOW))
    }

    fn follow(&mut self, directory: &Directory, now: SystemTime) -> Layout {
        let layout = Layout::new(&self.config, &self.stored, &Standing::new(directory, &self.key, now));
        self.stored = layout.stored();
        layout
    }
}
