//! Packets built from nothing, with every checksum computed over all of its bytes.

use std::net::{IpAddr, SocketAddr};

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const ACK: u8 = 0x10;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Flags, sequence number and acknowledgement.
    Tcp(u8, u32, u32),
    Udp,
    UdpWithoutChecksum,
    /// Its identifier is the source's port.
    Ping,
    /// Its identifier is the destination's port.
    Pong,
    /// Quotes the payload.
    TooBig,
    Gre,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Packet {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub kind: Kind,
    pub payload: Vec<u8>,
    /// It has options or extension headers.
    pub extended: bool,
    /// In them, a source route that ends here.
    pub bound_for: Option<IpAddr>,
}

pub fn packet(kind: Kind, from: &str, to: &str) -> Packet {
    let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
    Packet { from, to, kind, payload: Vec::new(), extended: false, bound_for: None }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let mut sum: u64 = bytes.iter().enumerate().map(|(at, &byte)| u64::from(byte) << (8 - at % 2 * 8)).sum();
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (!sum as u16).to_be_bytes()
}

impl Packet {
    pub fn carrying(self, payload: &[u8]) -> Self {
        Self { payload: payload.into(), ..self }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.wrap(&self.transport(), None)
    }

    /// Cut after 24 bytes of the transport layer.
    pub fn fragments(&self, id: u16) -> [Vec<u8>; 2] {
        let transport = self.transport();
        [self.wrap(&transport[..24], Some((id, 0, true))), self.wrap(&transport[24..], Some((id, 3, false)))]
    }

    fn protocol(&self) -> u8 {
        match self.kind {
            Kind::Tcp(..) => 6,
            Kind::Udp | Kind::UdpWithoutChecksum => 17,
            Kind::Gre => 47,
            _ if self.from.is_ipv4() => 1,
            _ => 58,
        }
    }

    fn transport(&self) -> Vec<u8> {
        let (from, to) = (self.from.port().to_be_bytes(), self.to.port().to_be_bytes());
        let either = |v4: [u8; 2], v6| if self.from.is_ipv4() { v4 } else { v6 };
        let (header, field) = match self.kind {
            Kind::Tcp(flags, sequence, acknowledged) => {
                let rest = [0x50, flags, 1, 0, 0, 0, 0, 0];
                ([&from[..], &to, &sequence.to_be_bytes(), &acknowledged.to_be_bytes(), &rest].concat(), Some(16))
            }
            Kind::Udp | Kind::UdpWithoutChecksum => {
                let length = (8 + self.payload.len() as u16).to_be_bytes();
                ([from, to, length, [0; 2]].concat(), (self.kind == Kind::Udp).then_some(6))
            }
            Kind::Ping => ([either([8, 0], [128, 0]), [0; 2], from, [0, 1]].concat(), Some(2)),
            Kind::Pong => ([either([0, 0], [129, 0]), [0; 2], to, [0, 1]].concat(), Some(2)),
            Kind::TooBig => ([either([3, 4], [2, 0]), [0; 2], [0; 2], [5, 0]].concat(), Some(2)),
            Kind::Gre => (vec![0, 0, 8, 0], None),
        };
        let mut bytes = [&header[..], &self.payload].concat();
        if let Some(field) = field {
            let ends = [octets(self.from.ip()), octets(self.bound_for.unwrap_or(self.to.ip()))].concat();
            let pseudo = [&ends[..], &[0, self.protocol()], &(bytes.len() as u16).to_be_bytes()].concat();
            let sum = checksum(&[if self.protocol() == 1 { &[][..] } else { &pseudo }, &bytes].concat());
            bytes[field..field + 2].copy_from_slice(&if self.kind == Kind::Udp && sum == [0; 2] {
                [0xff; 2]
            } else {
                sum
            });
        }
        bytes
    }

    fn wrap(&self, data: &[u8], fragment: Option<(u16, u16, bool)>) -> Vec<u8> {
        let ends = [octets(self.from.ip()), octets(self.to.ip())].concat();
        let (id, offset, more) = fragment.unwrap_or_default();
        if self.from.is_ipv4() {
            let options = match self.bound_for {
                Some(last) => [vec![1, 131, 7, 4], octets(last)].concat(),
                None => [148, 4, 0, 0].repeat(self.extended.into()),
            };
            let length = 20 + options.len() as u16;
            let words = [0x4000 | length << 6, length + data.len() as u16, id, offset | u16::from(more) << 13];
            let mut header =
                [words.map(u16::to_be_bytes).as_flattened(), &[64, self.protocol(), 0, 0], &ends, &options].concat();
            let sum = checksum(&header);
            header[10..12].copy_from_slice(&sum);
            return [&header, data].concat();
        }
        let (mut next, mut rest) = (self.protocol(), data.to_vec());
        let mut prepend = |kind, body: &[u8]| (next, rest) = (kind, [&[next], body, &rest].concat());
        if fragment.is_some() {
            prepend(
                44,
                &[&[0][..], &(offset << 3 | u16::from(more)).to_be_bytes(), &[0, 0], &id.to_be_bytes()].concat(),
            );
        }
        if let Some(last) = self.bound_for {
            prepend(43, &[vec![2, 2, 1, 0, 0, 0, 0], octets(last)].concat());
        }
        if self.extended {
            prepend(60, &[1, 1, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
            prepend(0, &[0, 1, 4, 0, 0, 0, 0]);
        }
        [&[0x60, 0, 0, 0][..], &(rest.len() as u16).to_be_bytes(), &[next, 64], &ends, &rest].concat()
    }
}
