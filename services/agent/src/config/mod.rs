//! The agent's configuration file.

mod bgp;
mod password;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
pub use bgp::NeighbourConfig;
use ixward_member::DEFAULT_STALE_TIME;
use ixward_service::DirectoryConfig;
pub use password::Password;
use serde::Deserialize;

const DEFAULT_SOCKET: &str = "/run/ixward/agent.sock";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct File {
    key: PathBuf,
    directory: DirectoryConfig,
    socket: Option<PathBuf>,
    monitoring: Option<SocketAddr>,
    #[serde(default, with = "humantime_serde")]
    stale_time: Option<Duration>,
    bgp: bgp::Section,
}

/// A configuration that has been checked, with its defaults filled in.
pub struct Config {
    /// Where relative paths start.
    pub folder: PathBuf,
    pub key: PathBuf,
    pub directory: DirectoryConfig,
    pub socket: PathBuf,
    pub monitoring: Option<SocketAddr>,
    pub stale_time: Duration,
    pub listen: Vec<SocketAddr>,
    pub neighbours: Vec<NeighbourConfig>,
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let file: File = ixward_service::load_config(path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        Ok(Self {
            folder: folder.into(),
            key: folder.join(file.key),
            directory: file.directory,
            socket: folder.join(file.socket.unwrap_or(DEFAULT_SOCKET.into())),
            monitoring: file.monitoring,
            stale_time: file.stale_time.unwrap_or(DEFAULT_STALE_TIME),
            neighbours: file.bgp.neighbours(folder).with_context(|| path.display().to_string())?,
            listen: file.bgp.listen(),
        })
    }
}
