//! A web server that says where a request reached it, and curl.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use anyhow::Result;
use ixward_sandbox::{Namespace, output};

/// Dozens of full segments, and within the limit of a program's argument.
const UPLOAD_BYTES: usize = 100_000;

/// It listens on every address of its host, for as long as the sandbox lasts.
pub struct Website {
    connections: Arc<AtomicU64>,
}

impl Website {
    /// Starts one at a port.
    pub fn start(host: &Namespace, port: u16) -> Result<Self> {
        let listener = host.open(|| TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)))?;
        let connections = Arc::new(AtomicU64::new(0));
        let counted = connections.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                counted.fetch_add(1, Relaxed);
                thread::spawn(move || answer(&connection));
            }
        });
        Ok(Self { connections })
    }

    /// How many it has accepted.
    pub fn connections(&self) -> u64 {
        self.connections.load(Relaxed)
    }
}

/// Sends the request's body back, behind a line with the address that it reached.
fn answer(mut connection: &TcpStream) -> io::Result<()> {
    let (mut request, mut length) = (BufReader::new(connection), 0);
    for line in request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        length = line.strip_prefix("Content-Length: ").and_then(|number| number.parse().ok()).unwrap_or(length);
    }
    let (local, mut body) = (connection.local_addr()?, String::new());
    request.take(length).read_to_string(&mut body)?;
    let reached = SocketAddr::new(local.ip().to_canonical(), local.port());
    connection.write_all(format!("HTTP/1.0 200 OK\r\n\r\n{reached}\n{body}").as_bytes())
}

/// Has curl upload to a [`Website`], checks what comes back, and gives the address at which the site was reached.
pub fn upload(from: &Namespace, site: SocketAddr, seconds: u32) -> Result<SocketAddr> {
    let body: String =
        (0..).flat_map(|number: u32| format!("{number},").into_bytes()).take(UPLOAD_BYTES).map(char::from).collect();
    let page = curl(from, &["--data-raw", &body, &format!("http://{site}/")], seconds)?;
    let (reached, echo) = page.split_once('\n').unwrap_or_default();
    anyhow::ensure!(echo == body, "the {} bytes that came back differ from the upload", echo.len());
    Ok(reached.parse()?)
}

pub(super) fn curl(host: &Namespace, arguments: &[&str], seconds: u32) -> Result<String> {
    let mut curl = host.command("curl");
    curl.args(["--disable", "--silent", "--show-error", "--fail", "--globoff", "--noproxy", "*", "--max-time"]);
    // The error would repeat the whole upload.
    output(curl.arg(seconds.to_string()).args(arguments)).map_err(|error| {
        let text = error.to_string();
        anyhow::anyhow!("curl: {}", text.rsplit("curl: ").next().unwrap_or_default())
    })
}
