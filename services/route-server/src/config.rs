//! The route server's configuration file.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use ixward_routes::{DEFAULT_STALE_TIME, server::Timers};
use ixward_service::DirectoryConfig;
use ixward_vetting::Filters;
use serde::{Deserialize, Deserializer, de::Error};

use crate::selection;

/// Below this, one ordinary batch and the ASPA records could cut a member off.
const LEAST_BACKLOG: usize = 16 << 20;

/// Relative paths start at the file's folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Its public half decides whether this is server A or server B.
    pub key: PathBuf,
    pub directory: DirectoryConfig,
    /// For members, and for the other server.
    pub listen: SocketAddr,
    #[serde(default = "default_socket")]
    pub socket: PathBuf,
    pub monitoring: Option<SocketAddr>,
    #[serde(default = "default_stale_time", with = "humantime_serde")]
    stale_time: Duration,
    #[serde(default = "default_restart_grace", with = "humantime_serde")]
    restart_grace: Duration,
    /// The unread bytes past which a member is cut off.
    #[serde(default = "default_max_backlog", deserialize_with = "backlog")]
    pub max_backlog: usize,
    #[serde(default)]
    pub filters: Filters,
    pub rpki: Option<ixward_rtr::Config>,
    #[serde(default, deserialize_with = "selection::Config::section")]
    pub selection: Option<selection::Config>,
}

impl Config {
    pub fn timers(&self) -> Timers {
        Timers { stale_time: self.stale_time, restart_grace: self.restart_grace }
    }
}

fn default_socket() -> PathBuf {
    "/run/ixward/route-server.sock".into()
}

fn default_stale_time() -> Duration {
    DEFAULT_STALE_TIME
}

/// Long enough for an agent to notice by keepalive that a server has gone, and to connect again.
fn default_restart_grace() -> Duration {
    Duration::from_secs(60)
}

/// About a million routes.
fn default_max_backlog() -> usize {
    128 << 20
}

fn backlog<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    match usize::deserialize(deserializer)? {
        bytes @ LEAST_BACKLOG.. => Ok(bytes),
        bytes => Err(D::Error::custom(format!("max-backlog is in bytes and at least {LEAST_BACKLOG}, not {bytes}"))),
    }
}
