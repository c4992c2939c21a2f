//! One long TCP connection, whose every byte is checked.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_sandbox::Namespace;

use super::{Pacer, join};

const BYTES_PER_TICK: u64 = 4096;
const PATIENCE: Duration = Duration::from_secs(90);

/// It runs until it is dropped or finished.
pub struct Transfer {
    pacer: Pacer,
    reader: JoinHandle<Result<u64>>,
}

/// Fibonacci hashing, so that a byte in the wrong place shows.
fn byte_at(offset: u64) -> u8 {
    offset.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes()[0]
}

impl Transfer {
    /// Connects to `service`, which is an address of `receiver`, and starts to send.
    pub fn start(sender: &Namespace, receiver: &Namespace, service: SocketAddr) -> Result<Self> {
        let listener = receiver.open(|| TcpListener::bind(service))?;
        let mut outgoing = sender.open(|| TcpStream::connect_timeout(&service, PATIENCE))?;
        let (mut incoming, _) = listener.accept()?;
        outgoing.set_write_timeout(Some(PATIENCE))?;
        incoming.set_read_timeout(Some(PATIENCE))?;
        let pacer = Pacer::start(move |sent| {
            let bytes: Vec<_> = (sent..sent + BYTES_PER_TICK).map(byte_at).collect();
            outgoing.write_all(&bytes).context("the transfer broke")?;
            Ok(BYTES_PER_TICK)
        });
        let reader = thread::spawn(move || {
            let (mut buffer, mut received) = (vec![0; 1 << 16], 0);
            while let length @ 1.. = incoming.read(&mut buffer).context("the transfer broke")? {
                let is_intact = buffer[..length].iter().zip(received..).all(|(&byte, offset)| byte == byte_at(offset));
                ensure!(is_intact, "the transfer is damaged after {received} bytes");
                received += length as u64;
            }
            Ok(received)
        });
        Ok(Self { pacer, reader })
    }

    /// Closes the connection, and fails unless all that was sent arrives intact. Returns how many bytes that is.
    pub fn finish(mut self) -> Result<u64> {
        let (sent, received) = (self.pacer.stop()?, join(self.reader)?);
        ensure!(sent == received, "{received} of {sent} bytes arrived");
        Ok(received)
    }
}
