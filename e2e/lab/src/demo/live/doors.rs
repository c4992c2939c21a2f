//! The only way in: ports of the machine's loopback, relayed by Unix sockets to the same ports inside the sandbox.
//!
//! The numbers agree so that a browser and the services behind it know each origin by one name.

use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use ixward_directory::Side;
use ixward_e2e::Host;
use serde::{Deserialize, Serialize};
use socket2::Socket;

use crate::stage::MEMBERS;

/// Tried first, so that bookmarks and SSH tunnels outlast a lab.
const USUAL_FIRST_PORT: u16 = 8440;
const FILE: &str = "doors.json";
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(10);

/// One relayed port.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Door(u16);

/// All that a browser can reach.
#[derive(Deserialize, Serialize)]
pub struct Doors {
    pub portals: [Door; Side::BOTH.len()],
    pub consoles: [Door; MEMBERS.len()],
    pub issuers: [Door; Side::BOTH.len()],
    pub prometheus: Door,
}

impl Doors {
    /// Outside the sandbox: takes the ports, and leaves their numbers in its folder.
    pub fn open(folder: &Path) -> Result<()> {
        let mut usual = USUAL_FIRST_PORT..;
        let mut open = || Door::open(folder, usual.next().unwrap_or_default());
        let doors = Self {
            portals: [open()?, open()?],
            consoles: [open()?, open()?, open()?, open()?, open()?],
            issuers: [open()?, open()?],
            prometheus: open()?,
        };
        Ok(std::fs::write(folder.join(FILE), serde_json::to_vec(&doors)?)?)
    }

    /// Inside the sandbox.
    pub fn find(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(folder.join(FILE))?)?)
    }
}

impl Door {
    fn open(folder: &Path, usual: u16) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = bind(usual).or_else(|_| bind(0)).context("cannot listen on the loopback address")?;
        let door = Self(listener.local_addr()?.port());
        let socket = door.socket(folder);
        let accept = move || without_delay(listener.accept()?.0);
        serve(accept, move || Ok(UnixStream::connect(&socket)?.into()));
        Ok(door)
    }

    /// Inside the sandbox: leads it to the loopback of a host, or else of the hub.
    pub fn lead_to(self, folder: &Path, host: Option<Host>) -> Result<()> {
        let listener = UnixListener::bind(self.socket(folder))?;
        let dial = move || without_delay(TcpStream::connect(self.address())?);
        let connect = move || host.as_ref().map_or_else(|| Ok(dial()?), |host| host.open(dial));
        serve(move || Ok(listener.accept()?.0.into()), connect);
        Ok(())
    }

    pub fn address(self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.0).into()
    }

    pub fn url(self) -> String {
        format!("http://{}", self.address())
    }

    /// Envoy knows a portal by its name, which browsers do not send for an address.
    pub fn tls_url(self) -> String {
        format!("https://localhost:{}", self.0)
    }

    fn socket(self, folder: &Path) -> PathBuf {
        folder.join(format!("door{}.sock", self.0))
    }
}

fn without_delay(stream: TcpStream) -> io::Result<Socket> {
    stream.set_nodelay(true)?;
    Ok(stream.into())
}

/// Joins each caller to a new connection, for as long as this process lasts.
fn serve(
    accept: impl Fn() -> io::Result<Socket> + Send + 'static,
    connect: impl Fn() -> Result<Socket> + Send + 'static,
) {
    thread::spawn(move || {
        loop {
            // A caller who comes too early finds its connection closed.
            let Ok((near, far)) = accept().map_err(Into::into).and_then(|near| connect().map(|far| (near, far))) else {
                thread::sleep(PAUSE_AFTER_FAILURE);
                continue;
            };
            let ends = [near, far].map(Arc::new);
            for [from, to] in [ends.clone(), [ends[1].clone(), ends[0].clone()]] {
                thread::spawn(move || {
                    let is_whole = io::copy(&mut &*from, &mut &*to).is_ok();
                    let _ = to.shutdown(if is_whole { Shutdown::Write } else { Shutdown::Both });
                });
            }
        }
    });
}
