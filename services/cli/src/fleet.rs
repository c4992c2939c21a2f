//! `ixward fleet`: the filter fleet's place in the directory.

use std::{net::IpAddr, path::PathBuf};

use anyhow::Result;
use ixward_directory::{FilterFleet, PublicKey, Server};
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    directory::read_fleet,
    output::{Output, Removed, Report, Row, joined, table},
    registry::{Client, Connection},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// State placement and all filter hosts, in place of those that are listed
    Set {
        /// YAML with `placement` and `hosts`, as under a roster's `filter-fleet`
        file: PathBuf,
    },
    /// Show the fleet, and whether the directory has it
    Show,
    /// Take the fleet out of the directory, which ends all filtering
    Remove,
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let set = async |fleet| {
        connection.open().await?.ask(Client::set_filter_fleet, proto::SetFilterFleetRequest { fleet }).await
    };
    match command {
        Command::Set { file } => {
            let fleet = read_fleet(&file)?;
            let listed = set(Some((&fleet).into())).await?.listed;
            Ok(output.print(&Fleet::new(Some(fleet), listed, String::new()))?)
        }
        Command::Show => {
            let proto::GetFilterFleetResponse { fleet, listed, problem } =
                connection.open().await?.ask(Client::get_filter_fleet, proto::GetFilterFleetRequest {}).await?;
            Ok(output.print(&Fleet::new(fleet.map(FilterFleet::try_from).transpose()?, listed, problem))?)
        }
        Command::Remove => {
            set(None).await?;
            Ok(output.print(&Removed::new("the filter fleet"))?)
        }
    }
}

#[derive(Serialize)]
struct Fleet {
    listed: bool,
    problems: Vec<String>,
    /// Placement, then the hosts.
    servers: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    role: &'static str,
    endpoint: String,
    key: PublicKey,
    addresses: Vec<IpAddr>,
}

impl Fleet {
    fn new(fleet: Option<FilterFleet>, listed: bool, problem: String) -> Self {
        let entry = |role, Server { key, endpoint }, addresses| Entry { role, endpoint, key, addresses };
        let servers = fleet.into_iter().flat_map(|FilterFleet { placement, hosts }| {
            let hosts = hosts.into_iter().map(|host| entry("host", host.server, host.addresses));
            [entry("placement", placement, Vec::new())].into_iter().chain(hosts)
        });
        Self { listed, problems: problem.lines().map(Into::into).collect(), servers: servers.collect() }
    }
}

impl Report for Fleet {
    fn lines(&self) -> Vec<String> {
        let state = match (self.servers.is_empty(), self.listed) {
            (true, true) => "There is no filter fleet.",
            (true, false) => "The fleet will leave the directory once the partner has signed.",
            (false, true) => "The directory lists the fleet.",
            (false, false) if self.problems.is_empty() => {
                "The directory will list the fleet once the partner has signed."
            }
            (false, false) => "The directory leaves out what clashes:",
        };
        let mut lines = if self.servers.is_empty() { Vec::new() } else { table(&self.servers) };
        lines.push(state.into());
        lines.extend(self.problems.iter().map(|problem| format!("  {problem}")));
        lines
    }
}

impl Row for Entry {
    const HEADINGS: &[&str] = &["ROLE", "ENDPOINT", "KEY", "ADDRESSES"];

    fn cells(&self) -> Vec<String> {
        vec![self.role.into(), self.endpoint.clone(), self.key.to_string(), joined(&self.addresses)]
    }
}
