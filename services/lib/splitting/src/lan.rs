//! Entries and processors on the peering LAN.

use std::{net::IpAddr, time::Instant};

use ixward_matching::MAX_CORES;
use ixward_packetio::Opened;
use ixward_station::{Flow, Interface, Station};

use crate::Error;

/// Where processors and clients take datagrams.
pub const UDP_PORT: u16 = 61900;
/// No datagram needs more.
const MTU: u16 = 1500;

/// A party, and the neighbour through which it is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    /// The party's address.
    pub address: IpAddr,
    /// An address on the peering LAN.
    pub next_hop: IpAddr,
}

impl Destination {
    /// A party that is on the peering LAN itself.
    pub fn on_link(address: IpAddr) -> Self {
        Self { address, next_hop: address }
    }

    pub(crate) fn flow(self, from: &Interface) -> Result<Flow, Error> {
        let unreachable = if from.source_for(self.address).is_none() { self.address } else { self.next_hop };
        from.flow((self.address, UDP_PORT).into(), self.next_hop).ok_or(Error::NoAddress(unreachable))
    }
}

/// Each core sends from a port of its own, so that a receiver's hash keeps its datagrams together and in order.
pub fn source_port(core: usize) -> u16 {
    UDP_PORT + 1 + core as u16
}

pub fn stations(port: Opened, addresses: &[IpAddr], udp_port: Option<u16>) -> Result<(Interface, Vec<Station>), Error> {
    if port.1.len() > MAX_CORES {
        return Err(Error::Queues(port.1.len()));
    }
    let addresses = addresses.iter().map(|&address| address.into()).collect();
    let interface = Interface { mac: port.0.mac(), addresses, mtu: MTU, is_trunk: false, udp_port };
    let stations = Station::for_queues(port, &interface, Instant::now());
    Ok((interface, stations))
}
