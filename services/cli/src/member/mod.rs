//! `ixward member`: what an operator's registry knows about the members.

mod dispute;
mod import;
mod keys;
mod port;
mod prefixes;
mod set;

use std::num::NonZeroU32;

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

pub use self::port::Port;
use crate::{
    output::{Output, Removed, Report, Row, joined, or_dash, table},
    registry::{Client, Connection, PAGE_SIZE, print_pages},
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
    /// Apply an IX-F member export, whole or not at all
    Import(import::Import),
    /// List the members
    List,
    /// Show a member and its ports
    Show {
        /// The member's AS number
        asn: Asn,
    },
    /// Add a member, or rename one
    Add {
        /// The member's AS number
        asn: Asn,
        /// Its name for people
        #[arg(long)]
        name: String,
    },
    /// Make a member the gateway, or set its prefix limits
    Set(set::Set),
    /// Remove a member with its ports, from the directory too
    Remove {
        /// The member's AS number
        asn: Asn,
    },
    /// List, add, change and remove ports
    #[command(subcommand)]
    Port(port::Command),
    /// Make the one-time token with which a port enrols its key with this operator
    Token(keys::Token),
    /// End a member key for good. It needs no word from the other operator
    Revoke(keys::Revoke),
    /// Import and list what members may announce
    #[command(subcommand)]
    Prefixes(prefixes::Command),
    /// List the records on which the two operators differ
    Disputes,
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let registry = &connection.open().await?;
    let print = |member: Option<proto::Member>| Ok(output.print(&Member::from(member.unwrap_or_default()))?);
    match command {
        Command::Import(import) => import.run(registry, output).await,
        Command::List => {
            let page = async |page_token| {
                let request = proto::ListMembersRequest { page_size: PAGE_SIZE, page_token, ..Default::default() };
                registry.ask(Client::list_members, request).await.map(|page| (page.members, page.next_page_token))
            };
            print_pages::<_, Member>(output, page).await
        }
        Command::Show { asn } => {
            print(registry.ask(Client::get_member, proto::GetMemberRequest { asn: asn.0 }).await?.member)
        }
        Command::Add { asn, name } => {
            print(registry.ask(Client::put_member, proto::PutMemberRequest { asn: asn.0, name }).await?.member)
        }
        Command::Set(set) => {
            print(registry.ask(Client::update_member, proto::UpdateMemberRequest::from(set)).await?.member)
        }
        Command::Remove { asn } => {
            registry.ask(Client::delete_member, proto::DeleteMemberRequest { asn: asn.0 }).await?;
            Ok(output.print(&Removed::new(asn))?)
        }
        Command::Port(command) => port::run(command, registry, output).await,
        Command::Token(token) => token.run(registry, output).await,
        Command::Revoke(revoke) => revoke.run(registry, output).await,
        Command::Prefixes(command) => prefixes::run(command, registry, output).await,
        Command::Disputes => dispute::list(registry, output).await,
    }
}

#[derive(Serialize)]
struct Member {
    asn: u32,
    name: String,
    gateway: bool,
    max_prefixes_ipv4: Option<NonZeroU32>,
    max_prefixes_ipv6: Option<NonZeroU32>,
    ports: Vec<Port>,
}

impl From<proto::Member> for Member {
    fn from(member: proto::Member) -> Self {
        Self {
            asn: member.asn,
            name: member.name,
            gateway: member.gateway,
            max_prefixes_ipv4: NonZeroU32::new(member.max_prefixes_ipv4),
            max_prefixes_ipv6: NonZeroU32::new(member.max_prefixes_ipv6),
            ports: member.ports.into_iter().map(Port::from).collect(),
        }
    }
}

impl Row for Member {
    const HEADINGS: &[&str] = &["MEMBER", "PORTS", "STATE", "NAME"];

    fn cells(&self) -> Vec<String> {
        let addresses: Vec<_> = self.ports.iter().filter_map(|port| port.addresses.first()).collect();
        let states: Vec<_> = self.ports.iter().map(|port| &port.state).collect();
        vec![Asn(self.asn).to_string(), joined(&addresses), joined(&states), or_dash(&self.name)]
    }
}

impl Report for Member {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Member  {}", Asn(self.asn)), format!("Name    {}", or_dash(&self.name))];
        let [ipv4, ipv6] = [self.max_prefixes_ipv4, self.max_prefixes_ipv6].map(|limit| joined(limit.as_slice()));
        lines.push(format!("Limits  IPv4 {ipv4}, IPv6 {ipv6}"));
        if self.gateway {
            lines.push("Role    gateway".into());
        }
        if !self.ports.is_empty() {
            lines.push(String::new());
            lines.extend(table(&self.ports));
        }
        lines
    }
}
