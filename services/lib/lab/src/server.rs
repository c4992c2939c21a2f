//! The route servers: their folders, keys, configurations and processes.

use std::collections::BTreeMap;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Context;
use ixward_directory::{PairId, SecretKey, Server, ServerPair, Side};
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

/// One route server of the lab. A bare [`Side`] is in pair 0. Methods panic if the lab has no such pair.
#[derive(Clone, Copy, Debug)]
pub struct Place(PairId, Side);

impl From<Side> for Place {
    fn from(side: Side) -> Self {
        Self(0, side)
    }
}

impl From<(PairId, Side)> for Place {
    fn from((pair, side): (PairId, Side)) -> Self {
        Self(pair, side)
    }
}

/// All route servers. They end when this is dropped, or when this process dies.
pub struct Servers {
    pairs: BTreeMap<PairId, [LabServer; 2]>,
    next_pair: PairId,
    listen: IpAddr,
    /// More YAML for each side.
    config: [String; 2],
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
    /// Starts with no pair.
    pub(crate) fn new(lab: &Path, listen: IpAddr, config: [String; 2]) -> anyhow::Result<Self> {
        fs::create_dir_all(lab).with_context(|| format!("cannot create {}", lab.display()))?;
        let folder = std::path::absolute(lab)?;
        let short_folder = (folder.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES)
            .then(|| TempDir::with_prefix_in("ixward-", "/tmp"))
            .transpose()
            .context("cannot create a folder for sockets")?;
        Ok(Self { pairs: BTreeMap::new(), next_pair: 0, listen, config, folder, short_folder })
    }

    /// Makes the next pair's folders and keys, reserves its ports, and gives what the directory must list.
    pub(crate) fn prepare_pair(&mut self) -> anyhow::Result<ServerPair> {
        let id = self.next_pair;
        let servers = [self.prepare(id, Side::A)?, self.prepare(id, Side::B)?];
        let record =
            |server: &LabServer| Server { key: server.key.public(), endpoint: server.port.address.to_string() };
        let listed = ServerPair { id, servers: servers.each_ref().map(record) };
        self.pairs.insert(id, servers);
        self.next_pair += 1;
        Ok(listed)
    }

    fn prepare(&self, pair: PairId, side: Side) -> anyhow::Result<LabServer> {
        let suffix = if pair == 0 { String::new() } else { pair.to_string() };
        let name = format!("{}{suffix}", domain(side));
        let (folder, key) = (self.folder.join(&name), Arc::new(SecretKey::generate()));
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        ixward_service::write_key(&folder.join("server.key"), &key)?;
        let daemon = Daemon::new(format!("route server {side}{suffix}"), folder.join("server.log"));
        let socket = self.socket_folder().join(format!("{name}.sock"));
        Ok(LabServer { daemon, folder, socket, key, port: ReservedPort::on(self.listen)? })
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.pairs.values().flatten().map(|server| &server.folder)
    }

    /// Starts a pair for the first time, and waits until its servers have their link.
    pub(crate) async fn launch(&mut self, pair: PairId, directory: &DirectoryConfig) -> anyhow::Result<()> {
        for side in Side::BOTH {
            let (server, more) = (self.server((pair, side)), &self.config[side.index()]);
            let filters = if more.lines().any(|line| line.starts_with("filters:")) { "" } else { "filters: none\n" };
            let config = format!(
                "# A lab: all route servers run on this machine. In production, two independent operators share each pair.\n\
                 key: server.key\ndirectory: {}\nlisten: \"{}\"\nsocket: {}\n{filters}{more}",
                serde_json::to_string(directory)?,
                server.port.address,
                serde_json::to_string(&server.socket)?,
            );
            write(&server.folder.join(CONFIG), config)?;
            self.start_server((pair, side)).await?;
        }
        Ok(())
    }

    /// Kills what still runs of a pair, and forgets it.
    pub(crate) fn discard(&mut self, pair: PairId) {
        self.pairs.remove(&pair);
    }

    /// The key of a route server.
    pub fn server_key(&self, place: impl Into<Place>) -> Arc<SecretKey> {
        self.server(place).key.clone()
    }

    /// Sends a server SIGTERM and waits for it to end.
    pub async fn stop_server(&mut self, place: impl Into<Place>) -> anyhow::Result<()> {
        self.daemon(place).stop(Signal::TERM).await
    }

    /// Sends a server SIGKILL and waits for it to end.
    pub async fn kill_server(&mut self, place: impl Into<Place>) -> anyhow::Result<()> {
        self.daemon(place).stop(Signal::KILL).await
    }

    /// Starts a stopped server, and waits until it answers and, if the other is running, has paired with it.
    pub async fn start_server(&mut self, place: impl Into<Place>) -> anyhow::Result<()> {
        let place @ Place(pair, side) = place.into();
        let mut command = Command::new(program("ixward-route-server")?);
        command.arg("--config").arg(self.server(place).folder.join(CONFIG));
        self.daemon(place).spawn(command)?;
        let alone = self.server_pid((pair, side.other())).is_none();
        let ready = || async { self.server_status(place).await.is_ok_and(|status| status.paired || alone) };
        self.supervise(self.server(place).daemon.until("did not become ready", ready)).await?
    }

    /// What a server tells its operator.
    pub async fn server_status(&self, place: impl Into<Place>) -> anyhow::Result<GetStatusResponse> {
        let mut client = OperatorServiceClient::new(ixward_transport::connect_local(&self.server(place).socket).await?);
        Ok(client.get_status(GetStatusRequest {}).await?.into_inner())
    }

    /// Runs `work`, but fails with the end of a server's log if that server dies first.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> anyhow::Result<T> {
        tokio::pin!(work);
        loop {
            self.pairs.values().flatten().try_for_each(|server| server.daemon.check())?;
            if let Ok(outcome) = tokio::time::timeout(POLL_INTERVAL, &mut work).await {
                return Ok(outcome);
            }
        }
    }

    /// Where a server offers its `OperatorService`.
    pub fn server_socket(&self, place: impl Into<Place>) -> PathBuf {
        self.server(place).socket.clone()
    }

    /// A server's process id, while it runs.
    pub fn server_pid(&self, place: impl Into<Place>) -> Option<u32> {
        self.server(place).daemon.pid()
    }

    /// The file that a server logs to, across restarts.
    pub fn server_log(&self, place: impl Into<Place>) -> PathBuf {
        self.server(place).daemon.log.clone()
    }

    /// A folder of the lab's whose path is short enough for Unix sockets.
    pub fn socket_folder(&self) -> &Path {
        self.short_folder.as_ref().map_or(&self.folder, TempDir::path)
    }

    fn server(&self, place: impl Into<Place>) -> &LabServer {
        let Place(pair, side) = place.into();
        &self.pairs[&pair][side.index()]
    }

    fn daemon(&mut self, place: impl Into<Place>) -> &mut Daemon {
        let Place(pair, side) = place.into();
        &mut self.pairs.get_mut(&pair).expect("the lab has the pair")[side.index()].daemon
    }
}
