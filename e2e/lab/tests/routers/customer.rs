//! A router's customer. No router can originate an attribute that it does not know, but each passes one on.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_e2e::{CUSTOMER_ASN, Router, Station, eventually};

const OPEN: u8 = 1;
const UPDATE: u8 = 2;
const KEEPALIVE: u8 = 4;
const HEADER_BYTES: usize = 19;

/// A BGP session with no hold timer, which lasts until it is dropped.
pub struct Customer(TcpStream);

impl Customer {
    pub fn connect(router: &Router) -> Result<Self> {
        let asn = CUSTOMER_ASN.to_be_bytes();
        // IPv4 and IPv6 unicast (RFC 4760), and four-octet ASNs (RFC 6793).
        let capabilities = [&[2, 18, 1, 4, 0, 1, 0, 1, 1, 4, 0, 2, 0, 1, 65, 4], &asn[..]].concat();
        let open = [&[4], &asn[2..], &[0, 0], &Station::HUB.ipv4().octets(), &[20], &capabilities].concat();
        eventually(&format!("{} to accept its customer", router.profile.name), || {
            let mut customer = Self(TcpStream::connect((router.host.station.ipv4(), 179))?);
            customer.0.set_read_timeout(Some(Duration::from_secs(30)))?;
            customer.send(OPEN, &open)?;
            customer.expect(OPEN)?;
            customer.send(KEEPALIVE, &[])?;
            customer.expect(KEEPALIVE)?;
            Ok(customer)
        })
    }

    /// Announces a prefix, with one more path attribute as it goes on the wire.
    pub fn announce(&mut self, prefix: IpNet, attribute: &[u8]) -> Result<()> {
        let encode =
            |octets: &[u8]| [&[prefix.prefix_len()], &octets[..prefix.prefix_len().div_ceil(8).into()]].concat();
        let (next_hop, nlri) = match prefix {
            IpNet::V4(net) => {
                ([&[0x40, 3, 4], &Station::HUB.ipv4().octets()[..]].concat(), encode(&net.addr().octets()))
            }
            IpNet::V6(net) => {
                let reach =
                    [&[0, 2, 1, 16], &Station::HUB.ipv6().octets()[..], &[0], &encode(&net.addr().octets())].concat();
                ([&[0x80, 14, reach.len().try_into()?], &reach[..]].concat(), Vec::new())
            }
        };
        let origin_and_path = [&[0x40, 1, 1, 0, 0x40, 2, 6, 2, 1], &CUSTOMER_ASN.to_be_bytes()[..]].concat();
        let attributes = [&origin_and_path, &next_hop, attribute].concat();
        self.send(UPDATE, &[&[0, 0], &u16::try_from(attributes.len())?.to_be_bytes()[..], &attributes, &nlri].concat())
    }

    fn send(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        let length = u16::try_from(HEADER_BYTES + body.len())?.to_be_bytes();
        Ok(self.0.write_all(&[&[0xff; 16], &length[..], &[kind], body].concat())?)
    }

    fn expect(&mut self, kind: u8) -> Result<()> {
        let mut header = [0; HEADER_BYTES];
        self.0.read_exact(&mut header)?;
        let [.., high, low, received] = header;
        ensure!(received == kind, "the router sent a message of type {received}, not {kind}");
        Ok(self.0.read_exact(&mut vec![0; usize::from(u16::from_be_bytes([high, low])) - HEADER_BYTES])?)
    }
}
