//! The `console` section.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use hyper::Uri;
use serde::Deserialize;

use super::origin::is_loopback;

const INSTALLED_FILES: &str = "/usr/share/ixward/console";
/// Where `make build` puts them, from the agent's program.
const BUILT_FILES: &str = "web/console";
const DEFAULT_SESSION_TIME: Duration = Duration::from_hours(12);
const MAX_SESSION_TIME: Duration = Duration::from_hours(30 * 24);

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Section {
    enabled: Option<bool>,
    listen: Option<SocketAddr>,
    url: Option<String>,
    tls: Option<Tls>,
    files: Option<PathBuf>,
    #[serde(default)]
    read_only: bool,
    #[serde(default, with = "humantime_serde")]
    session_time: Option<Duration>,
    splitbox_socket: Option<PathBuf>,
    surelink_socket: Option<PathBuf>,
    surelink_monitor_socket: Option<PathBuf>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Config {
    pub enabled: bool,
    /// Without one, a port on loopback is opened for the first link.
    pub listen: Option<SocketAddr>,
    /// As a browser writes an origin.
    pub url: Option<String>,
    pub tls: Option<Tls>,
    pub files: PathBuf,
    pub read_only: bool,
    pub session_time: Duration,
    pub splitbox: Socket,
    pub tunnel: Socket,
    pub monitor: Socket,
}

/// Where another of the member's programs listens.
pub struct Socket {
    pub program: &'static str,
    key: &'static str,
    path: Option<PathBuf>,
    is_given: bool,
}

impl Socket {
    /// The path, or why there is nothing to ask. A default counts only while a socket is there.
    pub fn path(&self) -> Result<&Path, String> {
        let Self { program, key, path, is_given } = self;
        let path = path.as_deref().filter(|path| *is_given || path.exists());
        path.ok_or_else(|| format!("no {program} runs beside this agent, and `console.{key}` names none"))
    }
}

impl Section {
    pub fn check(self, folder: &Path, agent_socket: &Path) -> anyhow::Result<Config> {
        let url = self.url.as_deref().map(origin).transpose()?;
        if let Some(listen) = self.listen {
            ensure!(
                listen.ip().is_loopback() || self.tls.is_some(),
                "`console.listen` is {listen}, which is not loopback, so its sessions need `console.tls`"
            );
            ensure!(
                !listen.ip().is_unspecified() || url.is_some(),
                "`console.listen` is every address, so `console.url` must say which one a link names"
            );
        }
        ensure!(url.is_none() || self.listen.is_some(), "`console.url` needs `console.listen`, for a port that stays");
        let session_time = self.session_time.unwrap_or(DEFAULT_SESSION_TIME);
        ensure!(
            (Duration::from_secs(1)..=MAX_SESSION_TIME).contains(&session_time),
            "`console.session-time` is from 1s to 30d"
        );

        // Agents that share a folder have other names, and the programs there may be another port's.
        let beside = |name| agent_socket.ends_with("agent.sock").then(|| agent_socket.with_file_name(name));
        let socket = |program, key, given: Option<PathBuf>, default: Option<PathBuf>| Socket {
            program,
            key,
            is_given: given.is_some(),
            path: given.map(|path| folder.join(path)).or(default),
        };
        let tunnel = socket("surelink tunnel", "surelink-socket", self.surelink_socket, beside("surelink.sock"));
        let monitor = tunnel.path.as_deref().map(|path| {
            path.with_file_name(format!("{}-monitor.sock", path.file_stem().unwrap_or_default().to_string_lossy()))
        });
        Ok(Config {
            enabled: self.enabled.unwrap_or(true),
            listen: self.listen,
            url,
            tls: self.tls.map(|tls| Tls { certificate: folder.join(tls.certificate), key: folder.join(tls.key) }),
            files: self.files.map_or_else(default_files, |files| folder.join(files)),
            read_only: self.read_only,
            session_time,
            splitbox: socket("SplitBox client", "splitbox-socket", self.splitbox_socket, beside("splitbox.sock")),
            monitor: socket("surelink monitor", "surelink-monitor-socket", self.surelink_monitor_socket, monitor),
            tunnel,
        })
    }
}

fn default_files() -> PathBuf {
    let built = std::env::current_exe().map(|program| program.with_file_name(BUILT_FILES));
    built.ok().filter(|folder| folder.is_dir()).unwrap_or(INSTALLED_FILES.into())
}

fn origin(url: &str) -> anyhow::Result<String> {
    let wrong =
        || format!("`console.url` is {url:?}, and not an address with no path, such as https://console.example");
    let uri: Uri = url.trim().to_ascii_lowercase().parse().with_context(wrong)?;
    let (scheme, authority) = uri.scheme_str().zip(uri.authority()).with_context(wrong)?;
    ensure!(uri.path() == "/" && uri.query().is_none() && !authority.as_str().contains('@'), wrong());
    ensure!(
        scheme == "https" || scheme == "http" && is_loopback(authority.host()),
        "`console.url` must start with https://, unless it is on loopback"
    );
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    Ok(format!("{scheme}://{}", authority.as_str().trim_end_matches(usual_port)))
}
