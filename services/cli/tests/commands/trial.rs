//! `ixward filter try`, against tcpdump.

use std::{collections::HashSet, fs, process::Command};

use ixward_lab::shared_data;
use ixward_packet::capture::{Format, Frame, Writer};
use serde_json::{Value, json};

use crate::Desk;

pub const CAPTURES: [&str; 5] = [
    "amp.TCP.reflection.SYNACK.pcap",
    "amp.TCP.syn.optionallyACK.optionallysamePort.pcapng",
    "amp.UDP.isakmp.pcap",
    "amp.dns.RRSIG.fragmented.pcap",
    "pkt.TCP.synflood.spoofed.pcap",
];

/// Each rule's conditions, the same for tcpdump, and whether it passes.
const RULES: [(&str, &str, bool); 10] = [
    ("source: 128.0.0.0/4", "ip and src net 128.0.0.0/4", true),
    ("fragment: later, length: 1000-1500", "ip[6:2] & 0x1fff != 0 and ip[2:2] >= 1000 and ip[2:2] <= 1500", false),
    ("fragment: first, source: 0.0.0.0/2", "ip[6:2] & 0x3fff = 0x2000 and src net 0.0.0.0/2", true),
    ("protocol: udp, source-port: [53, 500]", "udp src port 53 or udp src port 500", false),
    ("icmp-type: 3, icmp-code: 3-10", "icmp[0] = 3 and icmp[1] >= 3 and icmp[1] <= 10", false),
    ("dscp: 1-63, source: 0.0.0.0/0", "ip[1] & 0xfc != 0", true),
    ("tcp-flags: {set: [syn, ack]}, source-port: 80", "tcp[13] & 0x12 = 0x12 and tcp src port 80", false),
    ("tcp-flags: {set: syn, clear: ack}, source: 0.0.0.0/1", "tcp[13] & 0x12 = 2 and src net 0.0.0.0/1", false),
    ("destination-port: 1024-30000", "tcp dst portrange 1024-30000 or udp dst portrange 1024-30000", false),
    ("protocol: udp, source: 64.0.0.0/2", "ip proto 17 and src net 64.0.0.0/2", false),
];

/// The records that tcpdump selects: each with its time, lengths and bytes.
pub fn tcpdump(desk: &Desk, capture: &str, filter: &str) -> Vec<Vec<u8>> {
    let input = fs::File::open(desk.path(capture)).unwrap();
    let arguments = ["--time-stamp-precision=nano", "-O", "-r", "-", "-w", "-", filter];
    let output = Command::new("tcpdump").args(arguments).stdin(input).output().expect("tcpdump is installed");
    assert!(output.status.success(), "{filter}: {}", String::from_utf8_lossy(&output.stderr));
    let mut rest = &output.stdout[24..];
    let next = || {
        let length = u32::from_ne_bytes(rest.get(8..12)?.try_into().unwrap());
        rest.split_off(..16 + length as usize).map(<[u8]>::to_vec)
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn real_attacks_are_judged_as_tcpdump_judges_them() {
    let desk = Desk::new();
    let rules =
        RULES.map(|(rule, _, passes)| format!("- {{{rule}, action: {}}}\n", if passes { "pass" } else { "drop" }));
    fs::write(desk.path("rules.yaml"), format!("rules:\n{}", rules.concat())).unwrap();
    let mut hit = [false; RULES.len()];
    for name in CAPTURES {
        let Some(path) = shared_data(&format!("ddos/{name}")) else { return };
        std::os::unix::fs::symlink(path, desk.path(name)).unwrap();
        let report = desk.json(&format!("filter try rules.yaml {name} --out passed.pcap"));
        let (mut expected, mut dropped) = (tcpdump(&desk, name, ""), HashSet::new());
        let mut taken = HashSet::new();
        for (index, (_, filter, passes)) in RULES.into_iter().enumerate() {
            let mut hits = tcpdump(&desk, name, filter);
            hits.retain(|record| !taken.contains(record));
            assert_eq!(report["rules"][index]["hits"], hits.len(), "{name}: {filter}");
            hit[index] |= !hits.is_empty();
            dropped.extend(hits.iter().filter(|_| !passes).cloned());
            taken.extend(hits);
        }
        assert_eq!(report["packets"], expected.len());
        expected.retain(|record| !dropped.contains(record));
        assert!(tcpdump(&desk, "passed.pcap", "") == expected, "{name}: {report}");
    }
    assert_eq!(hit, [true; RULES.len()]);
}

/// A UDP packet of 28 bytes, padded as on the wire.
pub fn udp(source_port: u16) -> Frame {
    let ip = [8, 0, 0x45, 0, 0, 28, 0, 0, 0, 0, 64, 17, 0, 0, 203, 0, 113, 7, 192, 0, 2, 1];
    let bytes = [&[2; 12][..], &ip, &source_port.to_be_bytes(), &[0, 9, 0, 8], &[0; 20]].concat();
    Frame { length: bytes.len() as u32, bytes, ..Frame::default() }
}

pub fn desk_with(rules: &str, frames: impl IntoIterator<Item = Frame>) -> Desk {
    let desk = Desk::new();
    fs::write(desk.path("rules.yaml"), rules).unwrap();
    let mut writer = Writer::new(fs::File::create(desk.path("in.pcap")).unwrap(), Format::default()).unwrap();
    frames.into_iter().for_each(|frame| writer.write(&frame).unwrap());
    writer.finish().unwrap();
    desk
}

#[test]
fn every_frame_is_accounted_for() {
    let (mut arp, mut tiny, mut snapped) = (udp(1), udp(1), udp(1));
    arp.bytes[13] = 6;
    tiny.bytes[17] = 24;
    snapped.bytes.truncate(36);
    let rules = "rules:\n- {name: dns, source-port: 53, action: drop}\n- {source-port: 53, action: pass}\n";
    let desk = desk_with(rules, [udp(53), udp(54), arp, tiny, snapped, udp(55)]);
    let file = fs::read(desk.path("in.pcap")).unwrap();
    fs::write(desk.path("in.pcap"), &file[..file.len() - 1]).unwrap();
    let output = desk.command("filter try rules.yaml in.pcap --out passed.pcap").output().unwrap();
    let report = "\
RULE  NAME  LINE  ACTION  HITS  BYTES  DROPPED
1     dns   2     drop    1     28     1
2     -     3     pass    0     0      0

Unmatched, passed: 1
Not IP, passed: 1
Malformed, dropped: 1
  incomplete header chain: 1
Headers not captured, left out: 1
Packets: 5. Passed: 2. Dropped: 2.
";
    let warnings = "\
warning: rules.yaml: rule 2 on line 3 can never match: rule 1 (dns) on line 2 comes first and matches every packet that \
it would
warning: in.pcap: it is cut short within packet 6, which is left out
warning: in.pcap: its snap length cut off the headers of 1 packets, which are left out
";
    assert_eq!([output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap()), [report, warnings]);
    assert!(output.status.success());
    assert_eq!(fs::read(desk.path("passed.pcap")).unwrap()[24..], file[24 + 76..][..2 * 76]);
}

#[test]
fn sampling_repeats_unless_the_seed_changes() {
    let desk = desk_with("rules: [action: {drop: 0.25}]", (0..4096).map(udp));
    let passed = |options: &str| {
        let report = desk.json(&format!("filter try rules.yaml in.pcap --out passed.pcap{options}"));
        assert!((900..1150).contains(&report["rules"][0]["dropped"].as_u64().unwrap()), "{report}");
        fs::read(desk.path("passed.pcap")).unwrap()
    };
    assert!(passed("") == passed("") && passed("") != passed(" --seed 1"));
}

#[test]
fn the_manuals_rules_work_in_utf_16_too() {
    let manual = include_str!("../../../../docs/rules.md");
    let example = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let desk = desk_with(example, [udp(123), udp(124)]);
    let report: Value = desk.json("filter try rules.yaml in.pcap");
    assert_eq!([&report["rules"][1]["hits"], &report["passed"]], [&json!(1); 2]);
    let wide: Vec<_> = format!("\u{feff}{example}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(desk.path("rules.yaml"), wide).unwrap();
    assert_eq!(desk.json("filter try rules.yaml in.pcap --out /dev/null"), report);
}

#[test]
fn a_failure_loses_no_file() {
    let desk = desk_with("rules: []", (0..100).map(udp).chain([Frame { bytes: vec![0; 2 << 20], ..udp(0) }]));
    fs::write(desk.path("bad.yaml"), "rules:\n- action: {vlan: 7}").unwrap();
    fs::write(desk.path("passed.pcap"), "earlier").unwrap();
    for (arguments, cause) in [
        ("bad.yaml in.pcap --out passed.pcap", "bad.yaml: rule 1 on line 2: action: vlan is for SplitBox only"),
        ("rules.yaml bad.yaml --out passed.pcap", "cannot read bad.yaml: it is neither pcap nor pcapng"),
        ("rules.yaml in.pcap --out passed.pcap", "cannot read in.pcap: it is damaged after packet 100"),
        ("rules.yaml in.pcap --out ./in.pcap", "it is one of the inputs"),
        ("rules.yaml in.pcap --out absent/passed.pcap", "there is no folder"),
    ] {
        desk.fails(&format!("filter try {arguments}"), cause);
    }
    assert_eq!(fs::read(desk.path("passed.pcap")).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 4);
}
