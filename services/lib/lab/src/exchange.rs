//! Keys, a signed directory and two route-server processes in a folder.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use ixward_directory::{Directory, Enrolment, Operators, PublicKey, Roster, SecretKey, Side, SignedDirectory};
use ixward_member::{DEFAULT_STALE_TIME, Member, Settings};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tempfile::TempDir;
use tokio::sync::watch;

use crate::server::{DIRECTORY_FILE, LabServer, POLL_INTERVAL};

const DIRECTORY_LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);
/// A Unix socket's whole path has 107 bytes at most, and this leaves room for a member's IPv6 address as its name.
const MAX_SOCKET_FOLDER_BYTES: usize = 56;
/// An in-process agent has a connection to each server, and may have an API socket.
const DESCRIPTORS_PER_PORT: u64 = 3;
const SPARE_DESCRIPTORS: u64 = 64;

/// A member of the lab's exchange.
#[derive(Clone, Debug)]
pub struct Port {
    /// The member's AS number.
    pub asn: u32,
    /// Its name in the directory.
    pub name: String,
    /// Its addresses on the peering LAN.
    pub addresses: Vec<IpAddr>,
}

/// The `directory` section of a configuration that follows the lab's file.
#[derive(serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct DirectoryFile {
    /// The signed directory.
    pub file: PathBuf,
    /// The exchange's root key.
    pub exchange_key: PublicKey,
    /// The partner's root key.
    pub partner_key: PublicKey,
}

/// A running exchange. Its servers end when it is dropped, or when this process dies.
pub struct Exchange {
    servers: [LabServer; 2],
    /// By position, removed ports included.
    member_keys: Vec<Arc<SecretKey>>,
    directory: watch::Sender<Arc<Directory>>,
    folder: PathBuf,
    /// Holds the sockets when the path of `folder` is too long for them.
    short_folder: Option<TempDir>,
}

impl Exchange {
    /// Sets an exchange up in `folder`, with the servers on free ports of `listen`, and waits until they have paired.
    /// Each port's position is its index in `ports`.
    pub async fn start(folder: &Path, route_server_asn: u32, ports: &[Port], listen: IpAddr) -> anyhow::Result<Self> {
        allow_descriptors(ports.len())?;
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let folder = std::path::absolute(folder)?;
        let short_folder = (folder.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES)
            .then(|| TempDir::with_prefix_in("ixward-", "/tmp"))
            .transpose()
            .context("cannot create a folder for sockets")?;
        let sockets = short_folder.as_ref().map_or(&*folder, TempDir::path);
        let prepare = |side| LabServer::prepare(side, &folder, sockets, listen);
        let servers = [prepare(Side::A)?, prepare(Side::B)?];

        let member_keys: Vec<_> = ports.iter().map(|_| Arc::new(SecretKey::generate())).collect();
        let members = ports.iter().zip(&member_keys).map(|(port, key)| enrol(port.clone(), key)).collect();
        let roster = Roster {
            route_server_asn,
            servers: servers.each_ref().map(LabServer::record),
            members,
            authorisations: Vec::new(),
        };
        let directory = watch::Sender::new(publish(&folder, &servers, roster, None)?);

        let mut exchange = Self { servers, member_keys, directory, folder, short_folder };
        for side in Side::BOTH {
            exchange.start_server(side).await?;
        }
        Ok(exchange)
    }

    /// The latest directory.
    pub fn directory(&self) -> Arc<Directory> {
        self.directory.borrow().clone()
    }

    /// What an agent in another process needs to follow the directory.
    pub fn directory_config(&self) -> DirectoryFile {
        let Operators { exchange, partner } = self.operators();
        let file = self.folder.join(DIRECTORY_FILE);
        DirectoryFile { file, exchange_key: exchange, partner_key: partner }
    }

    /// The key of the member at position `index`. Panics if that position was never given out.
    pub fn member_key(&self, index: usize) -> Arc<SecretKey> {
        self.member_keys[index].clone()
    }

    /// The key of a route server.
    pub fn server_key(&self, side: Side) -> Arc<SecretKey> {
        self.server(side).key.clone()
    }

    /// Starts an agent in this process for the member at position `index`.
    pub fn member(&self, index: usize) -> anyhow::Result<Member> {
        let key = self.member_keys.get(index).with_context(|| format!("the lab has no port {index}"))?.clone();
        Ok(Member::start(Settings { key, directory: self.directory.subscribe(), stale_time: DEFAULT_STALE_TIME })?)
    }

    /// Publishes a directory with one more member, and returns its position. The servers load it a moment later.
    pub fn add_port(&mut self, port: Port) -> anyhow::Result<usize> {
        let key = Arc::new(SecretKey::generate());
        self.revise(|members| members.push(enrol(port, &key)))?;
        self.member_keys.push(key);
        Ok(self.member_keys.len() - 1)
    }

    /// Publishes a directory without the member at position `index`.
    pub fn remove_port(&mut self, index: usize) -> anyhow::Result<()> {
        let directory = self.directory();
        let leaver = directory.member(index.try_into()?).with_context(|| format!("the lab has no port {index}"))?;
        self.revise(|members| members.retain(|member| member.key != leaver.key))
    }

    /// Sends a server SIGTERM and waits for it to end.
    pub async fn stop_server(&mut self, side: Side) -> anyhow::Result<()> {
        self.servers[side.index()].stop(Signal::TERM).await
    }

    /// Sends a server SIGKILL and waits for it to end.
    pub async fn kill_server(&mut self, side: Side) -> anyhow::Result<()> {
        self.servers[side.index()].stop(Signal::KILL).await
    }

    /// Starts a stopped server, and waits until it answers and, if the other is running, has paired with it.
    pub async fn start_server(&mut self, side: Side) -> anyhow::Result<()> {
        let operators = self.operators();
        self.servers[side.index()].spawn(&operators)?;
        let paired = self.server_pid(side.other()).is_some();
        self.supervise(self.server(side).ready(paired)).await?
    }

    /// Runs `work`, but fails with the end of a server's log if that server dies first.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> anyhow::Result<T> {
        tokio::pin!(work);
        loop {
            self.servers.iter().try_for_each(LabServer::check)?;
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
        self.server(side).pid()
    }

    /// The file that a server logs to, across restarts.
    pub fn server_log(&self, side: Side) -> PathBuf {
        self.server(side).log()
    }

    /// A folder of the lab's whose path is short enough for Unix sockets.
    pub fn socket_folder(&self) -> &Path {
        self.short_folder.as_ref().map_or(&self.folder, TempDir::path)
    }

    fn server(&self, side: Side) -> &LabServer {
        &self.servers[side.index()]
    }

    fn operators(&self) -> Operators {
        let [exchange, partner] = self.servers.each_ref().map(|server| server.operator_key.public());
        Operators { exchange, partner }
    }

    fn revise(&self, change: impl FnOnce(&mut Vec<Enrolment>)) -> anyhow::Result<()> {
        let previous = self.directory();
        let mut members = previous.roster().members;
        change(&mut members);
        let servers = self.servers.each_ref().map(LabServer::record);
        let roster =
            Roster { route_server_asn: previous.route_server_asn(), servers, members, authorisations: Vec::new() };
        self.directory.send_replace(publish(&self.folder, &self.servers, roster, Some(&previous))?);
        Ok(())
    }
}

fn enrol(port: Port, key: &SecretKey) -> Enrolment {
    Enrolment { asn: port.asn, name: port.name, key: key.public(), addresses: port.addresses, macs: Vec::new() }
}

/// Has both operators sign the next directory, and gives a copy to each of them and one to the members.
fn publish(
    lab: &Path,
    servers: &[LabServer; 2],
    roster: Roster,
    previous: Option<&Directory>,
) -> anyhow::Result<Arc<Directory>> {
    let directory = Directory::draft(roster, previous, SystemTime::now() + DIRECTORY_LIFETIME)?;
    let mut signed = SignedDirectory::new(&directory);
    for server in servers {
        signed.sign(&server.operator_key);
    }
    for folder in [&servers[0].folder, &servers[1].folder, lab] {
        let next = folder.join("directory.next");
        fs::write(&next, signed.encode())
            .and_then(|()| fs::rename(&next, folder.join(DIRECTORY_FILE)))
            .with_context(|| format!("cannot publish the directory in {}", folder.display()))?;
    }
    Ok(Arc::new(directory))
}

/// Raises the soft limit on open files to the hard one. The servers inherit it.
fn allow_descriptors(ports: usize) -> anyhow::Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let needed = ports as u64 * DESCRIPTORS_PER_PORT + SPARE_DESCRIPTORS;
    let allowed = maximum.unwrap_or(u64::MAX);
    ensure!(
        needed <= allowed,
        "{ports} members need {needed} open files, but the hard limit (ulimit -Hn) is {allowed}"
    );
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).context("cannot raise the limit on open files")
}
