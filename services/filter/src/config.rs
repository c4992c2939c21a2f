//! The configuration file. Relative paths start at its folder.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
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
    /// On the peering LAN. If empty, they are those that the directory lists for `placement.advertise`.
    #[serde(default)]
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
    /// In place of the directory's, for a shorter way to it.
    pub endpoint: Option<Endpoint>,
    /// In place of the directory's.
    pub key: Option<PublicKey>,
    /// Where members reach this instance. The command line can give it too.
    pub advertise: Option<Endpoint>,
    /// What this instance can filter.
    pub gigabits_per_second: f64,
}

/// What differs between instances that share one file.
#[derive(clap::Args)]
pub struct Overrides {
    /// Where members reach this instance, in place of `placement.advertise`.
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<Endpoint>,
    /// The environment variable that holds `port.pci`, as the SR-IOV device plugin sets it.
    #[arg(long, value_name = "NAME")]
    pci_variable: Option<String>,
}

fn memory_mib() -> u16 {
    256
}

fn member_memory_mib() -> u16 {
    64
}

impl Config {
    pub fn apply(&mut self, overrides: Overrides) -> Result<()> {
        if let Some(advertise) = overrides.advertise {
            self.placement.as_mut().context("--advertise needs a `placement` section")?.advertise = Some(advertise);
        }
        if let Some(name) = overrides.pci_variable {
            ixward_packetio::assign_pci(&name, &mut [&mut self.port])?;
        }
        Ok(())
    }

    /// Where members reach the instance, if it is part of a fleet.
    pub fn advertised(&self) -> Option<String> {
        Some(self.placement.as_ref()?.advertise.as_ref()?.as_str().into())
    }

    pub fn check(&self) -> Result<()> {
        self.port.check()?;
        self.directory.source(Path::new(""))?;
        ensure!(usize::from(self.port.queues) <= MAX_CORES, "port.queues is above the limit of {MAX_CORES}");
        match &self.placement {
            Some(placement) => ensure!(placement.advertise.is_some(), "set placement.advertise, or give --advertise"),
            None => {
                ensure!(!self.addresses.is_empty(), "addresses is empty, so no neighbour could send to this instance")
            }
        }
        ensure!(self.memory_mib > 0 && self.member_memory_mib > 0, "memory-mib and member-memory-mib must be above 0");
        let speed = self.placement.as_ref().map(|placement| placement.gigabits_per_second);
        ensure!(speed.is_none_or(|it| it > 0.0 && it.is_finite()), "placement.gigabits-per-second must be above 0");
        Ok(())
    }
}
