//! `ixward server`: what a route server shows its operator.

use std::path::PathBuf;

use anyhow::Result;
use ixward_proto::routes::{self as proto, operator_service_client::OperatorServiceClient};
use serde::Serialize;

use crate::{
    output::{Output, Report, Row, table},
    socket::{MAX_PAGE_BYTES, Socket},
};

/// How much of a ciphertext and of a share the table shows. JSON has all of both.
const SHOWN_HEX_DIGITS: usize = 16;
const SHOWN_BITS: usize = 32;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show all that the server knows about each route
    Routes(Arguments),
    /// Show the link to the other server, and each member's session
    Status(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The route server's socket
    #[arg(long, value_name = "PATH", default_value = "/run/ixward/route-server.sock")]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Routes(arguments) | Command::Status(arguments)) = &command;
    let socket = Socket { path: &arguments.socket, service: "route server" };
    let mut client = OperatorServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
    match command {
        Command::Routes(_) => {
            let answer = client.list_sealed_routes(proto::ListSealedRoutesRequest {}).await;
            socket.print_pages::<_, _, SealedRoute>(answer, |page| page.routes, arguments.output).await
        }
        Command::Status(_) => {
            let status = socket.answer(client.get_status(proto::GetStatusRequest {}).await)?;
            Ok(arguments.output.print(&Status::from(status))?)
        }
    }
}

#[derive(Serialize)]
struct SealedRoute {
    prefix: String,
    announcer_asn: u32,
    announcer_address: String,
    origin_asn: Option<u32>,
    /// In hexadecimal.
    sealed: String,
    /// A `0` or `1` for each position, from position 0.
    export_share: String,
}

impl From<proto::SealedRouteView> for SealedRoute {
    fn from(route: proto::SealedRouteView) -> Self {
        let bits =
            route.export_share.iter().flat_map(|byte| (0..8).map(move |bit| char::from(b'0' + (byte >> bit & 1))));
        Self {
            prefix: route.prefix,
            announcer_asn: route.announcer_asn,
            announcer_address: route.announcer_address,
            origin_asn: Some(route.origin_asn).filter(|&asn| asn != 0),
            sealed: hex::encode(&route.sealed),
            export_share: bits.take(route.width as usize).collect(),
        }
    }
}

impl Row for SealedRoute {
    const HEADINGS: &[&str] = &["PREFIX", "FROM", "ADDRESS", "ORIGIN", "BYTES", "SEALED", "EXPORT SHARE"];

    fn cells(&self) -> Vec<String> {
        let start =
            |text: &str, length| if text.len() > length { format!("{}...", &text[..length]) } else { text.into() };
        vec![
            self.prefix.clone(),
            format!("AS{}", self.announcer_asn),
            self.announcer_address.clone(),
            self.origin_asn.map_or("-".into(), |asn| format!("AS{asn}")),
            (self.sealed.len() / 2).to_string(),
            start(&self.sealed, SHOWN_HEX_DIGITS),
            start(&self.export_share, SHOWN_BITS),
        ]
    }
}

#[derive(Serialize)]
struct Status {
    side: String,
    paired: bool,
    directory_version: u64,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    asn: u32,
    address: String,
    connected: bool,
    in_session: bool,
    routes: u64,
}

impl From<proto::GetStatusResponse> for Status {
    fn from(status: proto::GetStatusResponse) -> Self {
        let members = status.members.into_iter().map(|member| Member {
            asn: member.asn,
            address: member.address,
            connected: member.connected,
            in_session: member.in_session,
            routes: member.routes,
        });
        let (side, paired, directory_version) = (status.side, status.paired, status.directory_version);
        Self { side, paired, directory_version, members: members.collect() }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let in_session = self.members.iter().filter(|member| member.in_session).count();
        let mut lines = vec![
            format!("Server     {}", self.side),
            format!("State      {}", if self.paired { "paired" } else { "no link to the other server" }),
            format!("Directory  version {}", self.directory_version),
            format!("Members    {in_session} of {} in session", self.members.len()),
            String::new(),
        ];
        lines.extend(table(&self.members));
        lines
    }
}

impl Row for Member {
    const HEADINGS: &[&str] = &["MEMBER", "ADDRESS", "STATE", "ROUTES"];

    fn cells(&self) -> Vec<String> {
        let state = match (self.in_session, self.connected) {
            (true, _) => "in-session",
            (false, true) => "connected",
            (false, false) => "down",
        };
        vec![format!("AS{}", self.asn), self.address.clone(), state.to_owned(), self.routes.to_string()]
    }
}
