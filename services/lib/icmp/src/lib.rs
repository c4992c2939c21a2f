//! The ICMP errors that a router sends about packets which it cannot forward. The caller limits their rate.

use std::net::IpAddr;

use internet_checksum::checksum;
use ixward_packet::{Family, Fragment, Header};

const HOP_LIMIT: u8 = 64;

/// Why a packet was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// It exceeds this MTU, and may not be fragmented.
    TooBig(u16),
    /// Its TTL has run out.
    Expired,
}

/// The IP packet that reports a problem to a packet's source, from an address of the same family. There is none for an
/// error, a later fragment or a group (RFC 1812, section 4.3.2.7; RFC 4443, section 2.4).
pub fn error(problem: Problem, from: IpAddr, packet: &[u8]) -> Option<Vec<u8>> {
    let header = header(packet).filter(deserves_error)?;
    // As much is quoted as fits the least MTU (RFC 1812, section 4.3.2.3; RFC 4443, section 2.4).
    let (kind, code, mtu, room) = match (header.family, problem) {
        (Family::V4, Problem::TooBig(mtu)) => (3, 4, mtu, 576 - 20),
        (Family::V4, Problem::Expired) => (11, 0, 0, 576 - 20),
        (Family::V6, Problem::TooBig(mtu)) => (2, 0, mtu, 1280 - 40),
        (Family::V6, Problem::Expired) => (3, 0, 0, 1280 - 40),
    };
    let mut message =
        [&[kind, code, 0, 0, 0, 0][..], &mtu.to_be_bytes(), &packet[..packet.len().min(room - 8)]].concat();
    let (length, protocol) = (message.len() as u16, header.family.icmp());
    let (ip, sum) = match (from, header.source_address()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            let [high, low] = (20 + length).to_be_bytes();
            let fixed = [0x45, 0xc0, high, low, 0, 0, 0x40, 0, HOP_LIMIT, protocol, 0, 0];
            let mut ip = [&fixed[..], &from.octets(), &to.octets()].concat();
            let own_sum = checksum(&ip);
            ip[10..12].copy_from_slice(&own_sum);
            (ip, checksum(&message))
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            let [high, low] = length.to_be_bytes();
            let ip = [&[0x60, 0, 0, 0, high, low, protocol, HOP_LIMIT][..], &from.octets(), &to.octets()].concat();
            let sum = checksum(&[&ip[8..], &[high, low, 0, protocol], &message].concat());
            (ip, sum)
        }
        _ => return None,
    };
    message[2..4].copy_from_slice(&sum);
    Some([ip, message].concat())
}

fn header(packet: &[u8]) -> Option<Header> {
    let ether_type = if packet.first()? >> 4 == 4 { [0x08, 0x00] } else { [0x86, 0xdd] };
    Some(ixward_packet::parse(&[&[0; 12][..], &ether_type, packet].concat()).ok()?.header)
}

fn deserves_error(header: &Header) -> bool {
    let is_error = header.protocol == header.family.icmp()
        && match header.family {
            Family::V4 => matches!(header.source_port, 3..=5 | 11 | 12),
            Family::V6 => header.source_port < 128,
        };
    let is_one_host = |address: IpAddr| match address {
        IpAddr::V4(address) => !matches!(address.octets()[0], 0 | 127 | 224..),
        IpAddr::V6(address) => !(address.is_multicast() || address.is_unspecified() || address.is_loopback()),
    };
    let are_hosts = is_one_host(header.source_address()) && is_one_host(header.destination_address());
    are_hosts && !is_error && header.fragment != Fragment::Later
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_fragment_between_two_hosts_gets_an_error_and_an_error_gets_none() {
        let from = IpAddr::from([192, 0, 2, 1]);
        let packet = [&[0x45, 0, 3, 0, 0, 0, 0x20, 0, 1, 17, 0, 0, 192, 0, 2, 7, 192, 0, 2, 8][..], &[9; 748]].concat();
        let report = error(Problem::Expired, from, &packet).unwrap();
        assert_eq!((&report[16..21], &report[28..]), (&[192, 0, 2, 7, 11][..], &packet[..548]));
        assert_eq!(error(Problem::Expired, from, &report), None);
        for (at, byte) in [(7, 2), (12, 224), (12, 0), (16, 255), (0, 0x55)] {
            let mut odd = packet.clone();
            odd[at] = byte;
            assert_eq!(error(Problem::TooBig(576), from, &odd), None, "{byte} at {at}");
        }
        assert!((0..packet.len()).all(|length| error(Problem::Expired, from, &packet[..length]).is_none()));
    }
}
