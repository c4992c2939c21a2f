//! An `ixward-agent` process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use ixward_lab::program;
use ixward_proto::agent::agent_service_client::AgentServiceClient;
use ixward_proto::agent::audit_service_client::AuditServiceClient;
use ixward_proto::agent::{Audit, GetStatusRequest, GetStatusResponse, ListAuditsRequest};
use ixward_sandbox::{Daemon, output};
use rustix::process::Signal;
use tokio::runtime::Builder;
use tonic::{Response, Status, transport::Channel};

use crate::network::Host;

/// An agent, running or not. Its configuration, socket and log are `NAME.yaml`, `NAME.sock` and `NAME.log`.
pub struct Agent {
    /// Its configuration, but for the socket. A change counts from the next start.
    pub config: String,
    host: Option<Host>,
    files: PathBuf,
    daemon: Option<Daemon>,
}

impl Agent {
    /// An agent that is not running yet. Without a host it runs on the hub.
    pub fn new(folder: &Path, name: &str, host: Option<Host>, config: String) -> Self {
        Self { config, host, files: folder.join(name), daemon: None }
    }

    /// Starts it. It answers a moment later.
    pub fn start(&mut self) -> Result<()> {
        let config = self.files.with_extension("yaml");
        fs::write(&config, format!("socket: {}\n{}", self.socket().display(), self.config))?;
        let agent = program("ixward-agent")?;
        let mut command = self.host.as_ref().map_or_else(|| Command::new(&agent), |host| host.command(&agent));
        self.daemon = Some(Daemon::spawn(command.arg("--config").arg(config), &self.files.with_extension("log"))?);
        Ok(())
    }

    /// Sends it a signal, and waits for it to end.
    pub fn stop(&mut self, signal: Signal) -> Result<()> {
        self.daemon.take().context("the agent is not running")?.stop(signal)
    }

    /// Whether it was started, and not stopped since.
    pub fn is_running(&self) -> bool {
        self.daemon.is_some()
    }

    /// What it tells its operator.
    pub fn status(&self) -> Result<GetStatusResponse> {
        self.call(async |channel| AgentServiceClient::new(channel).get_status(GetStatusRequest {}).await)
    }

    /// Its audits of the filter.
    pub(crate) fn audits(&self) -> Result<Vec<Audit>> {
        Ok(self.call(async |channel| AuditServiceClient::new(channel).list_audits(ListAuditsRequest {}).await)?.audits)
    }

    fn call<T>(&self, request: impl AsyncFnOnce(Channel) -> Result<Response<T>, Status>) -> Result<T> {
        Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async { Ok(request(ixward_transport::connect_local(&self.socket()).await?).await?.into_inner()) })
    }

    /// Runs an `ixward` command, such as `routes --announced`, on its socket.
    pub fn ask(&self, command: &str) -> Result<String> {
        output(Command::new(program("ixward")?).args(command.split(' ')).arg("--socket").arg(self.socket()))
    }

    /// [`Self::ask`], for an answer in JSON.
    pub fn ask_json(&self, command: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.ask(&format!("{command} --output json"))?)?)
    }

    /// All that it has logged, across restarts.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.files.with_extension("log"))?)
    }

    /// One of its host's network counters.
    pub fn counter(&self, name: &str) -> Result<u64> {
        self.host.as_ref().context("the agent has no host of its own")?.counter(name)
    }

    fn socket(&self) -> PathBuf {
        self.files.with_extension("sock")
    }
}
