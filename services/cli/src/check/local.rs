//! Checks on an agent or a route server on this machine.

use std::path::Path;

use anyhow::{Result, anyhow};
use ixward_proto::{
    agent::{self, agent_service_client::AgentServiceClient},
    routes::{self, operator_service_client::OperatorServiceClient},
};
use ixward_transport::{connect_local, describe};
use tonic::Code;

use super::{
    findings::{Findings, Outcome},
    in_time,
};

enum Status {
    Agent(agent::GetStatusResponse),
    Server(routes::GetStatusResponse),
}

/// `newest` is the newest version of the directory that was seen elsewhere.
pub async fn check(findings: &mut Findings, socket: &Path, newest: Option<u64>) {
    findings.begin(format!("Service at {}", socket.display()));
    let hint = "Start it, and run this as its user. While it waits for a directory, its log says why.";
    let version = match findings.require("running", in_time(ask(socket)).await, hint) {
        Some(Status::Agent(status)) => check_agent(findings, &status),
        Some(Status::Server(status)) => check_server(findings, &status),
        None => return,
    };
    let hint = "A change may be on its way. If this lasts, the service's log says why it does not follow.";
    findings.judge("directory", Some(version) >= newest, Outcome::Warning, format!("version {version}"), hint);
}

async fn ask(socket: &Path) -> Result<Status> {
    let channel = connect_local(socket).await?;
    let answer = match AgentServiceClient::new(channel.clone()).get_status(agent::GetStatusRequest {}).await {
        Err(status) if status.code() == Code::Unimplemented => {
            let answer = OperatorServiceClient::new(channel).get_status(routes::GetStatusRequest {}).await;
            answer.map(|answer| Status::Server(answer.into_inner()))
        }
        answer => answer.map(|answer| Status::Agent(answer.into_inner())),
    };
    answer.map_err(|status| anyhow!(describe(&status)))
}

fn check_agent(findings: &mut Findings, status: &agent::GetStatusResponse) -> u64 {
    findings.pass("running", format!("the agent of AS{}", status.member.as_ref().map_or(0, |member| member.asn)));
    let hint =
        "The agent keeps trying. It needs a way to the server's endpoint, and its key in the server's directory.";
    for servers in status.servers.chunk_by(|one, next| one.pair == next.pair) {
        let pair = format!("pair {}", servers[0].pair);
        for server in servers {
            let detail = if server.connected { "connected".into() } else { format!("not connected. {}", server.error) };
            let (check, detail) = (format!("session {}", server.side), format!("{pair}: {detail}"));
            findings.judge(&check, server.connected, Outcome::Failed, detail.trim_end(), hint);
        }
        if servers.iter().any(|server| server.connected) {
            check_pairing(
                findings,
                &format!("the servers of {pair}"),
                servers.iter().all(|server| server.paired || !server.connected),
            );
        }
    }
    let agent::GetStatusResponse { synchronised, held_routes, stale_routes, announced_routes, .. } = *status;
    let state = if synchronised { "synchronised" } else { "not synchronised" };
    let detail = format!("{state}: {held_routes} held ({stale_routes} stale), {announced_routes} announced");
    let hint = "Routes flow a moment after a pair's sessions are up and its servers have their link.";
    findings.judge("routes", synchronised, Outcome::Failed, detail, hint);
    let hint =
        "Compare the addresses, the ASNs and the password with the router's. The agent's log has what it refused.";
    for agent::BgpSession { address, established, .. } in &status.bgp_sessions {
        let detail = format!("the session with {address} is {}", if *established { "up" } else { "down" });
        findings.judge("bgp", *established, Outcome::Warning, detail, hint);
    }
    status.directory_version
}

fn check_server(findings: &mut Findings, status: &routes::GetStatusResponse) -> u64 {
    let (in_session, all) = (status.members.iter().filter(|member| member.in_session).count(), status.members.len());
    findings.pass("running", format!("server {}, with {in_session} of {all} members in session", status.side));
    check_pairing(findings, "the servers", status.paired);
    status.directory_version
}

fn check_pairing(findings: &mut Findings, servers: &str, paired: bool) {
    let detail = format!("{servers} have {}", if paired { "their link" } else { "no link to each other" });
    let hint = "Server B dials server A at its listed endpoint. B's log says why it cannot.";
    findings.judge("pairing", paired, Outcome::Failed, detail, hint);
}
