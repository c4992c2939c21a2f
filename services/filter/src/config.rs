//! The configuration file. Relative paths start at its folder.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ixward_attest::PccsConfig;
use ixward_directory::{Endpoint, PublicKey};
use ixward_enclave::MAX_CORES;
use ixward_packetio::PortConfig;
use ixward_service::DirectoryConfig;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    /// The host's key, which it proves in TLS. It is not the enclave's.
    pub key: PathBuf,
    pub listen: SocketAddr,
    pub monitoring: Option<SocketAddr>,
    pub directory: DirectoryConfig,
    pub port: PortConfig,
    /// On the peering LAN.
    pub addresses: Vec<IpAddr>,
    pub enclave: Backend,
    #[serde(default = "memory_mib")]
    pub memory_mib: u16,
    #[serde(default = "member_memory_mib")]
    pub member_memory_mib: u16,
    /// Without it, any member may install slices for its prefixes.
    pub placement: Option<Placement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Backend {
    Sgx(Sgx),
    Simulated { authority: PathBuf },
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Sgx {
    /// The enclave's `.sgxs` file.
    pub image: PathBuf,
    pub pccs: PccsConfig,
    /// A folder that keeps collateral while the PCCS is down.
    pub collateral: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Placement {
    pub endpoint: Endpoint,
    pub key: PublicKey,
    /// Where members reach this instance.
    pub advertise: Endpoint,
    /// What this instance can filter.
    pub gigabits_per_second: f64,
}

fn memory_mib() -> u16 {
    256
}

fn member_memory_mib() -> u16 {
    64
}

impl Config {
    pub fn check(&self) -> Result<()> {
        self.port.check()?;
        ensure!(usize::from(self.port.queues) <= MAX_CORES, "port.queues is above the limit of {MAX_CORES}");
        ensure!(!self.addresses.is_empty(), "addresses is empty, so no neighbour could send to this instance");
        ensure!(self.memory_mib > 0 && self.member_memory_mib > 0, "memory-mib and member-memory-mib must be above 0");
        ensure!(
            self.directory.registries.is_empty() && self.directory.file.is_some(),
            "a filter reads the directory from directory.file, since registries serve only the keys that it lists"
        );
        let speed = self.placement.as_ref().map(|placement| placement.gigabits_per_second);
        ensure!(speed.is_none_or(|it| it > 0.0 && it.is_finite()), "placement.gigabits-per-second must be above 0");
        Ok(())
    }
}
