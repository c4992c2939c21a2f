//! BGP's sockets, with TCP MD5 (RFC 2385) and GTSM (RFC 5082).

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use anyhow::Context;
use socket2::{SockAddr, SockAddrStorage, SockRef};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::config::{NeighbourConfig, Password};

const BACKLOG: u32 = 64;
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

/// Listens with the neighbours' passwords in place, so that none of their connections is ever accepted unsigned.
pub fn listen(address: SocketAddr, neighbours: &[NeighbourConfig]) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = open(address.ip(), neighbours)?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        anyhow::Ok(socket.listen(BACKLOG)?)
    };
    listen().with_context(|| format!("cannot listen on {address} for BGP"))
}

pub async fn dial(neighbour: &NeighbourConfig, port: u16) -> anyhow::Result<TcpStream> {
    let socket = open(neighbour.address, std::slice::from_ref(neighbour))?;
    if let Some(source) = neighbour.source {
        socket.bind(SocketAddr::new(source, 0))?;
    }
    let connected = tokio::time::timeout(DIAL_TIMEOUT, socket.connect(SocketAddr::new(neighbour.address, port))).await;
    Ok(connected.ok().context("no answer: it is unreachable, or the two sides differ in password or GTSM")??)
}

/// Applies a neighbour's own GTSM to its connection. The listener's is that of the most lenient neighbour.
pub fn guard(stream: &TcpStream, neighbour: &NeighbourConfig) -> anyhow::Result<()> {
    set_least_ttl(stream, neighbour.address, neighbour.least_ttl)
}

/// A socket for the IP version of `address` alone, set up for the neighbours that use that version.
///
/// It always sends with TTL 255, which a router without GTSM does not mind and a router with GTSM needs.
fn open(address: IpAddr, neighbours: &[NeighbourConfig]) -> anyhow::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    if address.is_ipv4() {
        SockRef::from(&socket).set_ttl_v4(u8::MAX.into())?;
    } else {
        SockRef::from(&socket).set_only_v6(true)?;
        SockRef::from(&socket).set_unicast_hops_v6(u8::MAX.into())?;
    }
    socket.set_nodelay(true)?;
    let neighbours = neighbours.iter().filter(|neighbour| neighbour.address.is_ipv4() == address.is_ipv4());
    set_least_ttl(&socket, address, neighbours.clone().map(|neighbour| neighbour.least_ttl).min().unwrap_or(0))?;
    for neighbour in neighbours {
        if let Some(password) = &neighbour.password {
            sign(&socket, neighbour.address, password).context("the kernel refuses TCP MD5 (CONFIG_TCP_MD5SIG)")?;
        }
    }
    Ok(socket)
}

fn set_least_ttl(socket: &impl AsFd, address: IpAddr, least: u8) -> anyhow::Result<()> {
    if least == 0 {
        return Ok(());
    }
    let (level, name) = match address {
        IpAddr::V4(_) => (libc::IPPROTO_IP, libc::IP_MINTTL),
        IpAddr::V6(_) => (libc::IPPROTO_IPV6, libc::IPV6_MINHOPCOUNT),
    };
    set_option(socket, level, name, &libc::c_int::from(least)).context("the kernel refuses GTSM")
}

/// `struct tcp_md5sig` of linux/tcp.h.
#[repr(C)]
struct Md5Key {
    peer: SockAddrStorage,
    flags: u8,
    prefix_length: u8,
    key_length: u16,
    interface: libc::c_int,
    key: [u8; Password::MAX_BYTES],
}

fn sign(socket: &TcpSocket, peer: IpAddr, password: &Password) -> io::Result<()> {
    let password = password.as_bytes();
    let mut option = Md5Key {
        peer: SockAddr::from(SocketAddr::new(peer, 0)).as_storage(),
        flags: 0,
        prefix_length: 0,
        key_length: password.len() as u16,
        interface: 0,
        key: [0; Password::MAX_BYTES],
    };
    option.key[..password.len()].copy_from_slice(password);
    set_option(socket, libc::IPPROTO_TCP, libc::TCP_MD5SIG, &option)
}

#[allow(unsafe_code, reason = "neither the standard library, socket2 nor rustix wraps TCP_MD5SIG or IP_MINTTL")]
fn set_option<T>(socket: &impl AsFd, level: libc::c_int, name: libc::c_int, option: &T) -> io::Result<()> {
    let (value, size) = (std::ptr::from_ref(option).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the descriptor is open while `socket` is borrowed, and for the options that are set here the kernel only
    // reads the `size` bytes of `option`.
    match unsafe { libc::setsockopt(socket.as_fd().as_raw_fd(), level, name, value, size) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
