//! Both route servers on one LAN. Every port is played towards BIRD and towards its own agent process alike.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Origin};
use ixward_e2e::{Agent, Classic, Client, Greeting, ROUTE_SERVER_ASN, Setup, Speaker, Station, create_lan, eventually};
use ixward_lab::{Exchange, Layout, StayRtr};
use tokio::runtime::Builder;

use super::cases::MARKERS;
use super::comparison::Tally;
use super::namex::{Port, Table};

const BGP_PORT: u16 = 179;
const RTR_VERSION: u8 = 1;
/// An agent listens on the hub, this far above its port's station.
const AGENT_PORTS: u16 = 10_000;

/// One port's sessions of one family.
struct Sessions {
    classic: Speaker,
    ixward: Speaker,
}

pub struct Twins {
    /// What stands, by prefix and port.
    pub announced: BTreeMap<(IpNet, usize), Attributes>,
    pub classic: Classic,
    ports: Vec<Port>,
    /// By port, IPv4 first.
    sessions: Vec<[Sessions; 2]>,
    add_path: bool,
    rounds: u32,
    _running: (Vec<Agent>, Exchange, StayRtr),
}

impl Twins {
    pub fn start(folder: &Path, table: &Table, add_path: bool) -> Result<Self> {
        create_lan()?;
        let ports = table.ports.clone();
        ports.iter().try_for_each(|port| port.station.add_to_hub())?;
        let setup = Setup {
            clients: ports.iter().map(|&Port { asn, station }| Client { asn, station, add_path }).collect(),
            authorisations: table.authorisations(),
            roas: table.roas(),
            refuses_bogons: true,
            ..Setup::default()
        };
        let classic = Classic::start(folder, &setup)?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (exchange, cache) = runtime.block_on(start_exchange(folder, &ports, setup))?;
        let agents = (0..ports.len()).map(|index| start_agent(folder, &exchange, index, ports[index]));
        let agents = agents.collect::<Result<_>>()?;
        let connect = |&port| Ok([connect(port, Family::Ipv4, add_path)?, connect(port, Family::Ipv6, add_path)?]);
        let sessions = ports.iter().map(connect).collect::<Result<_>>()?;
        let _running = (agents, exchange, cache);
        Ok(Self { announced: BTreeMap::new(), classic, ports, sessions, add_path, rounds: 0, _running })
    }

    pub fn announce(&mut self, port: usize, prefix: IpNet, attributes: &Attributes) -> Result<()> {
        self.announced.insert((prefix, port), attributes.clone());
        self.speakers(port, prefix).try_for_each(|speaker| speaker.announce(prefix, attributes))
    }

    pub fn withdraw(&mut self, port: usize, prefix: IpNet) -> Result<()> {
        self.announced.remove(&(prefix, port));
        self.speakers(port, prefix).try_for_each(|speaker| speaker.withdraw(prefix))
    }

    /// Waits until both servers have passed everything on, and until the members' tables from both agree.
    pub fn settle(&mut self) -> Result<Tally> {
        self.flush()?;
        eventually("the two tables to agree", || {
            let mut tally = Tally::new(self.add_path);
            for (port, sessions) in self.ports.iter().copied().enumerate().zip(&self.sessions) {
                for Sessions { classic, ixward } in sessions {
                    tally.compare(port, &classic.heard()?.routes, &ixward.heard()?.routes, &self.announced)?;
                }
            }
            tally.verdict()
        })
    }

    /// Visits every route that every member has from ixward.
    pub fn for_each_delivered(&self, mut visit: impl FnMut(&Attributes)) -> Result<()> {
        for sessions in self.sessions.iter().flatten() {
            sessions.ixward.heard()?.routes.values().for_each(&mut visit);
        }
        Ok(())
    }

    /// Sends one more route on every session, and waits until everyone else has it.
    fn flush(&mut self) -> Result<()> {
        self.rounds += 1;
        let markers = [false, true].map(|ipv6| (0..self.ports.len()).map(|index| MARKERS.nth(ipv6, index)).collect());
        let markers: [Vec<IpNet>; 2] = markers;
        for ((index, port), &prefix) in markers.iter().flat_map(|list| self.ports.iter().enumerate().zip(list)) {
            let marker = Attributes::new(Origin::Igp, &[port.asn], port.station.address_for(prefix));
            self.speakers(index, prefix)
                .try_for_each(|speaker| speaker.announce(prefix, &marker.with_med(self.rounds)))?;
        }
        for (port, sessions) in self.ports.iter().zip(&self.sessions) {
            for (Sessions { classic, ixward }, markers) in sessions.iter().zip(&markers) {
                for (speaker, name) in [(classic, "BIRD"), (ixward, "ixward")] {
                    eventually(&format!("{name} to send AS{} every marker", port.asn), || {
                        let heard = speaker.heard()?;
                        let is_current = |&&prefix: &&IpNet| {
                            let next = heard.routes.range(ixward_bgp::Nlri::from(prefix)..).next();
                            next.is_some_and(|(nlri, route)| nlri.prefix == prefix && route.med() == Some(self.rounds))
                        };
                        let lacking: Vec<_> = markers.iter().filter(|prefix| !is_current(prefix)).collect();
                        ensure!(lacking.len() == 1, "it lacks more than its own: {lacking:?}");
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    fn speakers(&self, port: usize, prefix: IpNet) -> impl Iterator<Item = &Speaker> {
        let Sessions { classic, ixward } = &self.sessions[port][usize::from(prefix.addr().is_ipv6())];
        [classic, ixward].into_iter()
    }
}

/// With the default filters.
async fn start_exchange(folder: &Path, ports: &[Port], setup: Setup) -> Result<(Exchange, StayRtr)> {
    let mut cache = StayRtr::new()?;
    cache.publish(&setup.roas, &[])?;
    cache.start(RTR_VERSION).await?;
    let port = |&Port { asn, station }| ixward_lab::Port {
        asn,
        name: format!("AS{asn}"),
        addresses: station.addresses().into(),
    };
    let config = format!("filters: {{}}\nrpki: {{caches: [\"{}\"]}}\n", cache.address());
    let layout = Layout {
        authorisations: setup.authorisations,
        peering_lans: Station::lans().into(),
        blackhole_next_hops: Station::BLACKHOLE.addresses().into(),
        server_config: [config.clone(), config],
        ..Layout::new(ROUTE_SERVER_ASN, ports.iter().map(port).collect::<Vec<_>>(), Station::HUB.ipv4().into())
    };
    Ok((Exchange::start_with(folder, layout).await?, cache))
}

fn start_agent(folder: &Path, exchange: &Exchange, index: usize, port: Port) -> Result<Agent> {
    let folder = folder.join(format!("port{}", port.station.0));
    fs::create_dir(&folder)?;
    ixward_service::write_key(&folder.join("agent.key"), &exchange.member_key(index))?;
    let bgp = serde_json::json!({
        "listen": agent_addresses(port),
        "neighbours": port.station.addresses().map(|address| serde_json::json!({"address": address})),
    });
    let directory = serde_json::to_string(&exchange.directory_config())?;
    let mut agent = Agent::new(&folder, "agent", None, format!("key: agent.key\ndirectory: {directory}\nbgp: {bgp}\n"));
    agent.start()?;
    Ok(agent)
}

fn agent_addresses(port: Port) -> [SocketAddr; 2] {
    Station::HUB.addresses().map(|address| SocketAddr::new(address, AGENT_PORTS + u16::from(port.station.0)))
}

fn connect(port: Port, family: Family, add_path: bool) -> Result<Sessions> {
    let index = usize::from(family == Family::Ipv6);
    let greeting = Greeting { asn: port.asn, id: port.station.ipv4(), families: vec![family], add_path };
    let dial = |to: SocketAddr| {
        eventually(&format!("a session with {to}"), || Speaker::connect(port.station.addresses()[index], to, &greeting))
    };
    let classic = dial(SocketAddr::new(Station::CLASSIC.addresses()[index], BGP_PORT))?;
    Ok(Sessions { classic, ixward: dial(agent_addresses(port)[index])? })
}
