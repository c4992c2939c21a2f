//! A real RPKI cache: StayRTR, serving a local file on the loopback address.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::time::SystemTime;

use ixward_vetting::Roa;
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::daemon::{Daemon, ReservedPort};
use crate::write;

const FILE: &str = "rpki.json";

/// It keeps its port while it is stopped, and ends when dropped.
pub struct StayRtr {
    daemon: Daemon,
    port: ReservedPort,
    folder: TempDir,
}

impl StayRtr {
    /// Reserves a port, and starts nothing yet.
    pub fn new() -> anyhow::Result<Self> {
        let folder = TempDir::with_prefix("ixward-stayrtr-")?;
        let daemon = Daemon::new("StayRTR".into(), folder.path().join("log"));
        Ok(Self { daemon, port: ReservedPort::on(Ipv4Addr::LOCALHOST.into())?, folder })
    }

    /// Where it speaks RTR.
    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    /// Replaces the validator's file, which StayRTR reads every second. Each ASPA is a customer and its providers.
    pub fn publish(&self, roas: &[Roa], aspas: &[(u32, &[u32])]) -> anyhow::Result<()> {
        self.publish_as_of(SystemTime::now(), roas, aspas)
    }

    /// The same, from a validator that ran at `built`. StayRTR calls a file stale after 24 hours.
    pub fn publish_as_of(&self, built: SystemTime, roas: &[Roa], aspas: &[(u32, &[u32])]) -> anyhow::Result<()> {
        let roa = |roa: &Roa| json!({"asn": roa.asn, "prefix": roa.prefix, "maxLength": roa.max_length});
        let aspas = Vec::from_iter(aspas.iter().map(|(asn, all)| json!({"customer_asid": asn, "providers": all})));
        let file = json!({
            "metadata": {"buildtime": humantime::format_rfc3339_seconds(built).to_string()},
            "roas": Vec::from_iter(roas.iter().map(roa)),
            // StayRTR 0.5 reads the first of these, and later versions the second.
            "provider_authorizations": {"ipv4": aspas, "ipv6": aspas},
            "aspas": aspas,
        });
        let next = self.folder.path().join("next.json");
        write(&next, file.to_string())?;
        Ok(fs::rename(next, self.folder.path().join(FILE))?)
    }

    /// Starts it, speaking RTR up to `version`, and waits until it listens.
    pub async fn start(&mut self, version: u8) -> anyhow::Result<()> {
        let (mut command, address) = (Command::new("stayrtr"), self.address());
        // By default it would fetch a public URL, and listen on every address.
        command.arg("-cache").arg(self.folder.path().join(FILE));
        command.args(["-bind", &address.to_string(), "-metrics.addr", ""]);
        command.args(["-refresh", "1", "-rtr.retry", "1", "-protocol", &version.to_string()]);
        self.daemon.spawn(command)?;
        self.daemon.until("did not listen", || async { TcpStream::connect(address).await.is_ok() }).await
    }

    /// Kills it.
    pub async fn stop(&mut self) -> anyhow::Result<()> {
        self.daemon.stop(Signal::KILL).await
    }

    /// Suspends the process, whose connections stay open and silent, or lets it go on.
    pub fn set_suspended(&self, suspended: bool) -> anyhow::Result<()> {
        let signal = if suspended { Signal::STOP } else { Signal::CONT };
        Ok(self.daemon.process.iter().try_for_each(|process| process.signal(signal))?)
    }
}
