use std::collections::BTreeMap;

use internet_checksum::checksum;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

/// A packet built the slow way.
#[derive(Clone)]
struct Plain {
    is_v6: bool,
    protocol: u8,
    port: u8,
    id: u16,
    hops: u8,
    sequence: u32,
    flags: u8,
    options: Vec<u8>,
    payload: Vec<u8>,
}

impl Plain {
    fn random(rng: &mut StdRng) -> Self {
        Self {
            is_v6: rng.random(),
            protocol: if rng.random() { TCP } else { UDP },
            port: rng.random(),
            id: u16::MAX - rng.random_range(..50u16),
            hops: 64,
            sequence: u32::MAX - rng.random_range(..5000u32),
            flags: ACK,
            options: vec![1; rng.random_range(..4usize) * 4],
            payload: random_bytes(rng, 300),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let Self { protocol, hops, .. } = *self;
        let mut transport = vec![1, self.port, 0, 9];
        let at = if protocol == TCP {
            transport.extend(self.sequence.to_be_bytes());
            transport.extend([0, 0, 0, 1, (20 + self.options.len() as u8) << 2, self.flags, 1, 0, 0, 0, 0, 0]);
            transport.extend(&self.options);
            16
        } else {
            transport.extend((8 + self.payload.len() as u16).to_be_bytes().into_iter().chain([0, 0]));
            6
        };
        transport.extend(&self.payload);
        let addresses: Vec<u8> = (10..).take(if self.is_v6 { 32 } else { 8 }).collect();
        let length = (transport.len() as u16).to_be_bytes();
        let sum = checksum(&[&addresses[..], &[0, protocol], &length, &transport].concat());
        transport[at..at + 2].copy_from_slice(&if sum == [0; 2] && protocol == UDP { [0xff; 2] } else { sum });
        if self.is_v6 {
            return [&[0x60, 0, 0, 0][..], &length, &[protocol, hops], &addresses, &transport].concat();
        }
        let length = (20 + transport.len() as u16).to_be_bytes();
        let mut header =
            [&[0x45, 0][..], &length, &self.id.to_be_bytes(), &[0, 0, hops, protocol, 0, 0], &addresses].concat();
        let sum = checksum(&header);
        header[10..12].copy_from_slice(&sum);
        [header, transport].concat()
    }

    fn advance(&mut self) {
        self.id = self.id.wrapping_add(1);
        self.sequence = self.sequence.wrapping_add(self.payload.len() as u32);
    }

    /// As one frame of the device, to be cut at `segment`.
    fn frame(&self, segment: u16) -> Vec<u8> {
        let kind = if self.protocol == UDP { Offload::UDP } else { Offload::TCP_V4 };
        [&Offload { kind, segment, ..Offload::default() }.bytes()[..], &self.bytes()].concat()
    }
}

fn random_bytes(rng: &mut StdRng, below: usize) -> Vec<u8> {
    (0..rng.random_range(1..below)).map(|_| rng.random()).collect()
}

fn read(packet: &[u8]) -> Ip {
    Ip::read(packet).expect("a packet")
}

fn cut(mut frame: Vec<u8>) -> Option<Vec<Vec<u8>>> {
    let segments = Segments::read(&mut frame)?;
    let packet = |index| {
        let mut packet = vec![0xee; segments.length(index)];
        segments.write(index, &mut packet);
        packet
    };
    Some((0..segments.count()).map(packet).collect())
}

fn join(packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (mut coalescer, mut buffer, mut frames) = (Coalescer::new(true), Vec::new(), Vec::new());
    for packet in packets {
        buffer.extend(packet);
        if let Some(ip) = Ip::read(packet) {
            coalescer.push(&buffer, buffer.len() - packet.len(), &ip);
        }
    }
    coalescer.drain(&mut buffer, |parts, _| frames.push(parts.iter().flat_map(|part| part.to_vec()).collect()));
    frames
}

#[test]
fn sums_agree_with_a_plain_checksum() {
    let mut rng = StdRng::seed_from_u64(0);
    let extremes = [vec![], vec![0; 1500], vec![0xff; 65_575]];
    for bytes in (0..2000).map(|_| random_bytes(&mut rng, 2000)).chain(extremes) {
        assert_eq!((!checksum::fold(checksum::sum(&bytes))).to_be_bytes(), checksum(&bytes));
    }
}

#[test]
fn segments_are_the_packets_that_a_sender_without_offload_makes() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let whole =
            Plain { flags: ACK | PSH | FIN | CWR, payload: random_bytes(&mut rng, 9000), ..Plain::random(&mut rng) };
        let (size, mut next) = (rng.random_range(100..1500), whole.clone());
        let last = (whole.payload.len() - 1) / size;
        let expected = whole.payload.chunks(size).enumerate().map(|(index, payload)| {
            next.flags = ACK | if index == 0 { CWR } else { 0 } | if index == last { PSH | FIN } else { 0 };
            next.payload = payload.into();
            let packet = next.bytes();
            next.advance();
            packet
        });
        assert_eq!(cut(whole.frame(size as u16)), Some(expected.collect()));
    }
}

#[test]
fn what_is_joined_cuts_into_the_same_packets_in_each_flows_order() {
    let mut rng = StdRng::seed_from_u64(2);
    let (mut all_packets, mut all_frames) = (0, 0);
    for _ in 0..200 {
        let mut flows: Vec<Plain> = (0..3).map(|port| Plain { port, ..Plain::random(&mut rng) }).collect();
        let mut packet = || {
            let flow = &mut flows[rng.random_range(..3usize)];
            let mut odd = flow.clone();
            match rng.random_range(0..120) {
                0 => odd.flags |= [PSH, FIN, SYN, CWR][rng.random_range(..4usize)],
                1 => odd.payload = random_bytes(&mut rng, 400),
                2 => odd.payload.clear(),
                3 => odd.hops -= 1,
                4 => odd.id ^= 8,
                5 => odd.sequence ^= 8,
                6 => odd.options.iter_mut().for_each(|byte| *byte = 0),
                _ => {}
            }
            let mut packet = odd.bytes();
            if rng.random_bool(0.01) {
                *packet.last_mut().expect("a byte") ^= 1;
            }
            odd.advance();
            (flow.id, flow.sequence) = (odd.id, odd.sequence);
            packet
        };
        let packets: Vec<_> = (0..250).map(|_| packet()).collect();
        let frames = join(&packets);
        (all_packets, all_frames) = (all_packets + packets.len(), all_frames + frames.len());
        let by_flow = |packets: Vec<Vec<u8>>| {
            let mut flows = BTreeMap::<_, Vec<_>>::new();
            packets.into_iter().for_each(|packet| flows.entry(read(&packet).ports).or_default().push(packet));
            flows
        };
        assert!(
            by_flow(frames.into_iter().flat_map(|frame| cut(frame).expect("a frame")).collect()) == by_flow(packets)
        );
    }
    assert!(all_frames * 5 < all_packets, "{all_packets} packets in {all_frames} frames");
}

#[test]
fn the_mss_is_lowered_at_any_alignment_and_never_raised() {
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..200 {
        let (syn, lead) = (Plain { protocol: TCP, flags: SYN, ..Plain::random(&mut rng) }, rng.random_range(..4usize));
        let with = |mss: u16, rest: &[u8]| {
            let options = [&vec![1; lead][..], &[2, 4], &mss.to_be_bytes(), &vec![1; 4 - lead], rest].concat();
            Plain { options, ..syn.clone() }.bytes()
        };
        let most = if syn.is_v6 { 1340 } else { 1360 };
        for (offered, rest, expected) in [(8960, [1; 4], most), (536, [1; 4], 536), (8960, [29, 4, 0, 0], 8960)] {
            let mut packet = with(offered, &rest);
            let ip = read(&packet);
            mtu::clamp_mss(&mut packet, &ip, 1400);
            assert_eq!(packet, with(expected, &rest));
        }
    }
}

#[test]
fn fragments_fit_share_a_flow_and_hold_the_whole() {
    let mut rng = StdRng::seed_from_u64(4);
    for _ in 0..100 {
        let packet =
            Plain { is_v6: false, payload: vec![7; rng.random_range(3000..9000)], ..Plain::random(&mut rng) }.bytes();
        let once = mtu::fragments(&packet, &read(&packet), 2000);
        let twice: Vec<_> = once.iter().flat_map(|part| mtu::fragments(part, &read(part), 1283)).collect();
        let mut whole: Vec<u8> = Vec::new();
        for (index, part) in twice.iter().enumerate() {
            assert!(
                part.len() <= 1283 && checksum(&part[..20]) == [0; 2] && read(part).flow() == read(&once[0]).flow()
            );
            assert_eq!(usize::from(word(part, 6)), whole.len() / 8 + if index + 1 < twice.len() { 0x2000 } else { 0 });
            whole.extend(&part[20..]);
        }
        assert_eq!(whole, packet[20..]);
    }
}

#[test]
fn damaged_packets_are_refused_or_carried_and_never_panic() {
    let mut rng = StdRng::seed_from_u64(6);
    let mut carried = 0;
    for _ in 0..30_000 {
        let mut plain = Plain { flags: if rng.random() { SYN } else { ACK }, ..Plain::random(&mut rng) };
        let mut frame = plain.frame(rng.random_range(..200));
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(..frame.len().min(80));
            frame[at] = if rng.random() { rng.random() } else { rng.random_range(..80) };
        }
        if rng.random_bool(0.1) {
            frame.truncate(rng.random_range(Offload::HEADER..frame.len()));
        }
        let mut packet = frame[Offload::HEADER..].to_vec();
        carried += usize::from(cut(frame).is_some());
        plain.advance();
        join(&[packet.clone(), plain.bytes(), packet.clone(), packet.clone()]);
        if let Some(ip) = Ip::read(&packet) {
            packet.truncate(ip.length);
            mtu::clamp_mss(&mut packet, &ip, 1280);
            if ip.is_v4() {
                assert!(mtu::fragments(&packet, &ip, 100).iter().all(|part| part.len() <= 100));
            }
        }
    }
    assert!((1000..29_000).contains(&carried), "{carried}");
}
