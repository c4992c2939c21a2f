//! The two route servers: their folders, keys, configurations and processes.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Context;
use ixward_directory::{SecretKey, Server, Side};
use ixward_proto::routes::operator_service_client::OperatorServiceClient;
use ixward_proto::routes::{GetStatusRequest, GetStatusResponse};
use ixward_service::DirectoryConfig;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::daemon::{Daemon, POLL_INTERVAL, ReservedPort};
use crate::{domain, program, write};

/// A Unix socket's whole path has 107 bytes at most, and this leaves room for a member's IPv6 address as its name.
const MAX_SOCKET_FOLDER_BYTES: usize = 56;
const CONFIG: &str = "server.yaml";

/// Both route servers. They end when this is dropped, or when this process dies.
pub struct Servers {
    servers: [LabServer; 2],
    pub(crate) folder: PathBuf,
    /// Holds the sockets when the path of `folder` is too long for them.
    short_folder: Option<TempDir>,
}

struct LabServer {
    daemon: Daemon,
    folder: PathBuf,
    socket: PathBuf,
    key: Arc<SecretKey>,
    port: ReservedPort,
}

impl Servers {
    /// Makes each server's folder and key, and reserves its port on `listen`.
    pub(crate) fn prepare(lab: &Path, listen: IpAddr) -> anyhow::Result<Self> {
        fs::create_dir_all(lab).with_context(|| format!("cannot create {}", lab.display()))?;
        let lab = std::path::absolute(lab)?;
        let short_folder = (lab.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES)
            .then(|| TempDir::with_prefix_in("ixward-", "/tmp"))
            .transpose()
            .context("cannot create a folder for sockets")?;
        let prepare = |side| {
            let (folder, key) = (lab.join(domain(side)), Arc::new(SecretKey::generate()));
            fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
            ixward_service::write_key(&folder.join("server.key"), &key)?;
            let daemon = Daemon::new(format!("route server {side}"), folder.join("server.log"));
            let socket = short_folder.as_ref().map_or(&*lab, TempDir::path).join(format!("{}.sock", domain(side)));
            anyhow::Ok(LabServer { daemon, folder, socket, key, port: ReservedPort::on(listen)? })
        };
        Ok(Self { servers: [prepare(Side::A)?, prepare(Side::B)?], folder: lab, short_folder })
    }

    /// What the directory must list.
    pub(crate) fn records(&self) -> [Server; 2] {
        self.servers
            .each_ref()
            .map(|server| Server { key: server.key.public(), endpoint: server.port.address.to_string() })
    }

    /// Starts both for the first time, and waits until they have paired.
    pub(crate) async fn launch(&mut self, directory: &DirectoryConfig) -> anyhow::Result<()> {
        for side in Side::BOTH {
            let server = self.server(side);
            let config = format!(
                "# A lab: both route servers run on this machine. In production, two independent operators run one each.\n\
                 key: server.key\ndirectory: {}\nlisten: \"{}\"\nsocket: {}\n",
                serde_json::to_string(directory)?,
                server.port.address,
                serde_json::to_string(&server.socket)?,
            );
            write(&server.folder.join(CONFIG), config)?;
            self.start_server(side).await?;
        }
        Ok(())
    }

    /// The key of a route server.
    pub fn server_key(&self, side: Side) -> Arc<SecretKey> {
        self.server(side).key.clone()
    }

    /// Sends a server SIGTERM and waits for it to end.
    pub async fn stop_server(&mut self, side: Side) -> anyhow::Result<()> {
        self.servers[side.index()].daemon.stop(Signal::TERM).await
    }

    /// Sends a server SIGKILL and waits for it to end.
    pub async fn kill_server(&mut self, side: Side) -> anyhow::Result<()> {
        self.servers[side.index()].daemon.stop(Signal::KILL).await
    }

    /// Starts a stopped server, and waits until it answers and, if the other is running, has paired with it.
    pub async fn start_server(&mut self, side: Side) -> anyhow::Result<()> {
        let mut command = Command::new(program("ixward-route-server")?);
        command.arg("--config").arg(self.server(side).folder.join(CONFIG));
        self.servers[side.index()].daemon.spawn(command)?;
        let alone = self.server_pid(side.other()).is_none();
        let ready = || async { self.server_status(side).await.is_ok_and(|status| status.paired || alone) };
        self.supervise(self.server(side).daemon.until("did not become ready", ready)).await?
    }

    /// What a server tells its operator.
    pub async fn server_status(&self, side: Side) -> anyhow::Result<GetStatusResponse> {
        let mut client = OperatorServiceClient::new(ixward_transport::connect_local(&self.server(side).socket).await?);
        Ok(client.get_status(GetStatusRequest {}).await?.into_inner())
    }

    /// Runs `work`, but fails with the end of a server's log if that server dies first.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> anyhow::Result<T> {
        tokio::pin!(work);
        loop {
            self.servers.iter().try_for_each(|server| server.daemon.check())?;
            if let Ok(outcome) = tokio::time::timeout(POLL_INTERVAL, &mut work).await {
                return Ok(outcome);
            }
        }
    }

    /// Where a server offers its `OperatorService`.
    pub fn server_socket(&self, side: Side) -> PathBuf {
        self.server(side).socket.clone()
    }

    /// A server's process id, while it runs.
    pub fn server_pid(&self, side: Side) -> Option<u32> {
        self.server(side).daemon.pid()
    }

    /// The file that a server logs to, across restarts.
    pub fn server_log(&self, side: Side) -> PathBuf {
        self.server(side).daemon.log.clone()
    }

    /// A folder of the lab's whose path is short enough for Unix sockets.
    pub fn socket_folder(&self) -> &Path {
        self.short_folder.as_ref().map_or(&self.folder, TempDir::path)
    }

    fn server(&self, side: Side) -> &LabServer {
        &self.servers[side.index()]
    }
}
