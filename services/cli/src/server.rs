//! `ixward server`: what a route server shows its operator, and its place in the directory.

use std::path::PathBuf;

use anyhow::Result;
use ixward_proto::routes::{self as proto, Reason, RouteKind, operator_service_client::OperatorServiceClient};
use serde::Serialize;
use tonic::transport::Channel;

use crate::{
    load,
    output::{Output, Report, Row, or_dash, table},
    registry::servers,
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
    /// Tell server A how full ports are, for SELECT-BEST
    Load(load::Loads),
    #[command(flatten)]
    Registry(servers::Command),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The route server's socket
    #[arg(long, value_name = "PATH", default_value = SERVER_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    pub output: Output,
}

impl Arguments {
    pub fn socket(&self) -> Socket<'_> {
        Socket { path: &self.socket, service: "route server" }
    }

    async fn connect(&self) -> Result<(Socket<'_>, OperatorServiceClient<Channel>)> {
        let socket = self.socket();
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
        Command::Load(arguments) => load::run(arguments).await,
        Command::Status(arguments) => {
            let (socket, mut client) = arguments.connect().await?;
            let status = socket.answer(client.get_status(proto::GetStatusRequest {}).await)?;
            Ok(arguments.output.print(&Status::from(status))?)
        }
        Command::Registry(command) => servers::run(command).await,
    }
}

#[derive(Serialize)]
struct SealedRoute {
    prefix: String,
    announcer_asn: u32,
    announcer_address: String,
    origin_asn: Option<u32>,
    relayed_asn: Option<u32>,
    kind: &'static str,
    /// The filter's name.
    withheld: Option<&'static str>,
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
            kind: match route.kind() {
                RouteKind::Unspecified => "normal",
                RouteKind::Blackhole => "blackhole",
            },
            withheld: Some(route.withheld()).filter(|&reason| reason != Reason::Unspecified).map(ixward_vetting::name),
            relayed_asn: Some(route.relayed_asn).filter(|&asn| asn != 0),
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
    const HEADINGS: &[&str] =
        &["PREFIX", "FROM", "ADDRESS", "FOR", "ORIGIN", "KIND", "WITHHELD", "BYTES", "SEALED", "EXPORT SHARE"];

    fn cells(&self) -> Vec<String> {
        let start =
            |text: &str, length| if text.len() > length { format!("{}...", &text[..length]) } else { text.into() };
        let asn = |asn: Option<u32>| asn.map_or("-".into(), |asn| format!("AS{asn}"));
        vec![
            self.prefix.clone(),
            format!("AS{}", self.announcer_asn),
            self.announcer_address.clone(),
            asn(self.relayed_asn),
            asn(self.origin_asn),
            self.kind.into(),
            or_dash(self.withheld.unwrap_or_default()),
            (self.sealed.len() / 2).to_string(),
            start(&self.sealed, SHOWN_HEX_DIGITS),
            start(&self.export_share, SHOWN_BITS),
        ]
    }
}

#[derive(Serialize)]
struct Status {
    pair: u32,
    side: String,
    paired: bool,
    complete: bool,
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
    withheld_routes: u64,
}

impl From<proto::GetStatusResponse> for Status {
    fn from(status: proto::GetStatusResponse) -> Self {
        let members = status.members.into_iter().map(|member| Member {
            asn: member.asn,
            address: member.address,
            connected: member.connected,
            in_session: member.in_session,
            routes: member.routes,
            withheld_routes: member.withheld_routes,
        });
        let proto::GetStatusResponse { pair, side, paired, complete, directory_version, .. } = status;
        Self { pair, side, paired, complete, directory_version, members: members.collect() }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let in_session = self.members.iter().filter(|member| member.in_session).count();
        let state = match (self.paired, self.complete) {
            (true, true) => "paired",
            (true, false) => "paired, and waiting for members' routes",
            (false, _) => "no link to the other server",
        };
        let mut lines = vec![
            format!("Server     {} of pair {}", self.side, self.pair),
            format!("State      {state}"),
            format!("Directory  version {}", self.directory_version),
            format!("Members    {in_session} of {} in session", self.members.len()),
            String::new(),
        ];
        lines.extend(table(&self.members));
        lines
    }
}

impl Row for Member {
    const HEADINGS: &[&str] = &["MEMBER", "ADDRESS", "STATE", "ROUTES", "WITHHELD"];

    fn cells(&self) -> Vec<String> {
        let state = match (self.in_session, self.connected) {
            (true, _) => "in-session",
            (false, true) => "connected",
            (false, false) => "down",
        };
        vec![
            format!("AS{}", self.asn),
            self.address.clone(),
            state.to_owned(),
            self.routes.to_string(),
            self.withheld_routes.to_string(),
        ]
    }
}
