//! An exchange whose members each have a real router and an agent process, and enrol with both operators' registries.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ixward_directory::Side;
use ixward_lab::{Port, Registries, Servers, program};
use ixward_proto::agent::agent_service_client::AgentServiceClient;
use ixward_proto::agent::{GetStatusRequest, GetStatusResponse};
use tokio::runtime::Runtime;

use crate::network::{self, Host, Station};
use crate::process::{Daemon, eventually, output};
use crate::route::Route;
use crate::router::{Profile, ROUTE_SERVER_ASN, Router};

/// An agent's station is this far above its router's.
const AGENT_OFFSET: u8 = 100;

/// Two registries, two route servers and their members. It needs a [`crate::Sandbox`] to itself.
pub struct Lab {
    /// By position in the directory.
    pub members: Vec<Member>,
    /// The route servers.
    pub servers: Servers,
    /// The registries, and their PostgreSQL.
    pub registries: Registries,
    /// For the asynchronous methods of those two.
    pub runtime: Runtime,
    folder: PathBuf,
}

/// A router and its agent, each on its own host.
pub struct Member {
    /// The member's router.
    pub router: Router,
    /// Where the agent runs.
    pub agent_host: Host,
    _agent: Daemon,
}

impl Member {
    /// The agent's API socket, in the member's folder.
    pub const SOCKET: &str = "agent.sock";
}

impl Lab {
    /// Starts everything in a sandbox's `folder`. Sessions come up a moment later.
    pub fn start(folder: &Path, profiles: &[Profile]) -> Result<Self> {
        network::create_lan()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ports = profiles.iter().enumerate().map(port).collect::<Result<Vec<_>>>()?;
        let registries = runtime.block_on(Registries::start(folder, ROUTE_SERVER_ASN, Station::HUB.ipv4().into()))?;
        runtime.block_on(registries.import(&ports))?;
        let servers = runtime.block_on(registries.start_servers())?;
        let mut lab = Self { members: Vec::new(), servers, registries, runtime, folder: folder.to_owned() };
        profiles.iter().try_for_each(|profile| lab.connect(profile))?;
        Ok(lab)
    }

    /// Has both operators import one more member, which then enrols and starts.
    pub fn join(&mut self, profile: &Profile) -> Result<()> {
        self.runtime.block_on(self.registries.import(&[port((self.members.len(), profile))?]))?;
        self.connect(profile)
    }

    /// The router of the member at `position`.
    pub fn router(&self, position: usize) -> &Router {
        &self.members[position].router
    }

    /// Every router, by position.
    pub fn routers(&self) -> impl Iterator<Item = &Router> {
        self.members.iter().map(|member| &member.router)
    }

    /// Waits until the member at `position` has both BGP sessions, and its agent is in step with both servers.
    pub fn await_member(&self, position: usize) -> Result<()> {
        let router = self.router(position);
        eventually(&format!("{} to connect", router.profile.name), || {
            ensure!(router.sessions()? == router.agent.addresses().len(), "a BGP session is down");
            let status = self.agent_status(position)?;
            ensure!(status.synchronised && status.stale_routes == 0, "its agent has not caught up: {status:?}");
            Ok(())
        })
    }

    /// [`Self::await_member`], for all.
    pub fn await_members(&self) -> Result<()> {
        (0..self.members.len()).try_for_each(|position| self.await_member(position))
    }

    /// Waits until every agent has noticed that a server is down.
    pub fn await_outage(&self, side: Side) -> Result<()> {
        eventually(&format!("the agents to miss server {side}"), || {
            for position in 0..self.members.len() {
                let status = self.agent_status(position)?;
                ensure!(!status.synchronised && !status.servers[side.index()].connected, "one has not: {status:?}");
            }
            Ok(())
        })
    }

    /// Waits until the router at `position` holds exactly the routes `due`.
    pub fn await_table(&self, position: usize, mut due: Vec<Route>) -> Result<()> {
        due.sort();
        let router = self.router(position);
        eventually(&format!("{}'s table", router.profile.name), || {
            let held = router.table()?;
            let only_in = |these: &[Route], those: &[Route]| -> String {
                these.iter().filter(|route| !those.contains(route)).map(|route| format!("\n  {route:?}")).collect()
            };
            ensure!(held == due, "it lacks:{}\nand should not have:{}", only_in(&due, &held), only_in(&held, &due));
            Ok(())
        })
    }

    fn agent_status(&self, position: usize) -> Result<GetStatusResponse> {
        self.runtime.block_on(async {
            let channel = ixward_transport::connect_local(&self.router(position).file(Member::SOCKET)).await?;
            Ok(AgentServiceClient::new(channel).get_status(GetStatusRequest {}).await?.into_inner())
        })
    }

    fn connect(&mut self, profile: &Profile) -> Result<()> {
        let position = self.members.len();
        let folder = self.folder.join(profile.name.to_lowercase());
        fs::create_dir(&folder)?;
        let station = router_station(position)?;
        let agent_host = Host::attach(Station(station.0 + AGENT_OFFSET))?;
        let mut router = Router::new(profile.clone(), Host::attach(station)?, agent_host.station, &folder);

        let directory = self.enrol(&agent_host, &folder.join("agent.key"), station)?;
        let config = folder.join("agent.yaml");
        fs::write(&config, directory + &agent_config(&router))?;
        let mut command = agent_host.command(program("ixward-agent")?);
        let agent = Daemon::spawn(command.arg("--config").arg(config), &folder.join("agent.log"))?;

        router.start()?;
        self.members.push(Member { router, agent_host, _agent: agent });
        Ok(())
    }

    /// Runs `ixward enrol` with a token from each operator, and gives the section of configuration that it prints.
    /// Waiting for the listing makes positions follow the order of joining.
    fn enrol(&self, host: &Host, key: &Path, router: Station) -> Result<String> {
        let mut command = host.command(program("ixward")?);
        command.args(["enrol", "--wait", "--key"]).arg(key);
        for (side, variable) in [(Side::A, "IXWARD_EXCHANGE"), (Side::B, "IXWARD_PARTNER")] {
            let registry = &self.registries[side];
            command.env(variable, registry.address.endpoint.as_str());
            command.envs(registry.address.ca.iter().map(|ca| (format!("{variable}_CA"), ca)));
            command.env(format!("{variable}_TOKEN"), self.runtime.block_on(registry.token(router.ipv4().into()))?);
        }
        output(&mut command)
    }
}

fn agent_config(router: &Router) -> String {
    let password = router.profile.passwords.map(|(_, agent)| format!(", password: {agent}")).unwrap_or_default();
    format!(
        r#"key: agent.key
socket: {}
bgp:
  listen: ["{}:179", "[{}]:179"]
  neighbours:
    - {{address: "{}", families: [ipv4]{password}}}
    - {{address: "{}", families: [ipv6]{password}}}
"#,
        Member::SOCKET,
        router.agent.ipv4(),
        router.agent.ipv6(),
        router.host.station.ipv4(),
        router.host.station.ipv6(),
    )
}

fn router_station(position: usize) -> Result<Station> {
    ensure!(position < AGENT_OFFSET.into(), "the LAN has room for {AGENT_OFFSET} members");
    Ok(Station(position as u8 + 1))
}

fn port((position, profile): (usize, &Profile)) -> Result<Port> {
    let addresses = router_station(position)?.addresses().into();
    Ok(Port { asn: profile.asn, name: profile.name.to_owned(), addresses })
}
