//! A surelink's inner packets. Each message is a frame from the device: an offload header, and a packet.

use std::{collections::BTreeMap, net::IpAddr};

use ixward_tunnel::inner::{Coalescer, Ip, Offload, Segments, mtu};

use crate::{input, samples};

const TCP: u8 = 6;
/// Far below any link's, so that short inputs pass it.
const MTU: usize = 100;

type Flow = (IpAddr, IpAddr, Option<u8>, u32);

fn read(packet: &[u8]) -> Ip {
    Ip::read(packet).filter(|ip| ip.length == packet.len()).expect("it is one whole packet")
}

/// The packets that a frame stands for, and none if it is refused.
fn cut(mut frame: Vec<u8>) -> Vec<Vec<u8>> {
    let Some(segments) = Segments::read(&mut frame) else { return Vec::new() };
    let packet = |index| {
        let mut packet = vec![0; segments.length(index)];
        segments.write(index, &mut packet);
        let ip = read(&packet);
        assert_eq!((ip.source, ip.destination), (segments.ip.source, segments.ip.destination));
        packet
    };
    (0..segments.count()).map(packet).collect()
}

fn join(packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (mut coalescer, mut buffer, mut frames) = (Coalescer::new(true), Vec::new(), Vec::new());
    for packet in packets {
        buffer.extend_from_slice(packet);
        coalescer.push(&buffer, buffer.len() - packet.len(), &read(packet));
    }
    coalescer.drain(&mut buffer, |parts, _| frames.push(parts.iter().flat_map(|part| part.to_vec()).collect()));
    frames
}

/// Without what joining may change: the ID of a packet that cannot be fragmented, and which zero a checksum has.
fn by_flow(packets: impl IntoIterator<Item = Vec<u8>>) -> BTreeMap<Flow, Vec<Vec<u8>>> {
    let mut flows = BTreeMap::<_, Vec<_>>::new();
    for mut packet in packets {
        let ip = read(&packet);
        if ip.is_v4() && !ip.may_fragment {
            packet[4..6].fill(0);
            packet[10..12].fill(0);
        }
        let checksums = [ip.is_v4().then_some(10), (ip.protocol == Some(TCP)).then_some(ip.header + 16)];
        for at in checksums.into_iter().flatten() {
            if let Some(checksum @ [0xff, 0xff]) = packet.get_mut(at..at + 2) {
                checksum.fill(0);
            }
        }
        flows.entry(ip.flow()).or_default().push(packet);
    }
    flows
}

fn fit(mut packet: Vec<u8>) {
    let ip = read(&packet);
    mtu::clamp_mss(&mut packet, &ip, MTU);
    assert_eq!(read(&packet), ip);
    if ip.is_v4() {
        let mut carried = Vec::new();
        for fragment in mtu::fragments(&packet, &ip, MTU) {
            assert!(fragment.len() <= MTU);
            carried.extend_from_slice(&fragment[read(&fragment).header..]);
        }
        // Of a fragment, what lies past the last offset is left out.
        let payload = &packet[ip.header..];
        assert!(carried == payload || ip.protocol.is_none() && payload.starts_with(&carried));
    }
}

pub fn check(data: &[u8]) -> bool {
    let packets: Vec<_> = input::split(data).flat_map(|frame| cut(frame.to_vec())).collect();
    packets.iter().cloned().for_each(fit);
    assert!(by_flow(join(&packets).into_iter().flat_map(cut)) == by_flow(packets.clone()), "joining changed a flow");
    !packets.is_empty()
}

/// From port 1024 to 443, with the addresses of the first sample.
fn tcp(flags: u8, options: &[u8], payload: &[u8]) -> Vec<u8> {
    let header = 20 + options.len() as u8;
    let ip = [0x45, 0, 0, 20 + header + payload.len() as u8, 0, 1, 0, 0, 64, TCP, 0, 0];
    let fixed = [4, 0, 1, 187, 0, 0, 0, 1, 0, 0, 0, 1, header << 2, flags, 1, 0, 0, 0, 0, 0];
    [&ip[..], &samples::packets()[0][12..20], &fixed, options, payload].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let frame = |offload: Offload, packet: &[u8]| [&offload.bytes()[..], packet].concat();
    let (whole, [udp, _, behind_extensions]) = (Offload::default(), samples::packets());
    let unfinished = Offload { needs_checksum: true, checksum_start: 56, checksum_offset: 6, ..whole };
    let (syn_with_mss, data) = (tcp(0x02, &[2, 4, 5, 180], &[]), tcp(0x18, &[], &[7; 120]));
    vec![
        input::join(&samples::packets().map(|packet| frame(whole, &packet))),
        input::join(&[frame(whole, &syn_with_mss), frame(whole, &data)]),
        input::join(&[frame(Offload { kind: Offload::TCP_V4, segment: 50, ..whole }, &data)]),
        input::join(&[frame(Offload { kind: Offload::UDP, segment: 3, ..whole }, &udp)]),
        input::join(&[frame(unfinished, &behind_extensions)]),
        input::join(&[frame(Offload { kind: Offload::UDP, segment: 3, ..unfinished }, &behind_extensions)]),
    ]
}
