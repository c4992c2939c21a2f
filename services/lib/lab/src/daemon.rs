//! A program that the lab starts, stops and starts again, with one log throughout.

use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;
use tokio::net::TcpSocket;
use tokio::time::{sleep, timeout};

use crate::process::Process;

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a program may take to start or stop, on a machine that is busy with much else.
const PATIENCE: Duration = Duration::from_secs(120);
const LOG_TAIL_LINES: usize = 15;

pub(crate) struct Daemon {
    /// For errors, as in "route server A".
    name: String,
    pub(crate) log: PathBuf,
    pub(crate) process: Option<Process>,
}

impl Daemon {
    pub(crate) fn new(name: String, log: PathBuf) -> Self {
        Self { name, log, process: None }
    }

    pub(crate) fn pid(&self) -> Option<u32> {
        self.process.as_ref().filter(|process| process.exit_status().is_none()).map(Process::id)
    }

    pub(crate) fn spawn(&mut self, mut command: Command) -> anyhow::Result<()> {
        ensure!(self.pid().is_none(), "{} is running already", self.name);
        let (log, program) =
            (File::options().create(true).append(true).open(&self.log)?, command.get_program().to_owned());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.process = Some(Process::spawn(command).with_context(|| format!("cannot run {}", program.display()))?);
        Ok(())
    }

    pub(crate) async fn stop(&mut self, signal: Signal) -> anyhow::Result<()> {
        let process = self.process.take().with_context(|| format!("{} is not running", self.name))?;
        process.signal(signal)?;
        self.until("did not stop", async || process.exit_status().is_some()).await
    }

    /// Fails if the process has ended without being told to.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        if let Some(status) = self.process.as_ref().and_then(Process::exit_status) {
            bail!(self.complaint(&format!("ended unexpectedly ({status})")));
        }
        Ok(())
    }

    /// Waits until `condition` holds. If it never does, the error says `failure`.
    pub(crate) async fn until<Holds: Future<Output = bool>>(
        &self,
        failure: &str,
        condition: impl Fn() -> Holds,
    ) -> anyhow::Result<()> {
        let waiting = async {
            while !condition().await {
                self.check()?;
                sleep(POLL_INTERVAL).await;
            }
            Ok(())
        };
        timeout(PATIENCE, waiting).await.with_context(|| self.complaint(failure))?
    }

    /// Whether it runs, and the end of its log.
    pub(crate) fn report(&self) -> String {
        self.complaint(if self.pid().is_some() { "is running" } else { "is not running" })
    }

    fn complaint(&self, what: &str) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n  ");
        format!("{} {what}. Its log ends:\n  {tail}", self.name)
    }
}

/// A free port, bound but not listened on. Linux gives it to nobody else, even while the daemon is down, but lets the
/// daemon listen on it because both sockets have `SO_REUSEADDR`.
pub(crate) struct ReservedPort {
    pub(crate) address: SocketAddr,
    _socket: TcpSocket,
}

impl ReservedPort {
    pub(crate) fn on(address: IpAddr) -> anyhow::Result<Self> {
        let reserve = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(SocketAddr::new(address, 0))?;
            socket.local_addr().map(|address| Self { address, _socket: socket })
        };
        reserve().with_context(|| format!("cannot reserve a port on {address}"))
    }
}
