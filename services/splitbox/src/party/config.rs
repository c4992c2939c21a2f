//! The configuration file of an entry or a processor. Relative paths start at its folder.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ixward_directory::Endpoint;
use ixward_matching::{MAX_CORES, MAX_MASKS, MAX_ROWS};
use ixward_packetio::{PortConfig, assign_pci};
use ixward_service::DirectoryConfig;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    pub key: PathBuf,
    pub listen: SocketAddr,
    /// Which of the directory's hosts this is, where several have its key.
    pub advertise: Option<Endpoint>,
    pub monitoring: Option<SocketAddr>,
    pub directory: DirectoryConfig,
    pub port: PortConfig,
    #[serde(default)]
    pub quotas: Quotas,
}

/// For each member, but for the last.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Quotas {
    pub rows: usize,
    pub masks: usize,
    pub prefixes: usize,
    /// At a processor, with those that are ending.
    pub epochs: usize,
    pub set_ups_per_minute: u32,
    /// The packets and tokens that an entry sends.
    pub megabits_per_second: u32,
    /// For all members' epochs at a processor.
    pub total_memory_mib: u32,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            rows: 100_000,
            masks: 256,
            prefixes: 1024,
            epochs: 8,
            set_ups_per_minute: 60,
            megabits_per_second: 2500,
            total_memory_mib: 768,
        }
    }
}

/// What differs between hosts that share one file.
#[derive(clap::Args)]
pub struct Overrides {
    /// This host's endpoint in the directory, in place of `advertise`.
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<Endpoint>,
    /// The environment variable that holds `port.pci`, as the SR-IOV device plugin sets it.
    #[arg(long, value_name = "NAME")]
    pci_variable: Option<String>,
}

impl Config {
    pub fn apply(&mut self, Overrides { advertise, pci_variable }: Overrides) -> Result<()> {
        self.advertise = advertise.or(self.advertise.take());
        Ok(pci_variable.map_or(Ok(()), |variable| assign_pci(&variable, &mut [&mut self.port]))?)
    }

    pub fn check(&self) -> Result<()> {
        self.port.check()?;
        self.directory.source(Path::new(""))?;
        ensure!(usize::from(self.port.queues) <= MAX_CORES, "port.queues is above the limit of {MAX_CORES}");
        ensure!(self.port.mtu >= 1500, "port.mtu is below the 1500 that datagrams need");
        let Quotas { rows, masks, prefixes, epochs, set_ups_per_minute, megabits_per_second, total_memory_mib } =
            self.quotas;
        ensure!((1..=MAX_ROWS).contains(&rows), "quotas.rows is from 1 to {MAX_ROWS}");
        ensure!((4..=MAX_MASKS).contains(&masks), "quotas.masks is from 4 to {MAX_MASKS}");
        ensure!(epochs >= 3, "quotas.epochs is at least 3: one in force, one at an entry that is being left, one new");
        ensure!(prefixes > 0 && set_ups_per_minute > 0, "quotas.prefixes and set-ups-per-minute must be above 0");
        ensure!((1..=400_000).contains(&megabits_per_second), "quotas.megabits-per-second is from 1 to 400000");
        ensure!(total_memory_mib >= 16, "quotas.total-memory-mib is at least 16");
        Ok(())
    }
}
