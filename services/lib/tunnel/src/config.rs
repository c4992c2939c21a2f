//! What a plane is told, and what it tells.

use std::net::SocketAddr;
use std::thread;

use ipnet::IpNet;

use crate::error::require;
use crate::{Error, PathId, Via};

/// The least outer MTU. It leaves IPv6's 1,280 bytes inside a relayed IPv6 path.
pub const MIN_MTU: u16 = 1372;
/// The greatest outer MTU.
pub const MAX_MTU: u16 = 9216;
/// The most queues that a TUN device has, less one to spare for writing.
const MAX_THREADS: usize = 255;

/// Names a link at this end.
pub type LinkId = u32;

/// What stays the same while a plane runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The TUN device's name.
    pub device: String,
    /// The device's MTU. No path's may be larger.
    pub mtu: u16,
    /// The firewall mark of outer packets, which keeps them out of the tunnel.
    pub mark: u32,
    /// How many threads carry packets.
    pub threads: usize,
    /// Where ESP and IKE are sent from and received.
    pub endpoints: Vec<Endpoint>,
}

impl Default for Options {
    fn default() -> Self {
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        // Kubernetes' networks act on single bits from 0x80 up: kube-proxy masquerades whatever has 0x4000.
        Self { device: "surelink0".into(), mtu: 1500, mark: 0x75, threads, endpoints: Vec::new() }
    }
}

impl Options {
    /// Finds what can be found wrong without touching the system.
    pub fn check(&self) -> Result<(), Error> {
        let Self { device, mtu, mark, threads, endpoints } = self;
        // The name goes into the scripts of ip and nft.
        let is_plain = device.starts_with(|first: char| first.is_ascii_alphabetic())
            && device.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        require(is_plain && device.len() < libc::IFNAMSIZ, || {
            format!("the device name {device:?} must be a letter and then up to 14 letters, digits, - or _")
        })?;
        require((MIN_MTU..=MAX_MTU).contains(mtu), || format!("an MTU must be {MIN_MTU} to {MAX_MTU}, not {mtu}"))?;
        require(*mark != 0, || "the mark must not be 0, which every other packet has".into())?;
        require((1..=MAX_THREADS).contains(threads), || format!("threads must be 1 to {MAX_THREADS}, not {threads}"))?;
        endpoints.iter().try_for_each(|Endpoint { address, .. }| {
            require(address.port() != 0, || format!("the endpoint {address} needs a port"))
        })
    }
}

/// A local address and UDP port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// It need not be on an interface yet.
    pub address: SocketAddr,
    /// The only interface that its packets may use.
    pub interface: Option<String>,
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self { address, interface: None }
    }
}

/// All paths to one peer.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// What it carries.
    pub prefixes: Prefixes,
    /// The share of packets that are probes. A stock peer has none, and gets no messages or size padding either.
    pub sampling_rate: Option<f64>,
}

/// An address belongs to the side with the longest prefix for it, and to ours if both have that prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prefixes {
    /// At this end.
    pub own: Vec<IpNet>,
    /// At the far end.
    pub peer: Vec<IpNet>,
}

/// One way to a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// One of the plane's endpoints.
    pub local: SocketAddr,
    /// The peer's endpoint, or the relay's.
    pub remote: SocketAddr,
    /// For a path through a relay.
    pub via: Option<Via>,
    /// The largest outer IP packet.
    pub mtu: u16,
}

impl Path {
    /// The largest inner packet.
    pub fn inner_mtu(&self) -> usize {
        // A relay's other leg may be IPv6.
        let ip = if self.remote.is_ipv4() && self.via.is_none() { 20 } else { 40 };
        ixward_esp::largest_payload(usize::from(self.mtu).saturating_sub(ip + 8 + Via::overhead(self.via)))
    }
}

/// Of an SA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    /// From the peer.
    Inbound,
    /// To the peer.
    Outbound,
}

/// News for whoever runs IKE.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// An IKE message came.
    Ike {
        /// The path that has these addresses, if any.
        path: Option<PathId>,
        /// The endpoint that it came to.
        local: SocketAddr,
        /// The sender, or its relay.
        remote: SocketAddr,
        /// If it was relayed.
        via: Option<Via>,
        /// Whether it has an SPI that this end chose, which nobody off the path can know.
        is_expected: bool,
        /// Without the marker.
        message: Vec<u8>,
    },
    /// An SA has reached a limit of volume or of its sequence numbers. Each limit is reported once.
    Worn {
        /// The SA's path.
        path: PathId,
        /// The SA's direction.
        direction: Direction,
        /// The SA's SPI.
        spi: u32,
        /// Whether it carries nothing more. Otherwise it is time to rekey.
        hard: bool,
    },
}
