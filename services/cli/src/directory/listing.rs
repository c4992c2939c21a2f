//! What `ixward directory show` prints.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_directory::{
    Directory, Mac, PairId, Position, PublicKey, Roster, Side, SplitboxHost, SplitboxRole, SurelinkEndpoint,
};
use serde::Serialize;

use super::summary::Summary;
use crate::output::{Report, Row, joined, or_dash, table};

/// All that a directory holds.
#[derive(Serialize)]
pub struct Listing {
    #[serde(flatten)]
    summary: Summary,
    route_server_asn: u32,
    peering_lans: Vec<IpNet>,
    blackhole_next_hops: Vec<IpAddr>,
    servers: Vec<Server>,
    width: u32,
    members: Vec<Member>,
    classic_ports: Vec<ClassicPort>,
    authorisations: Vec<Authorisation>,
    filter_fleet: Option<FilterFleet>,
    splitbox_entries: Vec<Host>,
    splitbox_processors: Vec<Host>,
}

#[derive(Serialize)]
struct FilterFleet {
    placement: Placement,
    hosts: Vec<Host>,
}

#[derive(Serialize)]
struct Placement {
    endpoint: String,
    key: PublicKey,
}

#[derive(Serialize)]
struct Host {
    endpoint: String,
    key: PublicKey,
    addresses: Vec<IpAddr>,
}

#[derive(Serialize)]
struct Authorisation {
    asn: u32,
    origins: Vec<u32>,
    prefixes: Vec<String>,
    max_prefixes_ipv4: Option<u32>,
    max_prefixes_ipv6: Option<u32>,
}

#[derive(Serialize)]
struct ClassicPort {
    asn: u32,
    name: String,
    addresses: Vec<IpAddr>,
}

#[derive(Serialize)]
struct Server {
    pair: PairId,
    side: String,
    endpoint: String,
    key: PublicKey,
}

#[derive(Serialize)]
struct Member {
    position: Position,
    asn: u32,
    name: String,
    key: PublicKey,
    addresses: Vec<IpAddr>,
    macs: Vec<Mac>,
    gateway: bool,
    surelink_endpoints: Vec<SurelinkEndpoint>,
}

impl Listing {
    pub fn new(directory: &Directory, signed_by: Vec<PublicKey>) -> Self {
        let Roster { pairs, classic_ports, peering_lans, blackhole_next_hops, filter_fleet, .. } = directory.roster();
        let servers = pairs.iter().flat_map(|pair| {
            Side::BOTH.map(|side| {
                let server = pair.server(side);
                Server { pair: pair.id, side: side.to_string(), endpoint: server.endpoint.clone(), key: server.key }
            })
        });
        let classic_ports = classic_ports.into_iter().map(|port| ClassicPort {
            asn: port.asn,
            name: port.name,
            addresses: port.addresses,
        });
        let members = directory.members().iter().map(|member| Member {
            position: member.position,
            asn: member.asn,
            name: member.name.clone(),
            key: member.key,
            addresses: member.addresses.clone(),
            macs: member.macs.clone(),
            gateway: member.gateway,
            surelink_endpoints: member.surelink_endpoints.clone(),
        });
        let authorisations = directory.authorisations().iter().map(|entry| Authorisation {
            asn: entry.asn,
            origins: entry.origins.clone(),
            prefixes: entry.prefixes.iter().map(ToString::to_string).collect(),
            max_prefixes_ipv4: entry.max_prefixes[0],
            max_prefixes_ipv6: entry.max_prefixes[1],
        });
        let filter_fleet = filter_fleet.map(|fleet| {
            let hosts = fleet.hosts.into_iter().map(|host| Host {
                endpoint: host.server.endpoint,
                key: host.server.key,
                addresses: host.addresses,
            });
            let placement = Placement { endpoint: fleet.placement.endpoint, key: fleet.placement.key };
            FilterFleet { placement, hosts: hosts.collect() }
        });
        let [splitbox_entries, splitbox_processors] = SplitboxRole::BOTH.map(|role| {
            let hosts = directory.splitbox_hosts(role).iter().cloned();
            hosts
                .map(|SplitboxHost { server, addresses }| Host {
                    endpoint: server.endpoint,
                    key: server.key,
                    addresses,
                })
                .collect()
        });
        Self {
            summary: Summary::new(directory, signed_by),
            route_server_asn: directory.route_server_asn(),
            peering_lans,
            blackhole_next_hops,
            servers: servers.collect(),
            width: directory.width(),
            members: members.collect(),
            classic_ports: classic_ports.collect(),
            authorisations: authorisations.collect(),
            filter_fleet,
            splitbox_entries,
            splitbox_processors,
        }
    }
}

impl Report for Listing {
    fn lines(&self) -> Vec<String> {
        let mut lines = self.summary.lines();
        lines.push(format!("Route server  AS{}", self.route_server_asn));
        let gateways = self.members.iter().filter(|member| member.gateway);
        lines.extend(gateways.map(|member| format!("Gateway       AS{} at {}", member.asn, member.addresses[0])));
        lines.push(format!("Peering LANs  {}", joined(&self.peering_lans)));
        lines.push(format!("Blackhole     {}", joined(&self.blackhole_next_hops)));
        let placement = self.filter_fleet.iter().map(|fleet| &fleet.placement);
        lines.extend(
            placement.map(|Placement { endpoint, key }| format!("Placement     {endpoint} with the key {key}")),
        );
        let hosts = self.filter_fleet.as_ref().map_or(&[][..], |fleet| &fleet.hosts);
        let splitbox = SplitboxRole::BOTH.into_iter().zip([&self.splitbox_entries, &self.splitbox_processors]);
        let splitbox =
            splitbox.flat_map(|(role, hosts)| hosts.iter().map(move |host| InSplitbox(role.to_string(), host)));
        let with_endpoints = self.members.iter().filter(|member| !member.surelink_endpoints.is_empty());
        let tables = [
            table(&self.servers),
            table(&self.members),
            table(&self.classic_ports),
            table(&self.authorisations),
            table(hosts),
            table(&splitbox.collect::<Vec<_>>()),
            table(&with_endpoints.map(EndpointsOf).collect::<Vec<_>>()),
        ];
        for rows in tables.into_iter().filter(|rows| rows.len() > 1) {
            lines.push(String::new());
            lines.extend(rows);
        }
        lines
    }
}

impl Row for Server {
    const HEADINGS: &[&str] = &["PAIR", "SERVER", "KEY", "ENDPOINT"];

    fn cells(&self) -> Vec<String> {
        vec![self.pair.to_string(), self.side.clone(), self.key.to_string(), self.endpoint.clone()]
    }
}

impl Row for Host {
    const HEADINGS: &[&str] = &["FILTER HOST", "KEY", "ADDRESSES"];

    fn cells(&self) -> Vec<String> {
        vec![self.endpoint.clone(), self.key.to_string(), joined(&self.addresses)]
    }
}

#[derive(Serialize)]
struct InSplitbox<'a>(String, &'a Host);

impl Row for InSplitbox<'_> {
    const HEADINGS: &'static [&'static str] = &["SPLITBOX", "HOST", "KEY", "ADDRESSES"];

    fn cells(&self) -> Vec<String> {
        [vec![self.0.clone()], self.1.cells()].concat()
    }
}

#[derive(Serialize)]
struct EndpointsOf<'a>(&'a Member);

impl Row for EndpointsOf<'_> {
    const HEADINGS: &'static [&'static str] = &["MEMBER", "PORT", "SURELINK ENDPOINTS"];

    fn cells(&self) -> Vec<String> {
        vec![format!("AS{}", self.0.asn), self.0.addresses[0].to_string(), joined(&self.0.surelink_endpoints)]
    }
}

impl Row for ClassicPort {
    const HEADINGS: &[&str] = &["CLASSIC PORT", "ADDRESSES", "NAME"];

    fn cells(&self) -> Vec<String> {
        vec![format!("AS{}", self.asn), joined(&self.addresses), or_dash(&self.name)]
    }
}

impl Row for Member {
    const HEADINGS: &[&str] = &["POSITION", "MEMBER", "KEY", "ADDRESSES", "MACS", "NAME"];

    fn cells(&self) -> Vec<String> {
        let (position, asn) = (self.position.to_string(), format!("AS{}", self.asn));
        vec![position, asn, self.key.to_string(), joined(&self.addresses), joined(&self.macs), or_dash(&self.name)]
    }
}

impl Row for Authorisation {
    const HEADINGS: &[&str] = &["MEMBER", "MAX IPV4", "MAX IPV6", "ORIGINS", "AUTHORISED PREFIXES"];

    fn cells(&self) -> Vec<String> {
        let [ipv4, ipv6] = [self.max_prefixes_ipv4, self.max_prefixes_ipv6].map(|limit| joined(limit.as_slice()));
        vec![format!("AS{}", self.asn), ipv4, ipv6, joined(&self.origins), joined(&self.prefixes)]
    }
}
