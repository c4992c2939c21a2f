//! `ixward fleet`: the filter fleet's place in the directory.

use std::path::PathBuf;

use anyhow::Result;
use ixward_directory::FilterFleet;
use ixward_proto::registry as proto;

use crate::{
    directory::read_fleet,
    hosts::{Entry, Stated},
    output::{Output, Removed},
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
            Ok(output.print(&stated(Some(fleet), listed, ""))?)
        }
        Command::Show => {
            let proto::GetFilterFleetResponse { fleet, listed, problem } =
                connection.open().await?.ask(Client::get_filter_fleet, proto::GetFilterFleetRequest {}).await?;
            Ok(output.print(&stated(fleet.map(FilterFleet::try_from).transpose()?, listed, &problem))?)
        }
        Command::Remove => {
            set(None).await?;
            Ok(output.print(&Removed::new("the filter fleet"))?)
        }
    }
}

fn stated(fleet: Option<FilterFleet>, listed: bool, problem: &str) -> Stated {
    let servers = fleet.into_iter().flat_map(|FilterFleet { placement, hosts }| {
        let hosts = hosts.into_iter().map(|host| Entry::new("host", host.server, host.addresses));
        [Entry::new("placement", placement, Vec::new())].into_iter().chain(hosts)
    });
    Stated::new("filter fleet", servers, listed, problem)
}
