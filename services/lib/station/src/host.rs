//! What a host does with frames, without I/O.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use ixward_packet::{Packet, Unparsed, protocol::UDP};

use crate::neighbours::{Held, Neighbours};
use crate::udp::{self, Addresses};
use crate::{Flow, Hop, IPV4, IPV6, Mac, PortCounts, VLAN, at, outbox::Outbox, resolution};

const MAINTENANCE: Duration = Duration::from_millis(250);

/// A host's place on a link.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Its MAC.
    pub mac: Mac,
    /// Its addresses, each with the length of its subnet.
    pub addresses: Vec<IpNet>,
    /// The longest IP packet that it sends.
    pub mtu: u16,
    /// Whether it is on every VLAN. If not, tagged frames are ignored.
    pub is_trunk: bool,
    /// Where it takes datagrams.
    pub udp_port: Option<u16>,
}

impl Interface {
    /// Its address in `peer`'s subnet, or else its first of that family.
    pub fn source_for(&self, peer: IpAddr) -> Option<IpAddr> {
        let of_family = self.addresses.iter().filter(|own| own.addr().is_ipv4() == peer.is_ipv4());
        of_family.min_by_key(|own| !own.contains(&peer)).map(IpNet::addr)
    }

    /// The way to `destination` through an untagged neighbour, if it has an address in the family of each.
    pub fn flow(&self, destination: SocketAddr, next_hop: IpAddr) -> Option<Flow> {
        let addresses = Addresses::new(self.source_for(destination.ip())?, destination.ip())?;
        let hop = Hop { address: next_hop, vlan: None };
        self.source_for(next_hop).map(|_| Flow { hop, addresses, destination_port: destination.port() })
    }
}

/// What a frame is to its receiver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sorted {
    /// A datagram to its address and port, with the payload here in the frame. The checksum is not checked.
    Datagram(Range<usize>),
    /// Any other IP packet to its MAC, and its VLAN.
    Packet(Packet, Option<u16>),
    /// It was answered, learned from or counted.
    Handled,
}

/// A neighbour's word that it is there, with its MAC unless that is as before.
pub(crate) type Claim = (Hop, Option<Mac>);

/// A host's state on one queue.
pub struct Host {
    interface: Interface,
    own: Vec<IpAddr>,
    neighbours: Neighbours,
    outbox: Outbox,
    now: Instant,
    next_maintenance: Instant,
    pub(crate) counts: PortCounts,
    /// What the last frame that was sorted said, for the port's other queues.
    pub(crate) heard: Option<Claim>,
}

impl Host {
    /// It knows no neighbour.
    pub fn new(interface: Interface, now: Instant) -> Self {
        let own = interface.addresses.iter().map(IpNet::addr).collect();
        let (neighbours, outbox, counts, heard) = Default::default();
        Self { interface, own, neighbours, outbox, now, next_maintenance: now, counts, heard }
    }

    /// Its place on the link.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// What became of its frames.
    pub fn counts(&self) -> PortCounts {
        self.counts
    }

    /// Tells it the time, which it needs a few times a second.
    #[inline]
    pub fn advance(&mut self, now: Instant) {
        self.now = now;
        if now >= self.next_maintenance {
            self.next_maintenance = now + MAINTENANCE;
            let asking = |hop, last| ask(&self.interface, &mut self.outbox, hop, last);
            self.counts.unresolved += self.neighbours.maintain(now, asking) as u64;
        }
    }

    /// Tells the link its MAC, since routers keep that of an address's last holder for hours.
    pub fn announce(&mut self) {
        for &address in &self.own {
            self.outbox.push_frame(&resolution::announcement(self.interface.mac, address), None);
        }
    }

    /// Takes any frame.
    #[inline]
    pub fn sort(&mut self, frame: &[u8]) -> Sorted {
        self.counts.received += 1;
        let tag = if self.interface.is_trunk && at(frame, 12) == Some(VLAN) { at(frame, 14) } else { None };
        let shifted = &frame[if tag.is_some() { 4 } else { 0 }..];
        // VLAN 0 only carries a priority.
        let vlan = tag.map(|tag| u16::from_be_bytes(tag) & 0xfff).filter(|&vlan| vlan != 0);
        let is_for_us = frame.first_chunk() == Some(&self.interface.mac);
        if !is_for_us || resolution::asks(shifted, &self.own) {
            let is_heard = is_for_us || frame.first().is_some_and(|first| first & 1 == 1);
            if !is_heard || self.resolve(frame, shifted, vlan).is_none() {
                self.counts.ignored += 1;
            }
            return Sorted::Handled;
        }
        match ixward_packet::parse(frame) {
            Ok(packet) if packet.ip.start == frame.len() - shifted.len() + 14 => {
                let header = &packet.header;
                let is_datagram = header.protocol == UDP
                    && Some(header.destination_port) == self.interface.udp_port
                    && self.has(header.destination_address());
                match is_datagram.then(|| udp::payload(frame, &packet)) {
                    None => return Sorted::Packet(packet, vlan),
                    Some(Some(payload)) => return Sorted::Datagram(payload),
                    Some(None) => self.counts.malformed += 1,
                }
            }
            Ok(_) | Err(Unparsed::NotIp) => self.counts.ignored += 1,
            Err(Unparsed::Malformed(_)) => self.counts.malformed += 1,
        }
        Sorted::Handled
    }

    /// Whether an address is one of its own.
    #[inline]
    pub fn has(&self, address: IpAddr) -> bool {
        self.own.contains(&address)
    }

    /// Counts a packet for which its receiver has no use.
    pub fn ignore(&mut self) {
        self.counts.ignored += 1;
    }

    /// `shifted` has what follows the tag where an untagged frame would.
    #[cold]
    fn resolve(&mut self, frame: &[u8], shifted: &[u8], vlan: Option<u16>) -> Option<()> {
        let frame = [frame.get(..12)?, shifted.get(12..)?].concat();
        if at(&frame, 6)? == self.interface.mac {
            return None;
        }
        let answer = resolution::answer(&frame, self.interface.mac, &self.own);
        answer.iter().for_each(|answer| self.outbox.push_frame(answer, vlan));
        let (address, mac) = resolution::claim(&frame)?;
        let hop = Hop { address, vlan };
        if answer.is_some() {
            self.neighbours.expect(hop, self.now);
        }
        self.heard = Some((hop, mac));
        self.learn((hop, mac));
        Some(())
    }

    pub(crate) fn learn(&mut self, (hop, mac): Claim) {
        if let Some((mac, waiting)) = self.neighbours.learn(hop, mac, self.now) {
            let macs = [mac, self.interface.mac];
            waiting.iter().for_each(|packet| self.outbox.push(macs.as_flattened(), hop.vlan, &[packet]));
        }
    }

    /// Sends an IP packet as it is, once the neighbour's MAC is known.
    #[inline]
    pub fn send_packet(&mut self, hop: Hop, packet: &[u8]) {
        self.send(hop, &[ether_type(packet), packet]);
    }

    /// Sends a UDP datagram likewise.
    #[inline]
    pub fn send_datagram(&mut self, flow: &Flow, source_port: u16, payload: &[u8]) {
        flow.wrap(source_port, payload, |[ip, addresses, udp, payload]| {
            self.send(flow.hop, &[ether_type(ip), ip, addresses, udp, payload]);
        });
    }

    /// Hands over the frames that are ready to leave.
    #[inline]
    pub fn drain(&mut self, take: impl FnMut(&[u8])) {
        self.outbox.drain(take);
    }

    #[inline]
    fn send(&mut self, hop: Hop, parts: &[&[u8]]) {
        if parts[1..].iter().map(|part| part.len()).sum::<usize>() > self.interface.mtu.into() {
            self.counts.too_long += 1;
        } else if let Some(mac) = self.neighbours.find(hop, self.now) {
            self.outbox.push([mac, self.interface.mac].as_flattened(), hop.vlan, parts);
        } else {
            match self.neighbours.hold(hop, parts, self.now) {
                Held::First => ask(&self.interface, &mut self.outbox, hop, None),
                Held::Waiting => {}
                Held::Refused => self.counts.unresolved += 1,
            }
        }
    }
}

fn ether_type(ip: &[u8]) -> &'static [u8] {
    if ip.first().is_some_and(|first| first >> 4 == 4) { &IPV4 } else { &IPV6 }
}

fn ask(interface: &Interface, outbox: &mut Outbox, hop: Hop, last: Option<Mac>) {
    let own = interface.source_for(hop.address);
    if let Some(question) = own.and_then(|own| resolution::question(interface.mac, own, hop.address, last)) {
        outbox.push_frame(&question, hop.vlan);
    }
}
