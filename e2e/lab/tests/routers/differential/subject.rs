//! The side under test: ixward with its default filters, and an agent process for each port that has moved to it.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use ixward_directory::ClassicPort;
use ixward_e2e::{Agent, Classic, GATEWAY_ASN, ROUTE_SERVER_ASN, Setup, Station};
use ixward_lab::{Exchange, Layout, StayRtr};
use serde_json::json;
use tokio::runtime::Builder;

use super::Mode;
use super::namex::Port;
use crate::manual::example;

const BGP_PORT: u16 = 179;
/// An agent listens on the hub, this far above its port's station.
const AGENT_PORTS: u16 = 10_000;
const RTR_VERSION: u8 = 1;
const GATEWAY: Port = Port { asn: GATEWAY_ASN, station: Station::GATEWAY };

pub struct Subject {
    mode: Mode,
    _running: (Vec<Agent>, Option<Classic>, Exchange, StayRtr),
}

impl Subject {
    /// `setup` has the data that the other side was given.
    pub fn start(folder: &Path, ports: &[Port], mut setup: Setup, mode: Mode) -> Result<Self> {
        let (classic_ports, mut members): (Vec<Port>, Vec<Port>) = ports.iter().partition(|port| mode.stays(**port));
        let mut classic = None;
        if !classic_ports.is_empty() {
            setup.footer = example("footer.local")?.into();
            classic = Some(Classic::start(folder, Station::CLASSIC, &setup)?);
            Station::GATEWAY.add_to_hub()?;
            members.push(GATEWAY);
        }
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (exchange, cache) = runtime.block_on(start_exchange(folder, &members, &classic_ports, setup))?;
        let agents = members.iter().enumerate().map(|(index, &port)| start_agent(folder, &exchange, index, port));
        Ok(Self { mode, _running: (agents.collect::<Result<_>>()?, classic, exchange, cache) })
    }

    /// What a port's router dials, IPv4 first.
    pub fn addresses(&self, port: Port) -> [SocketAddr; 2] {
        if self.mode.stays(port) { bgp_addresses(Station::CLASSIC) } else { agent_addresses(port) }
    }
}

pub fn bgp_addresses(station: Station) -> [SocketAddr; 2] {
    station.addresses().map(|address| SocketAddr::new(address, BGP_PORT))
}

fn agent_addresses(port: Port) -> [SocketAddr; 2] {
    Station::HUB.addresses().map(|address| SocketAddr::new(address, AGENT_PORTS + u16::from(port.station.0)))
}

async fn start_exchange(
    folder: &Path,
    members: &[Port],
    classic: &[Port],
    setup: Setup,
) -> Result<(Exchange, StayRtr)> {
    let mut cache = StayRtr::new()?;
    cache.publish(&setup.roas, &[])?;
    cache.start(RTR_VERSION).await?;
    let config = format!("filters: {{}}\nrpki: {{caches: [\"{}\"]}}\n", cache.address());

    let member = |&Port { asn, station }| ixward_lab::Port {
        asn,
        name: format!("AS{asn}"),
        addresses: station.addresses().into(),
    };
    let classic_port = |ixward_lab::Port { asn, name, addresses }| ClassicPort { asn, name, addresses };
    let layout = Layout {
        gateways: members.iter().position(|port| port.asn == GATEWAY_ASN).into_iter().collect(),
        classic_ports: classic.iter().map(member).map(classic_port).collect(),
        authorisations: setup.authorisations,
        peering_lans: Station::lans().into(),
        blackhole_next_hops: Station::BLACKHOLE.addresses().into(),
        server_config: [config.clone(), config],
        ..Layout::new(ROUTE_SERVER_ASN, Vec::from_iter(members.iter().map(member)), Station::HUB.ipv4().into())
    };
    Ok((Exchange::start_with(folder, layout).await?, cache))
}

fn start_agent(folder: &Path, exchange: &Exchange, index: usize, port: Port) -> Result<Agent> {
    let folder = folder.join(format!("port{}", port.station.0));
    fs::create_dir(&folder)?;
    ixward_service::write_key(&folder.join("agent.key"), &exchange.member_key(index))?;
    let neighbours = port.station.addresses().map(|address| json!({"address": address}));
    let bgp = match port.asn {
        GATEWAY_ASN => example("The gateway's agent.yaml")?.into(),
        _ => format!("bgp: {}\n", json!({"listen": agent_addresses(port), "neighbours": neighbours})),
    };
    let directory = serde_json::to_string(&exchange.directory_config())?;
    let mut agent = Agent::new(&folder, "agent", None, format!("key: agent.key\ndirectory: {directory}\n{bgp}"));
    agent.start()?;
    Ok(agent)
}
