//! `ixward splitbox try` and `check`, against the rules read in clear and against tcpdump.

use std::{fs, net::IpAddr, path::Path, process::Command, time::Duration};

use ixward_firewall::{Chain, Treatment, decide};
use ixward_lab::shared_data;
use ixward_packet::{
    Fragment, Header, Packet,
    capture::{Frame, Reader},
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::trial::{CAPTURES, desk_with, udp};

fn frames(path: &Path) -> Vec<Frame> {
    let mut reader = Reader::new(fs::File::open(path).unwrap()).unwrap();
    let next = || {
        let mut frame = Frame::default();
        reader.read(&mut frame).unwrap().then_some(frame)
    };
    std::iter::from_fn(next).collect()
}

/// How many checksums tcpdump finds right, and how many wrong.
fn checksums(path: &Path) -> [usize; 2] {
    let output = Command::new("tcpdump").args(["-nvv", "-r", "-"]).stdin(fs::File::open(path).unwrap()).output();
    let text = String::from_utf8_lossy(&output.expect("tcpdump is installed").stdout).into_owned();
    let count = |marks: &[&str]| marks.iter().map(|mark| text.matches(mark).count()).sum();
    [count(&["(correct)", "sum ok]"]), count(&["(incorrect", "bad cksum", "bad udp cksum", "wrong icmp cksum"])]
}

fn sum(parts: &[&[u8]]) -> u64 {
    parts.concat().iter().enumerate().map(|(at, &byte)| u64::from(byte) << (8 - at % 2 * 8)).sum::<u64>() % 0xffff
}

/// Rewrites IPv4 by summing all of its bytes anew. They must sum to what they did, which for a whole and sound packet
/// is zero.
fn rewrite(ip: &mut [u8], header: &Header, address: IpAddr, port: Option<u16>) {
    let (old, start) = (ip.to_vec(), usize::from(ip[0] & 0xf) * 4);
    let IpAddr::V4(address) = address else { unreachable!("the captures' IPv6 is not rewritten") };
    let settle = |ip: &mut [u8], field: usize, total: &dyn Fn(&[u8]) -> u64, zero: u16| {
        if total(ip) != total(&old) {
            ip[field..field + 2].fill(0);
            let missing = ((total(&old) + 0xffff - total(ip)) % 0xffff) as u16;
            ip[field..field + 2].copy_from_slice(&if missing == 0 { zero } else { missing }.to_be_bytes());
        }
    };
    ip[16..20].copy_from_slice(&address.octets());
    settle(ip, 10, &|ip| sum(&[&ip[..start]]), 0);
    if header.has_ports() {
        ip[start + 2..start + 4].copy_from_slice(&port.unwrap_or(header.destination_port).to_be_bytes());
        let total = |ip: &[u8]| sum(&[&ip[12..20], &ip[start..]]);
        match header.protocol {
            6 => settle(ip, start + 16, &total, 0),
            _ if ip[start + 6..start + 8] == [0, 0] => {}
            _ => settle(ip, start + 6, &total, 0xffff),
        }
    }
}

fn treated(mut frame: Frame, Packet { header, ip }: Packet, treatment: &Treatment) -> Option<Frame> {
    if treatment.port.is_some() || !treatment.pool.is_empty() {
        let address = treatment.pool.first().copied().unwrap_or(header.destination_address());
        rewrite(&mut frame.bytes[ip.start..], &header, address, treatment.port);
    }
    if let Some(vlan) = treatment.vlan {
        frame.bytes.splice(12..12, [0x81, 0, (vlan >> 8) as u8, vlan as u8]);
        frame.length += 4;
    }
    (!treatment.drops).then_some(frame)
}

/// Rules around packets of the capture. Only what all fragments of a datagram share decides on an address.
fn random_rules(headers: &[Header], rng: &mut StdRng) -> String {
    let mut rule = |actions: &[&str], conditions: usize| {
        let Header { source, protocol, length, .. } = *headers.choose(rng).unwrap();
        let (network, port) = (source as u32 >> 30, rng.random_range(0..40_000));
        let all = [
            format!("source: {}.0.0.0/2", network << 6),
            format!("source: {}.0.0.0/1", network >> 1 << 7),
            format!("protocol: {protocol}, length: {}-{length}", length / 2),
            format!("destination-port: {port}-{}", port + 9000),
            format!("source-port: 0-{port}"),
            "fragment: later".into(),
        ];
        let condition = all[..conditions].choose(rng).unwrap();
        format!("  - {{destination: 0.0.0.0/0, {condition}, action: {}}}\n", actions.choose(rng).unwrap())
    };
    let firewall = [(); 6].map(|()| rule(&["pass", "drop", "{vlan: 300}", "{rewrite: {destination-port: 8080}}"], 6));
    let nat = ["{rewrite: {destination: 10.9.8.7}}", "{rewrite: {destination: 10.0.0.1, destination-port: 1}}"];
    format!("chain:\n- rules:\n{}- rules:\n{}{}", firewall.concat(), rule(&nat, 2), rule(&nat, 2))
}

#[test]
fn real_attacks_come_out_as_the_rules_say() {
    let (desk, mut changed, mut dropped, mut sound) = (desk_with("", []), 0, 0, 0);
    for (seed, name) in (0..).zip(CAPTURES) {
        let Some(path) = shared_data(&format!("ddos/{name}")) else { return };
        std::os::unix::fs::symlink(&path, desk.path(name)).unwrap();
        let (input, rng) = (frames(&path), &mut StdRng::seed_from_u64(seed));
        let headers: Vec<_> = input.iter().filter_map(|frame| Some(frame.parse().ok()?.header)).collect();
        for processors in [2, 3] {
            let rules = random_rules(&headers, rng);
            fs::write(desk.path("rules.yaml"), &rules).unwrap();
            let report = desk.json(&format!("splitbox try rules.yaml {name} --out out.pcap --processors {processors}"));
            let (chain, mut hits) = (Chain::parse(&rules).unwrap(), [vec![0; 7], vec![0; 3]]);
            let mut passed = frames(&desk.path("out.pcap")).into_iter();
            for frame in &input {
                let Ok(packet) = frame.parse() else {
                    assert_eq!(passed.next().as_ref(), Some(frame));
                    continue;
                };
                let treatment = decide(&chain, &packet.header, false);
                treatment.rules.iter().for_each(|id| hits[id.function][id.rule.unwrap_or([6, 2][id.function])] += 1);
                let is_later = packet.header.fragment == Fragment::Later;
                let Some(expected) = treated(frame.clone(), packet, &treatment) else {
                    dropped += 1;
                    continue;
                };
                let mut actual = passed.next().unwrap();
                // A later fragment whose own rules name no VLAN takes its first's.
                if is_later && treatment.vlan.is_none() && actual.bytes[12..16] == [0x81, 0, 1, 44] {
                    actual.bytes.drain(12..16);
                    actual.length -= 4;
                }
                assert_eq!(actual, expected, "{name}: {rules}");
                changed += u32::from(expected != *frame);
            }
            assert_eq!(passed.next(), None);
            for (function, hits) in hits.iter().enumerate() {
                let shown = report["functions"][function]["rules"].as_array().unwrap();
                assert!(shown.iter().map(|rule| &rule["hits"]).eq(hits), "{report}");
            }
        }
        let nat = "rules: [action: {rewrite: {destination: [10.0.0.1, 10.0.0.2], destination-port: 9}}]";
        fs::write(desk.path("rules.yaml"), nat).unwrap();
        desk.run(&format!("splitbox try rules.yaml {name} --out out.pcap"));
        let before = checksums(&path);
        assert_eq!(checksums(&desk.path("out.pcap")), before, "{name}");
        sound += before[0];
    }
    assert!(changed > 10_000 && dropped > 1000 && sound > 10_000, "{changed} {dropped} {sound}");
}

#[test]
fn a_conversation_is_followed_by_the_captures_clock() {
    let rules = "\
default: drop
rules:
- {name: replies, established: true, action: pass}
- {source-port: 1, action: {rewrite: {destination: 10.0.0.2}}}
- {source-port: 2, action: {limit: {packets-per-second: 1}}}
- {source-port: 2, action: {vlan: 5}}
";
    let reply = |address: [u8; 4], port: u8| {
        let mut frame = udp(9);
        frame.bytes.splice(26..38, [address, [203, 0, 113, 7], [0, 9, 0, port]].concat());
        frame
    };
    let timed = [
        (0, udp(1)),
        (0, reply([10, 0, 0, 2], 1)),
        (0, udp(3)),
        (1, reply([192, 0, 2, 1], 3)),
        (2, udp(3)),
        (999, udp(3)),
        (999, udp(2)),
        (999, udp(2)),
        // Another capture was appended.
        (5, udp(2)),
        (6, udp(2)),
    ];
    let desk = desk_with(rules, timed.map(|(seconds, frame)| Frame { time: Duration::from_secs(seconds), ..frame }));
    let line = "splitbox try rules.yaml in.pcap --out out.pcap --inside 10.0.0.0/8 --inside 192.0.2.1";
    let output = desk.command(line).output().unwrap();
    let report = "\
RULE     NAME     LINE  ACTION               HITS  BYTES  DROPPED
1        replies  3     pass                 1     28     0
2        -        4     rewrite to 10.0.0.2  1     28     0
3        -        5     limit 1 packets/s    4     112    2
4        -        6     vlan 5               0     0      0
default  -        -     drop                 2     56     2

Outbound, passed: 2
Malformed, dropped: 0
Packets: 10. Passed: 6. Dropped: 4.

";
    let cost = desk.run("splitbox check rules.yaml");
    assert!(cost.starts_with("Rules: 4. Masks: ") && cost.contains("The entry learns"), "{cost}");
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{report}{cost}"));
    assert!(String::from_utf8(output.stderr).unwrap().starts_with("warning: rules.yaml: rule 4 on line 6 can never"));
    let passed = frames(&desk.path("out.pcap"));
    assert_eq!([&passed[0].bytes[30..34], &passed[1].bytes[26..30]], [[10, 0, 0, 2], [192, 0, 2, 1]]);
}

#[test]
fn a_tag_replaces_the_frames_own_and_a_snapped_frame_is_still_rewritten() {
    let mut frame = udp(1);
    frame.bytes.splice(12..12, [0x88, 0xa8, 0, 1, 0x81, 0, 0, 2]);
    frame.bytes.truncate(46);
    frame.length += 8;
    let rules = "chain: [rules: [action: {vlan: 7}], rules: [action: {rewrite: {destination-port: 80}}]]";
    let desk = desk_with(rules, [frame]);
    assert!(desk.run("splitbox try rules.yaml in.pcap --out out.pcap").contains("Function 2\n"));
    let original = udp(1);
    let bytes = [&original.bytes[..12], &[0x81, 0, 0, 7], &original.bytes[12..36], &[0, 80]].concat();
    assert_eq!(frames(&desk.path("out.pcap")), [Frame { bytes, length: original.length + 4, ..original }]);
}

#[test]
fn a_capture_that_cannot_hold_a_tag_is_refused() {
    let desk = desk_with("rules: [action: {vlan: 7}]", [Frame { bytes: udp(1).bytes[14..].into(), ..udp(1) }]);
    let mut raw = fs::read(desk.path("in.pcap")).unwrap();
    let link = 20 + raw[20..24].iter().position(|&byte| byte == 1).unwrap();
    raw[link] = 101;
    fs::write(desk.path("in.pcap"), raw).unwrap();
    desk.fails("splitbox try rules.yaml in.pcap --out out.pcap", "only Ethernet frames can be given a VLAN tag");
    assert!(!desk.path("out.pcap").exists());
    assert_eq!(desk.json("splitbox try rules.yaml in.pcap")["passed"], 1);
}
