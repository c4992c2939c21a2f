//! The client's two ports, as a router's.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use ixward_icmp::Problem;
use ixward_packetio::Opened;
use ixward_station::{Hop, Interface, Station};

use crate::Error;

/// Each port sends up to 100 ICMP errors a second, and 50 at once (RFC 4443, section 2.4).
const ERROR_SPACING: Duration = Duration::from_millis(10);
const ERROR_BURST: u32 = 50;
const DONT_FRAGMENT: u8 = 0x40;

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

pub struct Link {
    pub station: Station,
    gateways: Vec<IpAddr>,
    /// When the errors so far will have been paid for.
    errors_paid: Instant,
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
        Ok(Self { station, gateways, errors_paid: Instant::now() })
    }

    /// What its source should be told, if a packet cannot leave by this port.
    #[inline]
    pub fn obstacle(&self, ip: &[u8]) -> Option<Problem> {
        let (ttl, is_whole) = match *ip {
            [0x40..=0x4f, _, _, _, _, _, flags, _, ttl, ..] => (ttl, flags & DONT_FRAGMENT != 0),
            [0x60..=0x6f, _, _, _, _, _, _, limit, ..] => (limit, true),
            _ => return None,
        };
        let mtu = self.station.host.interface().mtu;
        if ttl <= 1 {
            Some(Problem::Expired)
        } else {
            (is_whole && ip.len() > mtu.into()).then_some(Problem::TooBig(mtu))
        }
    }

    /// The error about a packet that came in by this port, unless there have been too many.
    #[cold]
    pub fn error(&mut self, problem: Problem, ip: &[u8], now: Instant) -> Option<Vec<u8>> {
        let paid =
            Some(self.errors_paid.max(now) + ERROR_SPACING).filter(|&it| it <= now + ERROR_BURST * ERROR_SPACING)?;
        let from = self.station.host.interface().source_for(address(ip, Role::Source)?)?;
        ixward_icmp::error(problem, from, ip).inspect(|_| self.errors_paid = paid)
    }

    /// Sends on a packet that has no [obstacle](Self::obstacle), one hop older, and says whether it has a route.
    #[inline]
    pub fn forward(&mut self, ip: &mut [u8], vlan: Option<u16>) -> bool {
        age(ip);
        let hop = address(ip, Role::Destination).and_then(|destination| self.next_hop(destination));
        hop.map(|address| self.station.host.send_packet(Hop { address, vlan }, ip)).is_some()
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

#[derive(Clone, Copy)]
enum Role {
    Source,
    Destination,
}

#[inline]
fn address(ip: &[u8], role: Role) -> Option<IpAddr> {
    match ip.first()? >> 4 {
        4 => Some((*ip.get(12..)?.as_chunks::<4>().0.get(role as usize)?).into()),
        6 => Some((*ip.get(8..)?.as_chunks::<16>().0.get(role as usize)?).into()),
        _ => None,
    }
}

/// Lowers the TTL, which ends a loop between the client and a gateway.
#[inline]
fn age(ip: &mut [u8]) {
    match ip {
        [0x40..=0x4f, _, _, _, _, _, _, _, ttl, protocol, high, low, ..] => {
            let (old, new) = ([*ttl, *protocol], [ttl.saturating_sub(1), *protocol]);
            (*ttl, [*high, *low]) = (new[0], internet_checksum::update([*high, *low], &old, &new));
        }
        [0x60..=0x6f, _, _, _, _, _, _, limit, ..] => *limit = limit.saturating_sub(1),
        _ => {}
    }
}
