//! `ixward status`.

use anyhow::Result;
use ixward_proto::agent::{
    BgpSession, GetStatusRequest, GetStatusResponse, ServerStatus, agent_service_client::AgentServiceClient,
};
use serde::Serialize;

use super::{Agent, Member};
use crate::output::{Report, Row, table};
use crate::values::present;

pub async fn run(agent: Agent) -> Result<()> {
    let socket = agent.socket();
    let answer = AgentServiceClient::new(socket.connect().await?).get_status(GetStatusRequest {}).await;
    Ok(agent.output.print(&Status::from(socket.answer(answer)?))?)
}

#[derive(Serialize)]
struct Status {
    member: Member,
    gateway: bool,
    directory_version: u64,
    synchronised: bool,
    selecting_pair: Option<u32>,
    servers: Vec<Server>,
    bgp_sessions: Vec<Session>,
    held_routes: u64,
    stale_routes: u64,
    announced_routes: u64,
}

#[derive(Serialize)]
struct Server {
    pair: u32,
    side: String,
    endpoint: String,
    connected: bool,
    paired: bool,
    in_band: bool,
    error: Option<String>,
}

#[derive(Serialize)]
struct Session {
    address: String,
    established: bool,
}

impl From<GetStatusResponse> for Status {
    fn from(status: GetStatusResponse) -> Self {
        let server = |ServerStatus { pair, side, endpoint, connected, paired, error, in_band }| Server {
            pair,
            side,
            endpoint,
            connected,
            paired,
            in_band,
            error: present(error),
        };
        let session = |BgpSession { address, established, .. }| Session { address, established };
        Self {
            member: status.member.into(),
            gateway: status.gateway,
            directory_version: status.directory_version,
            synchronised: status.synchronised,
            selecting_pair: status.selecting_pair,
            servers: status.servers.into_iter().map(server).collect(),
            bgp_sessions: status.bgp_sessions.into_iter().map(session).collect(),
            held_routes: status.held_routes,
            stale_routes: status.stale_routes,
            announced_routes: status.announced_routes,
        }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let Self { held_routes, stale_routes, announced_routes, .. } = self;
        let pairs = || self.servers.chunk_by(|one, other| one.pair == other.pair);
        let up = pairs().filter(|servers| servers.iter().all(|server| server.paired)).count();
        let selection = self.selecting_pair.map_or("not running".into(), |pair| format!("running on pair {pair}"));
        let mut lines = vec![
            format!("Member       {}{}", self.member, if self.gateway { ", a gateway" } else { "" }),
            format!("State        {}", if self.synchronised { "synchronised" } else { "not synchronised" }),
            format!("Routes       {held_routes} held ({stale_routes} stale), {announced_routes} announced"),
            format!("Directory    version {}", self.directory_version),
            format!("Pairs        {up} of {} up", pairs().count()),
            format!("SELECT-BEST  {selection}"),
        ];
        let session =
            |it: &Session| format!("BGP          {} {}", it.address, if it.established { "up" } else { "down" });
        lines.extend(self.bgp_sessions.iter().map(session).chain([String::new()]));
        lines.extend(table(&self.servers));
        lines
    }
}

impl Row for Server {
    const HEADINGS: &[&str] = &["PAIR", "SERVER", "ENDPOINT", "STATE"];

    fn cells(&self) -> Vec<String> {
        let state = match (self.connected, self.paired, &self.error) {
            (true, true, _) => "connected".to_owned(),
            (true, false, _) => "connected, but it has no link to the other server".to_owned(),
            (false, _, Some(error)) => format!("not connected: {error}"),
            (false, _, None) => "connecting".to_owned(),
        };
        let path = if self.in_band { " (in band: the control address does not reach it)" } else { "" };
        vec![self.pair.to_string(), self.side.clone(), self.endpoint.clone(), state + path]
    }
}
