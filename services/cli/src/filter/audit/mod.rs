//! `ixward filter audit`.

mod capture;
mod listing;
mod report;
mod roster;
mod summary;

use std::{fs::File, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_proto::agent::audit_service_client::AuditServiceClient;
pub use summary::Summary;
use tonic::transport::Channel;

use crate::{agent::Agent, socket::MAX_PAGE_BYTES};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show only this prefix, with all its kept reports
    prefix: Option<IpNet>,
    #[command(flatten)]
    agent: Agent,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save a signed report, with its evidence and attestations
    Export(report::Export),
    /// Check a saved report and reach its verdict again, with no agent and no network
    Check(report::Check),
    /// Save the roster of an own prefix, for a neighbour that the route server does not steer
    ExportRoster(roster::Export),
    /// Audit what this port sends to the instances of another member's saved roster
    ImportRoster(roster::Import),
    /// Ask the instances for reports while something else captures the port
    Record(capture::Record),
    /// Judge the recorded rounds against a pcap or pcapng file
    Capture(capture::Judge),
}

pub async fn run(Arguments { command, prefix, agent }: Arguments) -> Result<()> {
    match command {
        None => listing::run(agent, prefix).await,
        Some(Command::Export(arguments)) => report::export(arguments).await,
        Some(Command::Check(arguments)) => report::check(arguments),
        Some(Command::ExportRoster(arguments)) => roster::export(arguments).await,
        Some(Command::ImportRoster(arguments)) => roster::import(arguments).await,
        Some(Command::Record(arguments)) => capture::record(arguments).await,
        Some(Command::Capture(arguments)) => capture::judge(arguments).await,
    }
}

async fn connect(agent: &Agent) -> Result<AuditServiceClient<Channel>> {
    Ok(AuditServiceClient::new(agent.socket().connect().await?).max_decoding_message_size(MAX_PAGE_BYTES))
}

/// An agent without a `filter` section does not serve audits.
fn answer<T>(agent: &Agent, answer: Result<tonic::Response<T>, tonic::Status>) -> Result<T> {
    let socket = agent.socket();
    ensure!(
        answer.as_ref().err().is_none_or(|status| status.code() != tonic::Code::Unimplemented),
        "{} serves no audits: it must be the socket of an agent with a `filter` section",
        socket.path.display()
    );
    socket.answer(answer)
}

#[derive(serde::Serialize)]
struct Saved {
    file: String,
}

impl crate::output::Report for Saved {
    fn lines(&self) -> Vec<String> {
        vec![format!("Saved {}", self.file)]
    }
}

/// It never replaces a file, which may be the only copy of some evidence.
fn save(agent: &Agent, path: &Path, bytes: &[u8]) -> Result<()> {
    let written = File::create_new(path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(agent.output.print(&Saved { file: path.display().to_string() })?)
}
