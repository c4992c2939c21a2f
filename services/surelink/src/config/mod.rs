//! The configuration file, which the tunnel and the monitor both read.

mod endpoint;
mod stock;
mod values;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ixward_directory::Asn;
use ixward_keying::Timers;
use ixward_service::DirectoryConfig;
use ixward_tunnel::{Options, Routes};
use serde::Deserialize;

pub use self::endpoint::Endpoint;
pub use self::stock::StockPeer;
pub use self::values::{fraction, parse_prefix};

/// After [`Config::load`] it is valid, and its paths no longer depend on its folder.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    /// Where relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
    pub key: PathBuf,
    pub directory: DirectoryConfig,
    pub endpoints: Vec<Endpoint>,
    #[serde(default = "default_socket")]
    pub socket: PathBuf,
    pub socket_group: Option<u32>,
    #[serde(default = "default_state")]
    pub state: PathBuf,
    pub monitoring: Option<SocketAddr>,
    pub device: Option<String>,
    pub threads: Option<usize>,
    #[serde(default)]
    pub routing: Routing,
    pub forwarding_sysctls: Option<PathBuf>,
    #[serde(default = "default_sampling_rate", deserialize_with = "fraction")]
    pub sampling_rate: f64,
    pub charon: Option<PathBuf>,
    #[serde(default)]
    pub keying: Timers,
    #[serde(default)]
    pub on_withdrawal: OnWithdrawal,
    #[serde(default)]
    pub relay: Relay,
    #[serde(default)]
    pub stock_peers: Vec<StockPeer>,
    #[serde(default)]
    pub monitor: crate::monitor::Config,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Routing {
    pub table: Option<u32>,
    pub priority: Option<u32>,
    pub mark: Option<u32>,
}

/// What becomes of a protected prefix that the directory stops giving the peer.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnWithdrawal {
    /// One operator can withdraw a prefix alone, and must not be able to bring its traffic into the clear.
    #[default]
    Drop,
    Direct,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Relay {
    #[serde(rename = "for")]
    pub members: Vec<Asn>,
    pub megabits_per_second: u32,
}

impl Default for Relay {
    fn default() -> Self {
        Self { members: Vec::new(), megabits_per_second: 1000 }
    }
}

fn default_socket() -> PathBuf {
    "/run/ixward/surelink.sock".into()
}

fn default_state() -> PathBuf {
    "/var/lib/ixward/surelink".into()
}

fn default_sampling_rate() -> f64 {
    0.02
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut config: Self = ixward_service::load_config(path)?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        let optional = config.charon.iter_mut().chain(&mut config.forwarding_sysctls);
        for path in [&mut config.key, &mut config.socket, &mut config.state].into_iter().chain(optional) {
            *path = folder.join(&path);
        }
        config.directory.accepted.get_or_insert_with(|| config.state.join("directory.accepted"));
        config.folder = folder;
        config.check().with_context(|| path.display().to_string())?;
        Ok(config)
    }

    pub fn plane_options(&self) -> Options {
        let defaults = Options::default();
        let bound =
            |it: &Endpoint| ixward_tunnel::Endpoint { address: it.listing.address, interface: it.interface.clone() };
        Options {
            device: self.device.clone().unwrap_or(defaults.device),
            mtu: self.endpoints.iter().map(|endpoint| endpoint.mtu).fold(defaults.mtu, u16::max),
            mark: self.routing.mark.unwrap_or(defaults.mark),
            threads: self.threads.unwrap_or(defaults.threads),
            endpoints: self.endpoints.iter().map(bound).collect(),
        }
    }

    pub fn routes(&self) -> Routes {
        let Routing { table, priority, .. } = self.routing;
        Routes::new(&self.plane_options(), table.unwrap_or(Routes::TABLE), priority.unwrap_or(Routes::PRIORITY))
    }

    pub fn endpoint_at(&self, address: SocketAddr) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.listing.address == address)
    }

    fn check(&self) -> Result<()> {
        self.directory.source(&self.folder)?;
        endpoint::check_all(&self.endpoints)?;
        stock::check_all(&self.stock_peers, &self.endpoints)?;
        self.routes().check()?;
        self.relay.check()?;
        self.keying.check().context("`keying`")?;
        self.monitor.check(self).context("`monitor`")?;
        Ok(())
    }
}

impl Relay {
    fn check(&self) -> Result<()> {
        ensure!(self.megabits_per_second > 0, "`relay.megabits-per-second` is 0: to relay nothing, remove `relay`");
        if let [first, rest @ ..] = &self.members[..] {
            ensure!(rest.iter().any(|it| it != first), "`relay.for` names {first} alone: name both ends of a link");
        }
        Ok(())
    }
}
