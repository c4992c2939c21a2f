//! `ixward filter stop`.

use anyhow::Result;
use ipnet::IpNet;
use ixward_proto::agent::StopContractsRequest;

use super::outcome::{self, Outcome};
use super::parse_prefix;
use crate::agent::Agent;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).args(["prefixes", "all"]))]
pub struct Arguments {
    /// The protected prefixes, as `ixward filter status` shows them
    #[arg(value_name = "PREFIX", value_parser = parse_prefix)]
    prefixes: Vec<IpNet>,
    /// Every prefix
    #[arg(long)]
    all: bool,
    /// End the standby, and not the applied rules
    #[arg(long)]
    standby: bool,
    #[command(flatten)]
    agent: Agent,
}

pub async fn run(Arguments { prefixes, standby, agent, .. }: Arguments) -> Result<()> {
    let socket = agent.socket();
    let request = StopContractsRequest { prefixes: prefixes.iter().map(ToString::to_string).collect(), standby };
    let mut client = outcome::connect(&socket).await?;
    let stopped = socket.answer(client.stop_contracts(request).await)?.prefixes;
    Outcome::wait(&socket, &mut client, &stopped).await?.conclude(agent.output, "The agent keeps trying")
}
