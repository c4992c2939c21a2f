//! `ixward surelink down`.

use anyhow::{Result, bail};
use ixward_proto::surelink::RemoveLinkRequest;
use tonic::Code;

use super::Tunnel;
use super::link::parse_name;
use crate::output::Removed;

#[derive(clap::Args)]
pub struct Arguments {
    /// The other member
    #[arg(value_name = "AS", value_parser = parse_name)]
    name: String,
    #[command(flatten)]
    tunnel: Tunnel,
}

pub async fn run(Arguments { name, tunnel }: Arguments) -> Result<()> {
    let (socket, mut client) = tunnel.connect().await?;
    match client.remove_link(RemoveLinkRequest { name: name.clone() }).await {
        Err(status) if status.code() == Code::NotFound => bail!("{}", status.message()),
        answer => socket.answer(answer)?,
    };
    Ok(tunnel.output.print(&Removed::new(name))?)
}
