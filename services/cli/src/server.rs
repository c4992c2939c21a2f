//! `ixward server`: what a route server shows its operator, and its place in the directory.

use std::path::PathBuf;

use anyhow::Result;
use ixward_directory::{Endpoint, PublicKey};
use ixward_proto::{
    registry::SetRouteServerRequest,
    routes::{self as proto, operator_service_client::OperatorServiceClient},
};
use serde::Serialize;
use tonic::transport::Channel;

use crate::{
    output::{Output, Report, Row, table},
    registry::{Client, Connection, key_bytes},
    socket::{MAX_PAGE_BYTES, SERVER_SOCKET, Socket},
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
    /// Tell this operator's registry the key and endpoint of its route server
    Publish(Publish),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The route server's socket
    #[arg(long, value_name = "PATH", default_value = SERVER_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Publish {
    /// The route server's public key
    #[arg(long, value_name = "KEY")]
    server_key: PublicKey,
    /// What members and the other server dial
    #[arg(long, value_name = "HOST:PORT")]
    endpoint: Endpoint,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    async fn connect(&self) -> Result<(Socket<'_>, OperatorServiceClient<Channel>)> {
        let socket = Socket { path: &self.socket, service: "route server" };
        let client = OperatorServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
        Ok((socket, client))
    }
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Routes(arguments) => {
            let (socket, mut client) = arguments.connect().await?;
            let answer = client.list_sealed_routes(proto::ListSealedRoutesRequest {}).await;
            socket.print_pages::<_, _, SealedRoute>(answer, |page| page.routes, arguments.output).await
        }
        Command::Status(arguments) => {
            let (socket, mut client) = arguments.connect().await?;
            let status = socket.answer(client.get_status(proto::GetStatusRequest {}).await)?;
            Ok(arguments.output.print(&Status::from(status))?)
        }
        Command::Publish(Publish { server_key, endpoint, output, connection }) => {
            let request = SetRouteServerRequest { key: key_bytes(&server_key), endpoint: endpoint.to_string(), pair: 0 };
            let listed = connection.open().await?.ask(Client::set_route_server, request).await?.listed;
            Ok(output.print(&Published { listed })?)
        }
    }
}

#[derive(Serialize)]
struct Published {
    listed: bool,
}

impl Report for Published {
    fn lines(&self) -> Vec<String> {
        vec![format!("The {} the server.", if self.listed { "directory lists" } else { "next directory will list" })]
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
