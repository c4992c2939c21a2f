//! `ixward surelink`: encrypted multipath links between members.

mod down;
mod history;
mod link;
mod plan;
mod status;
mod up;
mod watch;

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
    /// Show the paths' alarms and verdicts as the monitor finds them
    Watch(watch::Arguments),
    /// Work out the sampling rate that a loss threshold, a false-alarm rate and a packet rate need
    Plan(plan::Arguments),
    /// Show or delete the history of paths that members have shared with a registry, newest first
    History(history::Arguments),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Up(arguments) => up::run(arguments).await,
        Command::Status(arguments) => status::run(arguments).await,
        Command::Down(arguments) => down::run(arguments).await,
        Command::Watch(arguments) => watch::run(arguments).await,
        Command::Plan(arguments) => plan::run(arguments),
        Command::History(arguments) => history::run(arguments).await,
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
