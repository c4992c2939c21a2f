//! One run of charon.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, path};

use serde::Serialize;
use serde_json::json;
use socket2::{Domain, Socket, Type};
use zeroize::Zeroize;

use crate::vici::Vici;
use crate::wire::{self, MAX_MESSAGE, Message, PROTOCOL_VERSION};
use crate::{Error, Settings, Timers};

const START_TIMEOUT: Duration = Duration::from_secs(20);
/// No command waits for a peer, so a charon that takes this long is stuck.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(5);
const LOG_TAIL_LINES: usize = 4;

/// Killed when dropped. It also ends by itself once its socket closes, however this process died.
pub(crate) struct Charon {
    pub vici: Vici,
    plugin: Socket,
    process: Process,
}

#[derive(Serialize)]
struct PrivateKey<'a> {
    r#type: &'static str,
    data: &'a str,
}

impl Charon {
    /// Gives `deliver` each of the plugin's messages, on a thread of its own, and then `None`.
    pub(crate) fn start(
        settings: &Settings,
        key_pem: &str,
        deliver: impl Fn(Option<Message>) + Send + 'static,
    ) -> Result<Self, Error> {
        // It goes at the end of this function. Nobody else can reach vici after that, and a crash leaves no file.
        let folder = tempfile::Builder::new()
            .prefix("ike-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(&settings.scratch)
            .and_then(|folder| fs::write(folder.path().join("conf"), configuration(&settings.timers)).map(|()| folder))
            .map_err(|cause| Error::Scratch { folder: settings.scratch.clone(), cause })?;

        let (plugin, other_end) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
        let process = path::absolute(&settings.charon)
            .and_then(|program| Process::spawn(Command::new(program).arg("conf").current_dir(&folder), other_end))
            .map_err(|cause| Error::Program { program: settings.charon.clone(), cause })?;

        plugin.set_read_timeout(Some(START_TIMEOUT))?;
        let Some(Message::Hello { protocol, strongswan }) = receive(&plugin) else {
            return Err(process.end());
        };
        same_version("protocol", &protocol.to_string(), &PROTOCOL_VERSION.to_string())?;
        plugin.set_read_timeout(None)?;
        plugin.set_write_timeout(Some(COMMAND_TIMEOUT))?;

        let mut vici = Vici::connect(&folder.path().join("vici"))?;
        vici.set_timeout(START_TIMEOUT)?;
        same_version("strongSwan", &strongswan, &vici.call("version", &json!({}))?.version.unwrap_or_default())?;
        vici.call("load-key", &PrivateKey { r#type: "any", data: key_pem })?;
        vici.set_timeout(COMMAND_TIMEOUT)?;

        let reader = plugin.try_clone()?;
        thread::Builder::new().name("charon-plugin".into()).spawn(move || {
            while let Some(message) = receive(&reader) {
                deliver(Some(message));
            }
            deliver(None);
        })?;
        Ok(Self { vici, plugin, process })
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.child.id()
    }

    pub(crate) fn send(&self, message: &[u8]) -> Result<(), Error> {
        Ok(self.plugin.send(message).map(drop)?)
    }

    /// Kills it if it still runs, and says how it ended.
    pub(crate) fn end(self) -> Error {
        self.process.end()
    }
}

fn same_version(of: &str, built: &str, found: &str) -> Result<(), Error> {
    if built == found {
        return Ok(());
    }
    Err(Error::Version { built: format!("{of} {built}"), found: found.into() })
}

fn receive(mut plugin: &Socket) -> Option<Message> {
    let mut buffer = [0; MAX_MESSAGE];
    loop {
        match plugin.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            length => {
                let message = &mut buffer[..length.ok()?];
                let decoded = wire::decode(message);
                message.zeroize();
                return decoded;
            }
        }
    }
}

/// The whole of its strongswan.conf. Retransmissions come after 0.3 s at first and each second at last, and go on until
/// the path gives up.
fn configuration(timers: &Timers) -> String {
    let tries = timers.dead_after.as_secs() + 10;
    format!(
        "charon {{
            threads = 8
            ikesa_table_size = 256
            retransmit_timeout = 0.3
            retransmit_base = 1.2
            retransmit_limit = 1
            retransmit_tries = {tries}
            half_open_timeout = 5
            delete_rekeyed_delay = 1
            fragment_size = 1200
            keep_alive = 0
            reuse_ikesa = no
            follow_redirects = no
            install_routes = no
            install_virtual_ip = no
            filelog {{
                stderr {{
                    ike_name = yes
                    default = 1
                    enc = 0
                    net = 0
                }}
            }}
            plugins {{
                vici {{
                    socket = unix://vici
                }}
            }}
        }}\n"
    )
}

struct Process {
    child: Child,
    /// Returns the log's last lines.
    log: Option<JoinHandle<VecDeque<String>>>,
}

impl Process {
    fn spawn(command: &mut Command, plugin: Socket) -> io::Result<Self> {
        // In a group of its own it outlives a Ctrl-C, and can tell the peers that the tunnel stops.
        command.process_group(0).stdin(OwnedFd::from(plugin)).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = Self { child: command.spawn()?, log: None };
        if let Some(log) = process.child.stderr.take() {
            process.log = Some(thread::Builder::new().name("charon-log".into()).spawn(|| forward(log))?);
        }
        Ok(process)
    }

    fn end(mut self) -> Error {
        let _ = self.child.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let tail = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
        Error::Ended(format!("{status}. Its log ends: {}", Vec::from(tail).join("; ")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn forward(log: ChildStderr) -> VecDeque<String> {
    let mut tail = VecDeque::new();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        tracing::debug!(target: "charon", "{line}");
        if tail.len() == LOG_TAIL_LINES {
            tail.pop_front();
        }
        tail.push_back(line);
    }
    tail
}
