//! UDP sockets that send and receive trains: datagrams of one size, end to end (UDP GSO and GRO).
//!
//! Each remote address has a socket of its own on the endpoint's port. So it has its own buffers, which neither a flood
//! from elsewhere nor another stalled path can fill.

#![expect(unsafe_code, reason = "neither socket2 nor rustix has UDP's offloads")]

use std::io::{self, ErrorKind, IoSlice};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::c_int;
use socket2::{Domain, MsgHdr, SockAddr, Socket, Type};

use crate::Endpoint;

/// The longest UDP payload in IPv4.
pub const MAX_TRAIN: usize = 65_507;
/// The most datagrams in a train that every kernel takes.
pub const MAX_SEGMENTS: usize = 64;

/// The kernel doubles both.
const RECEIVE_BUFFER: c_int = 4 << 20;
const SEND_BUFFER: c_int = 1 << 20;
/// A connected socket fails one call for each ICMP error, which anyone can forge.
const ATTEMPTS: usize = 3;

const CONTROL_HEADER: usize = size_of::<libc::cmsghdr>();

pub struct Wire {
    socket: Socket,
    pub local: SocketAddr,
    pub remote: Option<SocketAddr>,
    is_connected: AtomicBool,
}

pub struct Train {
    pub length: usize,
    /// The size of each datagram but the last.
    pub segment: usize,
    pub remote: SocketAddr,
}

/// A control message that holds an `int`.
#[repr(C)]
struct Control {
    header: libc::cmsghdr,
    value: c_int,
}

/// Whether a send may succeed a moment later.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::ENOBUFS | libc::ENOMEM))
}

impl Wire {
    /// An endpoint's first socket. It shares the port only once it has it, so a second tunnel cannot start there.
    pub fn listen(endpoint: &Endpoint, mark: u32) -> io::Result<Self> {
        let wire = Self::unbound(endpoint, None, mark)?;
        wire.socket.bind(&endpoint.address.into())?;
        wire.socket.set_reuse_port(true)?;
        Ok(wire)
    }

    pub fn between(endpoint: &Endpoint, remote: SocketAddr, mark: u32) -> io::Result<Self> {
        let wire = Self::unbound(endpoint, Some(remote), mark)?;
        wire.socket.set_reuse_port(true)?;
        wire.socket.bind(&endpoint.address.into())?;
        // Without a route this fails, and each send tries again.
        let _ = wire.connect();
        Ok(wire)
    }

    fn unbound(endpoint: &Endpoint, remote: Option<SocketAddr>, mark: u32) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(endpoint.address), Type::DGRAM.nonblocking(), None)?;
        socket.set_mark(mark)?;
        if let Some(interface) = &endpoint.interface {
            socket.bind_device(Some(interface.as_bytes()))?;
        }
        let wire = Self { socket, local: endpoint.address, remote, is_connected: false.into() };
        wire.set(libc::SOL_IP, libc::IP_FREEBIND, 1)?;
        wire.set(libc::SOL_UDP, libc::UDP_GRO, 1)?;
        // Never fragment, and believe no "too big" from the path.
        if endpoint.address.is_ipv4() {
            wire.set(libc::SOL_IP, libc::IP_MTU_DISCOVER, libc::IP_PMTUDISC_PROBE)?;
        } else {
            wire.socket.set_only_v6(true)?;
            wire.set(libc::SOL_IPV6, libc::IPV6_MTU_DISCOVER, libc::IPV6_PMTUDISC_PROBE)?;
            wire.set(libc::SOL_IPV6, libc::IPV6_DONTFRAG, 1)?;
            wire.set(libc::SOL_IPV6, libc::IPV6_AUTOFLOWLABEL, 0)?;
        }
        // In a user namespace only the system's limits are to be had.
        for (forced, limited, size) in [
            (libc::SO_RCVBUFFORCE, libc::SO_RCVBUF, RECEIVE_BUFFER),
            (libc::SO_SNDBUFFORCE, libc::SO_SNDBUF, SEND_BUFFER),
        ] {
            wire.set(libc::SOL_SOCKET, forced, size).or_else(|_| wire.set(libc::SOL_SOCKET, limited, size))?;
        }
        Ok(wire)
    }

    fn set(&self, level: c_int, option: c_int, value: c_int) -> io::Result<()> {
        let (pointer, length) = ((&raw const value).cast(), size_of_val(&value) as libc::socklen_t);
        // SAFETY: the pointer and the length are those of `value`.
        let result = unsafe { libc::setsockopt(self.socket.as_raw_fd(), level, option, pointer, length) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    fn connect(&self) -> io::Result<()> {
        if let Some(remote) = self.remote.filter(|_| !self.is_connected.load(Relaxed)) {
            self.socket.connect(&remote.into())?;
            self.is_connected.store(true, Relaxed);
        }
        Ok(())
    }

    /// Unique among open wires.
    pub fn token(&self) -> u64 {
        self.socket.as_raw_fd() as u64
    }

    /// Sends all of a train or none of it, and never waits.
    pub fn send(&self, train: &[u8], segment: usize) -> io::Result<()> {
        self.connect()?;
        let mut control = [0; size_of::<Control>()];
        let (length, rest) = control.split_at_mut(size_of::<usize>());
        length.copy_from_slice(&(CONTROL_HEADER + 2).to_ne_bytes());
        rest[..4].copy_from_slice(&libc::SOL_UDP.to_ne_bytes());
        rest[4..8].copy_from_slice(&libc::UDP_SEGMENT.to_ne_bytes());
        rest[8..10].copy_from_slice(&(segment as u16).to_ne_bytes());
        let parts = [IoSlice::new(train)];
        let message = MsgHdr::new().with_buffers(&parts).with_control(&control);
        let mut attempts = 1;
        loop {
            match if train.len() > segment { self.socket.sendmsg(&message, 0) } else { self.socket.send(train) } {
                Err(error) if !is_full(&error) && attempts < ATTEMPTS => attempts += 1,
                result => return result.map(drop),
            }
        }
    }

    pub fn send_to(&self, datagram: &[u8], remote: SocketAddr) -> io::Result<()> {
        self.socket.send_to(datagram, &remote.into()).map(drop)
    }

    /// The next train, if one is waiting. `room` must have 64 KiB.
    pub fn receive(&self, room: &mut [u8]) -> Option<Train> {
        for _ in 0..ATTEMPTS {
            match self.try_receive(room) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => {}
                result => return result.ok(),
            }
        }
        None
    }

    fn try_receive(&self, room: &mut [u8]) -> io::Result<Train> {
        let mut part = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
        // SAFETY: both are plain C structures, for which all zeros is a valid value.
        let (mut message, mut control): (libc::msghdr, Control) = unsafe { std::mem::zeroed() };
        (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
        (message.msg_control, message.msg_controllen) = ((&raw mut control).cast(), size_of::<Control>() as _);
        // SAFETY: each pointer in the message comes with its buffer's length, and the kernel gives that of the address.
        let (length, remote) = unsafe {
            SockAddr::try_init(|address, address_length| {
                (message.msg_name, message.msg_namelen) = (address.cast(), *address_length);
                let length = libc::recvmsg(self.socket.as_raw_fd(), &raw mut message, 0);
                *address_length = message.msg_namelen;
                usize::try_from(length).map_err(|_| io::Error::last_os_error())
            })
        }?;
        let is_train = (control.header.cmsg_level, control.header.cmsg_type) == (libc::SOL_UDP, libc::UDP_GRO);
        let segment = if is_train && control.value > 0 { control.value as usize } else { length };
        Ok(Train { length, segment, remote: remote.as_socket().ok_or(ErrorKind::InvalidData)? })
    }
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
