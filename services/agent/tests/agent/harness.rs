//! An exchange, and agent processes on it.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use ixward_lab::{Exchange, Layout, Port};
use ixward_member::Member;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tonic::{Code, Status};

pub const ROUTE_SERVER_ASN: u32 = 64999;
/// The member at position `n` is this AS plus `n`.
pub const FIRST_ASN: u32 = 64500;
pub const LISTENING: &str = "{listen: ['127.0.0.1:0'], neighbours: [{address: 127.0.0.1}]}";

pub async fn within_deadline<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.unwrap_or_else(|_| panic!("timed out: {what}"))
}

pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    within_deadline(what, polling).await
}

#[track_caller]
pub fn refused<T>(outcome: Result<T, Status>, code: Code, cause: &str) {
    let status = outcome.err().expect("a refusal");
    assert!(status.code() == code && status.message().contains(cause), "{status:?}");
}

/// Waits until a member holds routes for exactly these prefixes.
pub async fn holds(member: &Member, prefixes: &[&str]) {
    let held = || member.page(None, usize::MAX).iter().map(|(prefix, _)| prefix.to_string()).collect::<Vec<_>>();
    eventually(&format!("a member holds {prefixes:?}"), async || (held() == prefixes).then_some(())).await;
}

pub struct Lab {
    pub exchange: Exchange,
    folder: TempDir,
}

impl Lab {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(adjust: impl FnOnce(&mut Layout)) -> Self {
        let port = |index: u8| Port {
            asn: FIRST_ASN + u32::from(index),
            name: format!("member {index}"),
            addresses: vec![Ipv4Addr::new(192, 0, 2, index + 1).into()],
        };
        let folder = TempDir::new().expect("a folder");
        let mut layout = Layout::new(ROUTE_SERVER_ASN, [0, 1, 2].map(port), Ipv4Addr::LOCALHOST.into());
        adjust(&mut layout);
        let exchange = Exchange::start_with(folder.path(), layout).await.expect("an exchange");
        Self { exchange, folder }
    }

    /// A member that runs inside the test.
    pub fn member(&self, index: usize) -> Member {
        self.exchange.member(index).expect("a member")
    }

    /// Writes a member's key and configuration, with this `bgp` section, into a folder of their own. Other keys may
    /// follow the section, on lines of their own. The filters are off unless one of those is `filters`.
    pub fn configure(&self, index: usize, bgp: &str) -> PathBuf {
        let folder = TempDir::new_in(&self.folder).expect("a folder").keep();
        ixward_service::write_key(&folder.join("key"), &self.exchange.member_key(index)).expect("a key file");
        let directory = serde_json::to_string(&self.exchange.directory_config()).expect("JSON, which is YAML");
        let filters = if bgp.contains("\nfilters:") { "" } else { "filters: none\n" };
        let text =
            format!("key: key\ndirectory: {directory}\nsocket: api\nmonitoring: 127.0.0.1:0\n{filters}bgp: {bgp}\n");
        fs::write(folder.join("agent.yaml"), text).expect("a configuration file");
        folder.join("agent.yaml")
    }

    pub fn agent(&self, index: usize, bgp: &str) -> Agent {
        Agent::start(self.configure(index, bgp))
    }
}

pub fn command(config: &std::path::Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ixward-agent"));
    command.arg("--config").arg(config).env_remove("IXWARD_LOG").kill_on_drop(true);
    command
}

pub struct Agent {
    process: Child,
    log: PathBuf,
}

impl Agent {
    pub fn start(config: PathBuf) -> Self {
        let log = config.with_extension("log");
        let process = command(&config).stderr(File::create(&log).expect("a log")).spawn().expect("the agent starts");
        Self { process, log }
    }

    /// The log's lines that hold `text`.
    pub fn lines(&self, text: &str) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).expect("a log");
        log.lines().filter(|line| line.contains(text)).flat_map(serde_json::from_str).collect()
    }

    pub async fn logged(&self, text: &str) -> Value {
        eventually(&format!("the agent logs {text:?}"), async || self.lines(text).into_iter().next()).await
    }

    /// The agent's address for BGP, by its place in `listen`.
    pub async fn bgp(&self, index: usize) -> SocketAddr {
        let line = eventually("the agent listens", async || self.lines("listening for BGP").into_iter().nth(index));
        address(&line.await)
    }

    /// The value of the first metric of this name.
    pub async fn metric(&self, name: &str) -> u64 {
        self.find_metric(name).await.unwrap_or_else(|| panic!("no metric {name}"))
    }

    async fn find_metric(&self, name: &str) -> Option<u64> {
        let address = address(&self.logged("listening for monitoring").await);
        let mut stream = TcpStream::connect(address).await.expect("the monitoring port");
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await.expect("a request");
        let mut text = String::new();
        stream.read_to_string(&mut text).await.expect("a response");
        let line = text.lines().find(|line| line.starts_with(&format!("ixward_agent_{name}")));
        line?.rsplit(' ').next()?.parse().ok()
    }

    pub async fn reaches(&self, metric: &str, value: u64) {
        eventually(&format!("{metric} is {value}"), async || {
            (self.find_metric(metric).await == Some(value)).then_some(())
        })
        .await;
    }

    /// A file in the agent's folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.log.with_file_name(name)
    }

    pub fn signal(&self, signal: Signal) {
        let pid = self.process.id().and_then(|id| Pid::from_raw(id as i32)).expect("a running agent");
        kill_process(pid, signal).expect("a signal");
    }

    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        within_deadline("the agent stops", self.process.wait()).await.expect("an exit status")
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

fn address(line: &Value) -> SocketAddr {
    line["address"].as_str().and_then(|text| text.parse().ok()).expect("an address")
}
