//! SplitBox on the lab's LAN: the operators' entries and processors, and members' networks behind their clients.

mod faults;
mod office;
mod role;
mod web;

use std::net::IpAddr;
use std::process::Command;

use anyhow::Result;
use ixward_directory::{SecretKey, Server, SplitboxHost, SplitboxRole};
use ixward_sandbox::output;
use serde_json::json;

pub use self::faults::Faults;
pub use self::office::Office;
pub use self::role::Role;
pub use self::web::{Website, upload};
use crate::lab::Lab;
use crate::network::Station;

const GRPC_PORT: u16 = 7184;

/// What the two operators run.
pub struct SplitBox {
    /// The exchange's.
    pub entries: Vec<Party>,
    /// The partner's.
    pub processors: Vec<Party>,
}

/// An entry or a processor.
pub struct Party {
    /// Its place on the LAN.
    pub station: Station,
    /// As the directory has it.
    pub listing: SplitboxHost,
    /// Its process.
    pub role: Role,
}

impl SplitBox {
    /// Has the operators list and start so many entries and processors. A third processor has IPv6 alone.
    pub fn start(lab: &Lab, entries: usize, processors: usize) -> Result<Self> {
        role::create_management_network()?;
        let entry = |index| Party::prepare(lab, "entry", index, Station::entry(index), 0);
        let processor = |index| Party::prepare(lab, "processor", index, Station::processor(index), (index == 2).into());
        let mut entries = (0..entries).map(entry).collect::<Result<Vec<_>>>()?;
        let mut processors = (0..processors).map(processor).collect::<Result<Vec<_>>>()?;
        let list = async |role, parties: &[Party]| {
            let hosts: Vec<_> = parties.iter().map(|party| party.listing.clone()).collect();
            lab.registries.list_splitbox_hosts(role, &hosts).await
        };
        lab.runtime.block_on(async {
            tokio::try_join!(list(SplitboxRole::Entry, &entries), list(SplitboxRole::Processor, &processors))
        })?;
        entries.iter_mut().chain(&mut processors).try_for_each(|party| party.role.start())?;
        Ok(Self { entries, processors })
    }

    /// The entries, and then the processors.
    pub fn parties(&self) -> impl Iterator<Item = &Party> {
        self.entries.iter().chain(&self.processors)
    }
}

impl Party {
    fn prepare(lab: &Lab, name: &'static str, index: usize, station: Station, first_family: usize) -> Result<Self> {
        let role = Role::prepare(name, station.0, &lab.folder.join(format!("{name}{index}")))?;
        role.host.cable(&station.port(), &format!("peering address {}", station.mac()))?;
        station.admit()?;
        let (key, endpoint) = (SecretKey::generate(), format!("{}:{GRPC_PORT}", role.address));
        ixward_service::write_key(&role.folder.join("host.key"), &key)?;
        let (directory, port) = (lab.registries.directory_config(), role.port(0, "peering")?);
        role.configure(json!({"key": "host.key", "listen": endpoint, "directory": directory, "port": port}))?;
        let addresses: Vec<IpAddr> = station.addresses()[first_family..].into();
        Ok(Self { station, listing: SplitboxHost { server: Server { key: key.public(), endpoint }, addresses }, role })
    }
}

fn on_hub(script: &str) -> Result<()> {
    output(Command::new("sh").args(["-ec", script])).map(drop)
}
