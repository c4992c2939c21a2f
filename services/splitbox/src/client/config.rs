//! The client's configuration file. Relative paths start at its folder.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::{Endpoint, MAX_ADDRESSES};
use ixward_functions::Limits;
use ixward_matching::MAX_PROCESSORS;
use ixward_packetio::{Opened, PortConfig, assign_pci};
use ixward_service::DirectoryConfig;
use ixward_splitting::Side;
use serde::Deserialize;

use crate::ownership::has_family;

/// As many as an agent steers.
const MAX_PREFIXES: usize = 1024;
const MAX_CONNECTIONS: u32 = 1 << 24;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    /// The port's key.
    pub key: PathBuf,
    pub directory: DirectoryConfig,
    #[serde(default = "state")]
    pub state: PathBuf,
    #[serde(default = "socket")]
    pub socket: PathBuf,
    /// Followed in place of `ixward splitbox apply`.
    pub rules: Option<PathBuf>,
    #[serde(default)]
    pub steering: Steering,
    #[serde(default = "agent_socket")]
    pub agent_socket: PathBuf,
    pub monitoring: Option<SocketAddr>,
    pub control_address: Option<IpAddr>,
    pub prefixes: Vec<IpNet>,
    #[serde(default = "processors")]
    pub processors: usize,
    /// If any are named, only these are used, and the first is preferred.
    #[serde(default)]
    pub entries: Vec<Endpoint>,
    #[serde(default)]
    pub on_failure: OnFailure,
    pub outside: SideConfig,
    pub inside: SideConfig,
    #[serde(default)]
    pub connections: Connections,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Steering {
    #[default]
    Agent,
    Manual,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnFailure {
    #[default]
    Drop,
    Direct,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct SideConfig {
    pub port: PortConfig,
    pub addresses: Vec<IpNet>,
    #[serde(default)]
    pub gateways: Vec<IpAddr>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Connections {
    inbound: Option<u32>,
    outbound: Option<u32>,
}

fn state() -> PathBuf {
    "/var/lib/ixward/splitbox".into()
}

fn socket() -> PathBuf {
    "/run/ixward/splitbox.sock".into()
}

fn agent_socket() -> PathBuf {
    "/run/ixward/agent.sock".into()
}

fn processors() -> usize {
    2
}

/// What is known only when a pod starts.
#[derive(clap::Args)]
pub struct Overrides {
    /// The environment variable that holds `outside.port.pci`, as the SR-IOV device plugin sets it.
    #[arg(long, value_name = "NAME")]
    outside_pci_variable: Option<String>,
    /// Likewise for `inside`. If both name one variable, its first device is `outside` and its second `inside`.
    #[arg(long, value_name = "NAME")]
    inside_pci_variable: Option<String>,
}

impl Config {
    pub fn load(path: &Path, overrides: Overrides) -> Result<Self> {
        let mut config: Self = ixward_service::load_config(path)?;
        let (outside, inside) = (&mut config.outside.port, &mut config.inside.port);
        match (overrides.outside_pci_variable, overrides.inside_pci_variable) {
            (Some(first), Some(second)) if first == second => assign_pci(&first, &mut [outside, inside])?,
            (first, second) => {
                first.map_or(Ok(()), |variable| assign_pci(&variable, &mut [outside]))?;
                second.map_or(Ok(()), |variable| assign_pci(&variable, &mut [inside]))?;
            }
        }
        config.prefixes.sort_unstable();
        config.prefixes.dedup();
        config.check().with_context(|| path.display().to_string())?;
        config.directory.accepted.get_or_insert_with(|| config.state.join("directory.accepted"));
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        self.directory.source(Path::new(""))?;
        self.outside.check().context("outside")?;
        self.inside.check().context("inside")?;
        ensure!(self.outside.port.mtu >= 1500, "outside.port.mtu is below the 1500 that datagrams need");
        ensure!(self.inside.port.mtu <= self.outside.port.mtu, ixward_splitting::Error::Mtu);
        ensure!((1..=MAX_PREFIXES).contains(&self.prefixes.len()), "prefixes must list from 1 to {MAX_PREFIXES}");
        for prefix in &self.prefixes {
            ensure!(*prefix == prefix.trunc(), "prefixes: {prefix} has host bits set: is it {}?", prefix.trunc());
        }
        let processors = 2..=MAX_PROCESSORS;
        ensure!(
            processors.contains(&self.processors),
            "processors is from 2 to {MAX_PROCESSORS}: one would learn too much"
        );
        ensure!(
            self.steering == Steering::Agent || !self.entries.is_empty(),
            "with `steering: manual`, name in `entries` the entry to which you route"
        );
        let Limits { inbound_connections, outbound_connections } = self.connections.limits();
        let are_bounded =
            [inbound_connections, outbound_connections].iter().all(|it| (1..=MAX_CONNECTIONS).contains(it));
        ensure!(are_bounded, "connections.inbound and connections.outbound are from 1 to {MAX_CONNECTIONS}");
        Ok(())
    }
}

impl SideConfig {
    fn check(&self) -> Result<()> {
        self.port.check()?;
        ensure!(self.port.queues == 1, "a client's port has one queue");
        ensure!((1..=MAX_ADDRESSES).contains(&self.addresses.len()), "addresses must list from 1 to {MAX_ADDRESSES}");
        for &gateway in &self.gateways {
            ensure!(has_family(&self.own(), gateway), "there is no address in the family of the gateway {gateway}");
        }
        Ok(())
    }

    pub fn own(&self) -> Vec<IpAddr> {
        self.addresses.iter().map(IpNet::addr).collect()
    }

    pub fn on(&self, port: Opened) -> Side {
        Side { port, mtu: self.port.mtu, addresses: self.addresses.clone(), gateways: self.gateways.clone() }
    }
}

impl Connections {
    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            inbound_connections: self.inbound.unwrap_or(usual.inbound_connections),
            outbound_connections: self.outbound.unwrap_or(usual.outbound_connections),
        }
    }
}
