//! The client's two ports, as a router's.

use std::{net::IpAddr, time::Instant};

use ipnet::IpNet;
use ixward_packetio::Opened;
use ixward_station::{Hop, Interface, Station};

use crate::Error;

/// One of the client's ports.
pub struct Side {
    /// It has one queue.
    pub port: Opened,
    /// The port's.
    pub mtu: u16,
    /// The client's addresses there, each with the length of its subnet. Hosts in those are sent to directly.
    pub addresses: Vec<IpNet>,
    /// The next hop to everything else: the first of the packet's family.
    pub gateways: Vec<IpAddr>,
}

/// Why a packet was not forwarded.
pub enum Undeliverable {
    NoRoute,
    Expired,
}

pub struct Link {
    pub station: Station,
    gateways: Vec<IpAddr>,
}

impl Link {
    pub fn new(
        Side { port, mtu, addresses, gateways }: Side,
        is_trunk: bool,
        udp_port: Option<u16>,
    ) -> Result<Self, Error> {
        let interface = Interface { mac: port.0.mac(), addresses, mtu, is_trunk, udp_port };
        if let Some(&gateway) = gateways.iter().find(|&&gateway| interface.source_for(gateway).is_none()) {
            return Err(Error::NoAddress(gateway));
        }
        let stations = Station::for_queues(port, &interface, Instant::now());
        let [station] = stations.try_into().map_err(|stations: Vec<_>| Error::Queues(stations.len()))?;
        Ok(Self { station, gateways })
    }

    /// Sends a packet on, one hop older. Any bytes are safe.
    #[inline]
    pub fn forward(&mut self, ip: &mut [u8], vlan: Option<u16>) -> Result<(), Undeliverable> {
        let address = self.next_hop(age(ip)?).ok_or(Undeliverable::NoRoute)?;
        self.station.host.send_packet(Hop { address, vlan }, ip);
        Ok(())
    }

    #[inline]
    fn next_hop(&self, destination: IpAddr) -> Option<IpAddr> {
        let host = &self.station.host;
        if stays_on_its_link(destination) || host.has(destination) {
            None
        } else if host.interface().addresses.iter().any(|subnet| subnet.contains(&destination)) {
            Some(destination)
        } else {
            self.gateways.iter().copied().find(|gateway| gateway.is_ipv4() == destination.is_ipv4())
        }
    }
}

/// RFC 1812, section 5.3.7; RFC 3927, section 2.7; RFC 4291, section 2.5.6.
fn stays_on_its_link(address: IpAddr) -> bool {
    let is_local = match address {
        IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    is_local || address.is_multicast() || address.is_loopback() || address.is_unspecified()
}

/// Lowers the TTL, which ends a loop between the client and a gateway, and gives the destination.
#[inline]
fn age(ip: &mut [u8]) -> Result<IpAddr, Undeliverable> {
    let lower = |limit: u8| if limit > 1 { Ok(limit - 1) } else { Err(Undeliverable::Expired) };
    match ip {
        [0x40..=0x4f, _, _, _, _, _, _, _, ttl, protocol, high, low, _, _, _, _, a, b, c, d, ..] => {
            let (old, new) = ([*ttl, *protocol], [lower(*ttl)?, *protocol]);
            (*ttl, [*high, *low]) = (new[0], internet_checksum::update([*high, *low], &old, &new));
            Ok([*a, *b, *c, *d].into())
        }
        [0x60..=0x6f, _, _, _, _, _, _, limit, addresses @ ..] => {
            *limit = lower(*limit)?;
            addresses.as_chunks::<16>().0.get(1).map(|&to| to.into()).ok_or(Undeliverable::NoRoute)
        }
        _ => Err(Undeliverable::NoRoute),
    }
}
