//! IP packets to send. A [`Stream`](super::Stream) fills in the destination and the TTL.

use std::fs::File;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use anyhow::{Context, Result};
use ixward_packet::capture::{Frame, Reader};

const MTU: usize = 1500;
const TCP: u8 = 6;
const UDP: u8 = 17;
const IPV4: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
const FLOWS: u16 = 1000;

/// The IPv4 packets of a capture, but for those that the capturing host had merged beyond the LAN's MTU.
pub fn captured(file: &Path) -> Result<Vec<Vec<u8>>> {
    let mut reader = Reader::new(File::open(file).with_context(|| format!("cannot open {}", file.display()))?)?;
    let (mut frame, mut packets) = (Frame::default(), Vec::new());
    while reader.read(&mut frame)? {
        let packet = frame.parse().ok().and_then(|packet| frame.bytes.get(packet.ip));
        packets.extend(packet.filter(|ip| ip[0] >> 4 == 4 && ip.len() <= MTU).map(Vec::from));
    }
    Ok(packets)
}

/// UDP packets in the family of `target`, each from another address of 198.18.0.0/16 or 3fff::/20.
pub fn udp_flows(target: IpAddr, source_port: u16, payload: u16) -> Vec<Vec<u8>> {
    let packet = |flow: u16| {
        let (length, host) = (8 + payload, flow.to_be_bytes());
        let header = match target {
            IpAddr::V4(_) => {
                [&[0x45, 0][..], &(20 + length).to_be_bytes(), &[0, 0, 0, 0, 0, UDP, 0, 0, 198, 18], &host, &[0; 4]]
                    .concat()
            }
            IpAddr::V6(_) => {
                [&[0x60, 0, 0, 0][..], &length.to_be_bytes(), &[UDP, 0, 0x3f, 0xff], &[0; 12], &host, &[0; 16]].concat()
            }
        };
        let udp = [source_port, 20_000 + flow, length, 0].map(u16::to_be_bytes);
        [&header, udp.as_flattened(), &vec![0; payload.into()]].concat()
    };
    (1..=FLOWS).map(packet).collect()
}

/// IPv4 packets from the same addresses, each of which opens a TCP connection.
pub fn syn_flows(destination_port: u16) -> Vec<Vec<u8>> {
    // Five words of header, SYN alone, and the largest window.
    const SYN: [u8; 4] = [0x50, 0x02, 0xff, 0xff];
    let open = |mut packet: Vec<u8>| {
        packet[9] = TCP;
        packet.copy_within(22..24, 20);
        packet[22..24].copy_from_slice(&destination_port.to_be_bytes());
        packet[32..36].copy_from_slice(&SYN);
        packet
    };
    udp_flows(IPV4, 0, 12).into_iter().map(open).collect()
}

/// IPv4 packets from the same addresses, each the last fragment of a datagram whose first never comes.
pub fn later_fragments(payload: u16) -> Vec<Vec<u8>> {
    const OFFSET_WORDS: u16 = 1480 / 8;
    let mut packets = udp_flows(IPV4, 0, payload);
    packets.iter_mut().for_each(|packet| packet[6..8].copy_from_slice(&OFFSET_WORDS.to_be_bytes()));
    packets
}

/// The kernel renews the IPv4 header's checksum. Nothing in the lab reads that of TCP or UDP.
pub(super) fn address(packet: &mut [u8], target: IpAddr, ttl: u8) {
    match target {
        IpAddr::V4(target) => {
            packet[8] = ttl;
            packet[16..20].copy_from_slice(&target.octets());
        }
        IpAddr::V6(target) => {
            packet[7] = ttl;
            packet[24..40].copy_from_slice(&target.octets());
        }
    }
}
