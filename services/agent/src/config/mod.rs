//! The agent's configuration file.

mod bgp;
mod neighbour;
mod password;

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ixward_bgp::Families;
use ixward_member::DEFAULT_STALE_TIME;
use ixward_protection::splitbox;
use ixward_service::DirectoryConfig;
use ixward_transport::ControlPath;
use ixward_vetting::Filters;
pub use neighbour::{Flowspec, NeighbourConfig, RoleUse};
pub use password::Password;
use serde::{Deserialize, Deserializer};

use crate::console;
use crate::duty::Duty;

const DEFAULT_SOCKET: &str = "/run/ixward/agent.sock";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct File {
    key: PathBuf,
    directory: DirectoryConfig,
    socket: Option<PathBuf>,
    monitoring: Option<SocketAddr>,
    control_address: Option<IpAddr>,
    #[serde(default, with = "humantime_serde")]
    stale_time: Option<Duration>,
    #[serde(default)]
    instance: u8,
    #[serde(default)]
    filters: Filters,
    import_policy: Option<PathBuf>,
    bgp: bgp::Section,
    #[serde(default, deserialize_with = "present")]
    shadow: Option<Shadow>,
    #[serde(default, deserialize_with = "present")]
    filter: Option<ixward_protection::Config>,
    splitbox: Option<splitbox::Config>,
    console: Option<console::Section>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Shadow {
    classic_servers: Vec<neighbour::Entry>,
}

/// A key with no value, as a template leaves it or as `password: #1` reads, is not the same as no key.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(value: D) -> Result<Option<T>, D::Error> {
    Option::deserialize(value).map(|value| Some(value.unwrap_or_default()))
}

/// A configuration that has been checked, with its defaults filled in.
pub struct Config {
    /// Where relative paths start.
    pub folder: PathBuf,
    pub key: PathBuf,
    pub directory: DirectoryConfig,
    pub socket: PathBuf,
    pub monitoring: Option<SocketAddr>,
    pub control_path: ControlPath,
    pub stale_time: Duration,
    pub instance: u8,
    pub filters: Filters,
    pub import_policy: Option<PathBuf>,
    pub filter: Option<ixward_protection::Config>,
    pub splitbox: splitbox::Config,
    pub console: console::Config,
    pub restart_time: Duration,
    pub listen: Vec<SocketAddr>,
    pub neighbours: Vec<NeighbourConfig>,
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let file = ixward_service::load_config(path)?;
        Self::check(file, path.parent().unwrap_or(Path::new(""))).with_context(|| path.display().to_string())
    }

    fn check(file: File, folder: &Path) -> anyhow::Result<Self> {
        ensure!(file.instance < 2, "`instance` is 0, or 1 for a port's second agent");
        ensure!(
            file.control_address.is_none_or(|address| !address.is_unspecified() && !address.is_multicast()),
            "`control-address` must be one of this machine's own addresses"
        );
        let shadowed = file.shadow.as_ref().map(|shadow| &shadow.classic_servers[..]);
        let socket = folder.join(file.socket.unwrap_or(DEFAULT_SOCKET.into()));
        let config = Self {
            folder: folder.into(),
            key: folder.join(file.key),
            directory: file.directory,
            console: file.console.unwrap_or_default().check(folder, &socket)?,
            socket,
            monitoring: file.monitoring,
            control_path: file.control_address.into(),
            stale_time: file.stale_time.unwrap_or(DEFAULT_STALE_TIME),
            instance: file.instance,
            filters: file.filters,
            import_policy: file.import_policy.map(|policy| folder.join(policy)),
            filter: file.filter.map(|filter| filter.check(folder)).transpose()?,
            splitbox: file.splitbox.unwrap_or_default().check(folder)?,
            restart_time: file.bgp.restart_time()?,
            neighbours: file.bgp.neighbours(shadowed, folder)?,
            listen: file.bgp.listen(),
        };
        if let Some(sender) = config.neighbours.iter().find(|neighbour| neighbour.flowspec.is_some()) {
            let sender = format!("neighbour {} has `flowspec: true`", sender.address);
            ensure!(config.filter.is_some(), "{sender}, but there is no `filter` section to carry its flows out");
            ensure!(config.instance == 0, "{sender}, but a port's second agent holds no contracts");
        }
        for family in Families::BOTH.iter() {
            let carriers = || config.neighbours.iter().filter(|neighbour| neighbour.families.contains(family));
            let shadowed = carriers().filter(|neighbour| neighbour.duty == Duty::Shadow).count();
            ensure!(
                shadowed.max(carriers().count() - shadowed) <= 2,
                "more than two neighbours carry {family}: the limit is one router, or two classic route servers"
            );
        }
        Ok(config)
    }

    /// Finishes what depends on the directory, which says whether the agent is a gateway.
    pub fn settle(&mut self, is_gateway: bool) -> anyhow::Result<()> {
        if !is_gateway {
            return self.check_is_one_router();
        }
        ensure!(self.filter.is_none(), "this key is a gateway's, which has no prefix to protect: remove `filter`");
        for neighbour in &mut self.neighbours {
            ensure!(
                neighbour.duty == Duty::Serve,
                "this key is a gateway's, which has no shadow mode: remove `shadow`"
            );
            ensure!(neighbour.role != RoleUse::Strict, "this key is a gateway's, which has no role: remove `role`");
            neighbour.duty = Duty::Relay;
        }
        Ok(())
    }

    pub fn check_is_one_router(&self) -> anyhow::Result<()> {
        let routers = self.neighbours.iter().filter(|neighbour| neighbour.duty.faces_router());
        for family in Families::BOTH.iter() {
            let mut carriers = routers.clone().filter(|neighbour| neighbour.families.contains(family));
            if let (Some(first), Some(second)) = (carriers.next(), carriers.next()) {
                bail!(
                    "neighbours {} and {} both carry {family}, but only at a gateway may they share a family: set \
                     `families`, or run an agent for each router",
                    first.address,
                    second.address
                );
            }
        }
        Ok(())
    }
}
