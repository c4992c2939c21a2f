//! `ixward splitbox hosts`: an operator's entries or processors in the directory.

use std::path::PathBuf;

use anyhow::Result;
use ixward_directory::SplitboxHost;
use ixward_proto::registry::{self as proto, SplitboxRole};

use crate::{
    directory::read_splitbox_hosts,
    hosts::{Entry, Stated},
    output::{Output, Removed},
    registry::{Client, Connection},
    values::word_in,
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
    /// State all of this operator's hosts, in place of those that are listed
    Set {
        /// YAML with `entries` for the exchange, or `processors` for the partner, as under a roster's `splitbox`
        file: PathBuf,
    },
    /// Show this operator's hosts, and whether the directory has them
    Show,
    /// Take this operator's hosts out of the directory, which ends SplitBox for every member
    Remove,
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let set = async |request| connection.open().await?.ask(Client::set_splitbox_hosts, request).await;
    match command {
        Command::Set { file } => {
            let (role, hosts) = read_splitbox_hosts(&file)?;
            let role = SplitboxRole::from(role);
            let request =
                proto::SetSplitboxHostsRequest { role: role.into(), hosts: hosts.iter().map(Into::into).collect() };
            let listed = set(request).await?.listed;
            Ok(output.print(&stated(role, hosts, listed, ""))?)
        }
        Command::Show => {
            let answer =
                connection.open().await?.ask(Client::get_splitbox_hosts, proto::GetSplitboxHostsRequest {}).await?;
            let role = answer.role();
            let hosts = answer.hosts.into_iter().map(SplitboxHost::try_from).collect::<Result<_, _>>()?;
            Ok(output.print(&stated(role, hosts, answer.listed, &answer.problem))?)
        }
        Command::Remove => {
            set(proto::SetSplitboxHostsRequest::default()).await?;
            Ok(output.print(&Removed::new("this operator's SplitBox hosts"))?)
        }
    }
}

fn stated(role: SplitboxRole, hosts: Vec<SplitboxHost>, listed: bool, problem: &str) -> Stated {
    let subject = if role == SplitboxRole::Entry { "SplitBox entries" } else { "SplitBox processors" };
    let role = word_in(role.as_str_name(), "SPLITBOX_ROLE_");
    Stated::new(subject, hosts.into_iter().map(|host| Entry::new(&role, host.server, host.addresses)), listed, problem)
}
