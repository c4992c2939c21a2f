//! `ixward surelink`: encrypted multipath links between members.

mod down;
mod link;
mod status;
mod up;

use std::path::PathBuf;

use anyhow::Result;
use ixward_proto::surelink::link_service_client::LinkServiceClient;
use tonic::transport::Channel;

use crate::output::Output;
use crate::socket::{MAX_PAGE_BYTES, Socket};

const TUNNEL_SOCKET: &str = "/run/ixward/surelink.sock";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Consent to a link with another member, or change one. From then on its prefixes never leave in clear
    Up(up::Arguments),
    /// Show the links, their paths, and what each waits for
    Status(status::Arguments),
    /// End a link, so that its prefixes take the ordinary routes, in clear
    Down(down::Arguments),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Up(arguments) => up::run(arguments).await,
        Command::Status(arguments) => status::run(arguments).await,
        Command::Down(arguments) => down::run(arguments).await,
    }
}

#[derive(clap::Args)]
struct Tunnel {
    /// The tunnel's socket
    #[arg(long, value_name = "PATH", env = "IXWARD_SURELINK_SOCKET", default_value = TUNNEL_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Tunnel {
    async fn connect(&self) -> Result<(Socket<'_>, LinkServiceClient<Channel>)> {
        let socket = Socket { path: &self.socket, service: "tunnel" };
        let client = LinkServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
        Ok((socket, client))
    }
}
