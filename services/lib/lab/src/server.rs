//! One operator's domain: its folder, keys, configuration and route-server process.

use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ixward_directory::{Operators, SecretKey, Server, Side};
use ixward_proto::routes::operator_service_client::OperatorServiceClient;
use ixward_proto::routes::{GetStatusRequest, GetStatusResponse};
use rustix::process::Signal;
use tokio::net::TcpSocket;
use tokio::time::{sleep, timeout};

use crate::process::Process;
use crate::program;

pub(crate) const DIRECTORY_FILE: &str = "directory.bin";
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a server may take to start or stop, on a machine that is busy with much else.
const PATIENCE: Duration = Duration::from_secs(120);
const LOG_TAIL_LINES: usize = 15;

pub(crate) struct LabServer {
    side: Side,
    pub(crate) folder: PathBuf,
    pub(crate) socket: PathBuf,
    pub(crate) operator_key: SecretKey,
    pub(crate) key: Arc<SecretKey>,
    address: SocketAddr,
    _reserved_port: TcpSocket,
    process: Option<Process>,
}

impl LabServer {
    /// Makes the domain's folder and keys, and reserves its port.
    pub(crate) fn prepare(side: Side, lab: &Path, sockets: &Path, listen: IpAddr) -> anyhow::Result<Self> {
        let domain = match side {
            Side::A => "exchange",
            Side::B => "partner",
        };
        let folder = lab.join(domain);
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let (operator_key, key) = (SecretKey::generate(), SecretKey::generate());
        ixward_service::write_key(&folder.join("operator.key"), &operator_key)?;
        ixward_service::write_key(&folder.join("server.key"), &key)?;
        let port = reserve_port(listen).with_context(|| format!("cannot reserve a port on {listen}"))?;
        Ok(Self {
            side,
            folder,
            socket: sockets.join(format!("{domain}.sock")),
            operator_key,
            key: Arc::new(key),
            address: port.local_addr()?,
            _reserved_port: port,
            process: None,
        })
    }

    pub(crate) fn record(&self) -> Server {
        Server { key: self.key.public(), endpoint: self.address.to_string() }
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.folder.join("server.log")
    }

    pub(crate) fn pid(&self) -> Option<u32> {
        self.process.as_ref().filter(|process| process.exit_status().is_none()).map(Process::id)
    }

    pub(crate) fn spawn(&mut self, operators: &Operators) -> anyhow::Result<()> {
        ensure!(self.pid().is_none(), "route server {} is running already", self.side);
        let config = self.folder.join("server.yaml");
        fs::write(&config, self.config(operators)?).with_context(|| format!("cannot write {}", config.display()))?;
        let log = File::options().create(true).append(true).open(self.log())?;
        let program = program("ixward-route-server")?;
        let mut command = Command::new(&program);
        command.arg("--config").arg(config).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.process = Some(Process::spawn(command).with_context(|| format!("cannot run {}", program.display()))?);
        Ok(())
    }

    fn config(&self, operators: &Operators) -> anyhow::Result<String> {
        Ok(format!(
            "# A lab: both route servers run on this machine. In production, two independent operators run one each.\n\
             key: server.key\n\
             directory:\n  file: {DIRECTORY_FILE}\n  exchange-key: \"{}\"\n  partner-key: \"{}\"\n\
             listen: \"{}\"\n\
             socket: {}\n",
            operators.exchange,
            operators.partner,
            self.address,
            serde_json::to_string(&self.socket)?,
        ))
    }

    pub(crate) async fn stop(&mut self, signal: Signal) -> anyhow::Result<()> {
        let process = self.process.take().with_context(|| format!("route server {} is not running", self.side))?;
        process.signal(signal)?;
        let exit = async {
            while process.exit_status().is_none() {
                sleep(POLL_INTERVAL).await;
            }
        };
        timeout(PATIENCE, exit).await.with_context(|| self.complaint("did not stop"))
    }

    /// Fails if the process has ended without being told to.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        if let Some(status) = self.process.as_ref().and_then(Process::exit_status) {
            bail!(self.complaint(&format!("ended unexpectedly ({status})")));
        }
        Ok(())
    }

    /// Waits until the server answers its operator and, if `paired`, has its link to the other.
    pub(crate) async fn ready(&self, paired: bool) -> anyhow::Result<()> {
        let ready = async {
            while !self.status().await.is_ok_and(|status| status.paired || !paired) {
                sleep(POLL_INTERVAL).await;
            }
        };
        timeout(PATIENCE, ready).await.with_context(|| self.complaint("did not become ready"))
    }

    async fn status(&self) -> anyhow::Result<GetStatusResponse> {
        let mut client = OperatorServiceClient::new(ixward_transport::connect_local(&self.socket).await?);
        Ok(client.get_status(GetStatusRequest {}).await?.into_inner())
    }

    fn complaint(&self, what: &str) -> String {
        let log = fs::read(self.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n  ");
        format!("route server {} {what}. Its log ends:\n  {tail}", self.side)
    }
}

/// Binds a free port without listening on it. Linux gives that port to nobody else, even while the server is down,
/// but lets the server listen on it because both sockets have `SO_REUSEADDR`.
fn reserve_port(address: IpAddr) -> std::io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(SocketAddr::new(address, 0))?;
    Ok(socket)
}
