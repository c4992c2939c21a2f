//! Commands to charon, framed as in strongSwan's src/libcharon/plugins/vici/README.md.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Error;

const REQUEST: u8 = 0;
const RESPONSE: u8 = 1;
const MAX_PACKET: usize = 512 * 1024;

pub(crate) struct Vici(UnixStream);

#[derive(Deserialize)]
pub(crate) struct Reply {
    errmsg: Option<String>,
    pub version: Option<String>,
}

impl Vici {
    pub(crate) fn connect(socket: &Path) -> io::Result<Self> {
        UnixStream::connect(socket).map(Self)
    }

    pub(crate) fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.0.set_read_timeout(Some(timeout))?;
        self.0.set_write_timeout(Some(timeout))
    }

    /// After any error but [`Error::Refused`], the connection is of no more use.
    pub(crate) fn call(&mut self, command: &'static str, arguments: &impl Serialize) -> Result<Reply, Error> {
        // It has room for a private key, so that growing leaves no copy of one behind.
        let mut request = Zeroizing::new(Vec::with_capacity(1024));
        request.extend([REQUEST, command.len() as u8]);
        request.extend(command.as_bytes());
        serde_vici::to_writer(&mut *request, arguments).map_err(io::Error::other)?;
        self.0.write_all(&(request.len() as u32).to_be_bytes())?;
        self.0.write_all(&request)?;

        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut response = vec![0; MAX_PACKET.min(u32::from_be_bytes(length) as usize)];
        self.0.read_exact(&mut response)?;
        let Some((&RESPONSE, message)) = response.split_first() else {
            return Err(io::Error::other(format!("vici has no command {command}")).into());
        };
        match serde_vici::from_slice(message).map_err(io::Error::other)? {
            Reply { errmsg: Some(reason), .. } => Err(Error::Refused { command, reason }),
            reply => Ok(reply),
        }
    }
}
