//! An exchange whose members each have a real router and an agent process, and enrol with both operators' registries.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ixward_directory::{PairId, Side};
use ixward_lab::{Fleet, Registries, Servers};
use ixward_sandbox::eventually;
use tokio::runtime::Runtime;

use crate::agent::Agent;
use crate::network::{self, Host, Station};
use crate::operators::{self, FILTERS};
use crate::route::Route;
use crate::router::{Peer, Profile, Router};

/// Two registries, the route servers and their members. It needs a [`crate::Sandbox`] to itself.
pub struct Lab {
    /// In the order of joining. Until one starts on the classic route server, that is their position in the directory.
    pub members: Vec<Member>,
    /// Placement and the filter instances, once they have been started.
    pub fleet: Option<Fleet>,
    /// The route servers.
    pub servers: Servers,
    /// The registries, and their PostgreSQL.
    pub registries: Registries,
    /// For the asynchronous methods of those two.
    pub runtime: Runtime,
    /// The sandbox's folder.
    pub folder: PathBuf,
}

/// A router and its agents. Unless the router forwards, each has its own host.
pub struct Member {
    /// The member's router.
    pub router: Router,
    /// None before it enrols, and then one or two.
    pub agents: Vec<Agent>,
}

impl Lab {
    /// Starts everything in a sandbox's `folder`, with so many pairs of route servers. Sessions come up a moment later.
    pub fn start(folder: &Path, profiles: &[Profile], pairs: u32) -> Result<Self> {
        let mut lab = Self::start_with(folder, pairs, async |_| Ok(Default::default()))?;
        if !profiles.is_empty() {
            lab.join(profiles)?;
        }
        Ok(lab)
    }

    /// The same with no member yet. `equip` gets the registries before they start, and gives more YAML for each side's
    /// route servers.
    pub fn start_with(
        folder: &Path,
        pairs: u32,
        equip: impl AsyncFnOnce(&mut Registries) -> Result<[String; 2]>,
    ) -> Result<Self> {
        network::create_lan()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut registries = runtime.block_on(operators::prepare_registries(folder))?;
        let configs = runtime.block_on(equip(&mut registries))?.map(|more| format!("{FILTERS}{more}"));
        // The exchange's registry dials the partner's.
        [Side::B, Side::A].into_iter().try_for_each(|side| runtime.block_on(registries[side].start()))?;
        let servers = runtime.block_on(registries.start_pairs(pairs, configs))?;
        Ok(Self { members: Vec::new(), fleet: None, servers, registries, runtime, folder: folder.to_owned() })
    }

    /// Has both operators import more members, whose routers then start. Those that are not classic enrol first.
    pub fn join(&mut self, profiles: &[Profile]) -> Result<()> {
        let first = self.members.len();
        ensure!(first + profiles.len() <= Peer::MAX_ROUTERS.into(), "the LAN has room for {}", Peer::MAX_ROUTERS);
        let joiners: Vec<_> = profiles.iter().zip((first as u8 + 1..).map(Station)).collect();
        self.import(&joiners)?;
        for ((profile, station), position) in joiners.into_iter().zip(first..) {
            let folder = self.folder.join(profile.name.to_lowercase());
            fs::create_dir_all(&folder)?;
            let router = Router::new(profile.clone(), Host::attach(station)?, &folder);
            if profile.forwards {
                self.prepare_to_forward(&router)?;
            }
            self.members.push(Member { router, agents: Vec::new() });
            if !profile.classic {
                self.enrol_member(position)?;
                self.members[position].agents.iter_mut().try_for_each(Agent::start)?;
            }
            self.members[position].router.start()?;
        }
        Ok(())
    }

    /// Enrols the member at `position`, and configures its agents without starting them.
    pub fn enrol_member(&mut self, position: usize) -> Result<()> {
        let router = self.router(position);
        let (folder, port) = (router.file(""), router.host.station);
        let enrolled = self.enrol(&folder, port)?;
        let peers = [Peer::Agent, Peer::SecondAgent].into_iter().take(1 + usize::from(router.profile.second_agent));
        let agents = peers.enumerate().map(|(instance, peer)| {
            let station = peer.station(port);
            let (host, filter) = match router.profile.forwards {
                true => (router.host.clone(), self.settle_agent(router, station)?),
                false => (Host::attach(station)?, String::new()),
            };
            let config = format!("{enrolled}instance: {instance}\n{filter}{}", bgp_section(router, station));
            Ok(Agent::new(&folder, peer.name(), Some(host), config))
        });
        self.members[position].agents = agents.collect::<Result<_>>()?;
        Ok(())
    }

    /// Enrols the port at [`Station::GATEWAY`], and gives its agent, not yet started, with `config` at its end.
    pub fn enrol_gateway(&self, config: &str) -> Result<Agent> {
        let folder = self.folder.join("gateway");
        let config = self.enrol(&folder, Station::GATEWAY)? + config;
        Ok(Agent::new(&folder, "agent", Some(Host::attach(Station::GATEWAY)?), config))
    }

    /// The router of the member at `position`.
    pub fn router(&self, position: usize) -> &Router {
        &self.members[position].router
    }

    /// Every router, by position.
    pub fn routers(&self) -> impl Iterator<Item = &Router> {
        self.members.iter().map(|member| &member.router)
    }

    /// The first agent of the member at `position`.
    pub fn agent(&self, position: usize) -> &Agent {
        &self.members[position].agents[0]
    }

    /// Every agent that runs.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.members.iter().flat_map(|member| &member.agents).filter(|agent| agent.is_running())
    }

    /// Waits until the member at `position` has all its BGP sessions, and its agents are in step with the servers.
    pub fn await_member(&self, position: usize) -> Result<()> {
        let Member { router, agents } = &self.members[position];
        eventually(&format!("{} to connect", router.profile.name), || {
            for peer in router.route_servers() {
                ensure!(router.is_connected(peer)?, "a BGP session with {peer:?} is down");
            }
            for agent in agents.iter().filter(|agent| agent.is_running()) {
                let status = agent.status()?;
                let is_current = status.synchronised && status.servers.iter().all(|server| server.paired);
                ensure!(is_current && status.stale_routes == 0, "its agent has not caught up: {status:?}");
            }
            Ok(())
        })
    }

    /// [`Self::await_member`], for all.
    pub fn await_members(&self) -> Result<()> {
        (0..self.members.len()).try_for_each(|position| self.await_member(position))
    }

    /// Waits until every agent has noticed that a server is down.
    pub fn await_outage(&self, pair: PairId, side: Side) -> Result<()> {
        eventually(&format!("the agents to miss server {side} of pair {pair}"), || {
            for agent in self.agents() {
                let servers = agent.status()?.servers;
                let mut lost = servers.iter().filter(|server| !server.connected);
                ensure!(lost.any(|lost| (lost.pair, &lost.side) == (pair, &side.to_string())), "one has {servers:?}");
            }
            Ok(())
        })
    }

    /// Waits until the router at `position` holds exactly the routes `due` from a peer.
    pub fn await_table(&self, position: usize, peer: Peer, mut due: Vec<Route>) -> Result<()> {
        due.sort();
        let router = self.router(position);
        eventually(&format!("{}'s table from {peer:?}", router.profile.name), || {
            let held = router.table(peer)?;
            let only_in = |these: &[Route], those: &[Route]| -> String {
                these.iter().filter(|route| !those.contains(route)).map(|route| format!("\n  {route:?}")).collect()
            };
            ensure!(held == due, "it lacks:{}\nand should not have:{}", only_in(&due, &held), only_in(&held, &due));
            Ok(())
        })
    }
}

fn bgp_section(router: &Router, agent: Station) -> String {
    let Profile { passwords, ipv6_only, agent_options, .. } = router.profile;
    let password = passwords.map(|(_, agent)| format!(", password: {agent}")).unwrap_or_default();
    let addresses = router.host.station.addresses().into_iter().skip(ipv6_only.into());
    let neighbours: String = addresses.map(|address| format!("    - {{address: \"{address}\"{password}}}\n")).collect();
    format!("bgp:\n  listen: [{}, \"{}\"]\n  neighbours:\n{neighbours}{agent_options}\n", agent.ipv4(), agent.ipv6())
}
