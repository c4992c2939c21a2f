//! `ixward routes` and `ixward status`: what an agent shows its member.

use std::path::PathBuf;

use anyhow::Result;
use ipnet::IpNet;
use ixward_directory::Side;
use ixward_proto::agent::{self as proto, agent_service_client::AgentServiceClient};
use serde::Serialize;

use crate::{
    output::{Output, Report, Row, or_dash},
    socket::{AGENT_SOCKET, MAX_PAGE_BYTES, Socket},
};

#[derive(clap::Args)]
pub struct StatusArguments {
    /// The agent's socket
    #[arg(long, value_name = "PATH", env = "IXWARD_SOCKET", default_value = AGENT_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl StatusArguments {
    fn socket(&self) -> Socket<'_> {
        Socket { path: &self.socket, service: "agent" }
    }
}

#[derive(clap::Args)]
pub struct RoutesArguments {
    /// Only this prefix and those inside it
    #[arg(value_parser = parse_prefix)]
    prefix: Option<IpNet>,
    /// Show the member's own routes, and how many members get each
    #[arg(long)]
    announced: bool,
    #[command(flatten)]
    agent: StatusArguments,
}

fn parse_prefix(text: &str) -> Result<IpNet, &'static str> {
    let prefix: IpNet = text.trim().parse().map_err(|_| "expected a prefix, such as 192.0.2.0/24 or 2001:db8::/32")?;
    Ok(prefix.trunc())
}

pub async fn routes(RoutesArguments { prefix, announced, agent }: RoutesArguments) -> Result<()> {
    let socket = agent.socket();
    let mut client = AgentServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
    let prefix = prefix.map(|prefix| prefix.to_string()).unwrap_or_default();
    if announced {
        let answer = client.list_announcements(proto::ListAnnouncementsRequest { prefix, ..Default::default() }).await;
        socket.print_pages::<_, _, Announcement>(answer, |page| page.announcements, agent.output).await
    } else {
        let answer = client.list_routes(proto::ListRoutesRequest { prefix, ..Default::default() }).await;
        socket.print_pages::<_, _, Route>(answer, |page| page.routes, agent.output).await
    }
}

pub async fn status(agent: StatusArguments) -> Result<()> {
    let socket = agent.socket();
    let answer = AgentServiceClient::new(socket.connect().await?).get_status(proto::GetStatusRequest {}).await;
    Ok(agent.output.print(&Status::from(socket.answer(answer)?))?)
}

#[derive(Serialize)]
struct Member {
    asn: u32,
    address: String,
    name: String,
}

impl From<proto::Member> for Member {
    fn from(proto::Member { asn, address, name }: proto::Member) -> Self {
        Self { asn, address, name }
    }
}

#[derive(Serialize)]
struct Attributes {
    next_hop: String,
    as_path: String,
    origin: String,
    med: Option<u32>,
    communities: Vec<String>,
}

impl From<proto::Attributes> for Attributes {
    fn from(proto::Attributes { as_path, next_hop, origin, med, communities, .. }: proto::Attributes) -> Self {
        Self { next_hop, as_path, origin, med, communities }
    }
}

impl Attributes {
    fn cells(&self) -> [String; 5] {
        let med = self.med.map(|med| med.to_string()).unwrap_or_default();
        [&self.next_hop, &med, &self.origin, &self.as_path, &self.communities.join(" ")].map(|cell| or_dash(cell))
    }
}

#[derive(Serialize)]
struct Route {
    prefix: String,
    announcer: Member,
    path_id: u32,
    best: bool,
    stale: bool,
    #[serde(flatten)]
    attributes: Attributes,
}

impl From<proto::Route> for Route {
    fn from(proto::Route { prefix, announcer, path_id, attributes, best, stale, .. }: proto::Route) -> Self {
        let (announcer, attributes) = (announcer.unwrap_or_default().into(), attributes.unwrap_or_default().into());
        Self { prefix, announcer, path_id, best, stale, attributes }
    }
}

impl Row for Route {
    const HEADINGS: &[&str] = &["PREFIX", "STATE", "FROM", "NEXT HOP", "MED", "ORIGIN", "AS PATH", "COMMUNITIES"];

    fn cells(&self) -> Vec<String> {
        let state = match (self.best, self.stale) {
            (true, false) => "best",
            (true, true) => "best,stale",
            (false, true) => "stale",
            (false, false) => "-",
        };
        let route = [self.prefix.clone(), state.to_owned(), format!("AS{}", self.announcer.asn)];
        route.into_iter().chain(self.attributes.cells()).collect()
    }
}

#[derive(Serialize)]
struct Announcement {
    prefix: String,
    path_id: u32,
    allowed: u32,
    denied: u32,
    #[serde(flatten)]
    attributes: Attributes,
}

impl From<proto::Announcement> for Announcement {
    fn from(proto::Announcement { prefix, path_id, attributes, allowed, denied, .. }: proto::Announcement) -> Self {
        Self { prefix, path_id, allowed, denied, attributes: attributes.unwrap_or_default().into() }
    }
}

impl Row for Announcement {
    const HEADINGS: &[&str] = &["PREFIX", "ALLOWED", "DENIED", "NEXT HOP", "MED", "ORIGIN", "AS PATH", "COMMUNITIES"];

    fn cells(&self) -> Vec<String> {
        let route = [self.prefix.clone(), self.allowed.to_string(), self.denied.to_string()];
        route.into_iter().chain(self.attributes.cells()).collect()
    }
}

#[derive(Serialize)]
struct Status {
    member: Member,
    directory_version: u64,
    synchronised: bool,
    servers: Vec<Server>,
    held_routes: u64,
    stale_routes: u64,
    announced_routes: u64,
}

#[derive(Serialize)]
struct Server {
    side: String,
    endpoint: String,
    connected: bool,
    paired: bool,
    error: Option<String>,
}

impl From<proto::GetStatusResponse> for Status {
    fn from(status: proto::GetStatusResponse) -> Self {
        let servers = Side::BOTH.iter().zip(status.servers).map(|(side, server)| Server {
            side: side.to_string(),
            endpoint: server.endpoint,
            connected: server.connected,
            paired: server.paired,
            error: Some(server.error).filter(|error| !error.is_empty()),
        });
        Self {
            member: status.member.unwrap_or_default().into(),
            directory_version: status.directory_version,
            synchronised: status.synchronised,
            servers: servers.collect(),
            held_routes: status.held_routes,
            stale_routes: status.stale_routes,
            announced_routes: status.announced_routes,
        }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let Member { asn, address, name } = &self.member;
        let Self { held_routes, stale_routes, announced_routes, .. } = self;
        let mut lines = vec![
            format!("Member     AS{asn} at {address}  {name}").trim_end().to_owned(),
            format!("State      {}", if self.synchronised { "synchronised" } else { "not synchronised" }),
            format!("Routes     {held_routes} held ({stale_routes} stale), {announced_routes} announced"),
            format!("Directory  version {}", self.directory_version),
        ];
        lines.extend(self.servers.iter().map(|server| {
            let state = match (server.connected, server.paired, &server.error) {
                (true, true, _) => "connected".to_owned(),
                (true, false, _) => "connected, but it has no link to the other server".to_owned(),
                (false, _, Some(error)) => format!("not connected: {error}"),
                (false, _, None) => "connecting".to_owned(),
            };
            format!("Server {}   {}  {state}", server.side, server.endpoint)
        }));
        lines
    }
}
