//! Members with surelink tunnels, joined by three networks inside a sandbox.
//!
//! ```text
//!          ┌─ fabric ──────────────┐
//!  site 0 ─┼─ transit ─ middlebox ─┼─ site 1      further sites are on the bridges
//!          └─ backbone, IPv6 ──────┘
//! ```

mod flows;
mod middlebox;
mod site;
mod sites;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

pub use flows::{Flows, PAYLOAD_MARK, Tally};
pub use middlebox::{Conduct, Middlebox};
use rustix::net::sockopt::{set_socket_recv_buffer_size, set_socket_recv_buffer_size_force};
pub use site::Site;
pub use sites::{NETWORKS, Plan, Sites};

/// For a monitor beside a [`Middlebox`], whose threads a busy machine holds up by more than the default bound.
pub const DELAY_BOUND: &str = "100ms";
/// Seconds of the lab's traffic, so that a busy machine does not look like a lossy path.
const BUFFER_BYTES: usize = 32 << 20;

/// A socket whose reads end now and then, so that its thread can be stopped.
fn receiver(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    // Only the machine's own root may pass the system's limit.
    set_socket_recv_buffer_size_force(&socket, BUFFER_BYTES)
        .or_else(|_| set_socket_recv_buffer_size(&socket, BUFFER_BYTES))?;
    socket.set_read_timeout(Some(Duration::from_millis(2)))?;
    Ok(socket)
}
