//! The console's DDoS templates, in the filter's own engine.

use std::{fs, path::Path};

use ixward_lab::shared_data;
use ixward_packet::capture::Frame;

use crate::{
    Desk,
    trial::{desk_with, tcpdump},
};

const TCP: u8 = 6;
const UDP: u8 = 17;
const SYN: u8 = 2;
const ACK: u8 = 16;
const WHOLE: u16 = 0;
const FIRST: u16 = 0x2000;
const LATER: u16 = 185;

fn template(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../portal/src/console/ddos/templates");
    fs::read_to_string(folder.join(format!("{name}.yaml"))).unwrap()
}

/// An IPv4 packet of `length` bytes. The flags mean something only in TCP.
fn packet(protocol: u8, source_port: u16, length: u16, fragment: u16, flags: u8) -> Frame {
    let mut bytes = [
        &[2; 12][..],
        &[8, 0, 0x45, 0],
        &length.to_be_bytes(),
        &[0, 1],
        &fragment.to_be_bytes(),
        &[64, protocol, 0, 0, 203, 0, 113, 7, 192, 0, 2, 1],
        &source_port.to_be_bytes(),
        &[1, 187],
        &(length - 20).to_be_bytes(),
        &[0, 0, 0, 0, 0, 0, 0x50, flags],
    ]
    .concat();
    bytes.resize(14 + usize::from(length), 0);
    Frame { length: bytes.len() as u32, bytes, ..Frame::default() }
}

fn udp(source_port: u16, length: u16, fragment: u16) -> Frame {
    packet(UDP, source_port, length, fragment, 0)
}

fn tcp(source_port: u16, length: u16, flags: u8) -> Frame {
    packet(TCP, source_port, length, WHOLE, flags)
}

fn dropped(name: &str, frames: impl IntoIterator<Item = Frame>) -> u64 {
    let output = desk_with(&template(name), frames).command("filter try rules.yaml in.pcap --output json").output();
    let output = output.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{name}");
    serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["dropped"].as_u64().unwrap()
}

#[test]
fn each_template_drops_its_attack_and_spares_the_rest() {
    let cases = [
        ("dns", vec![udp(53, 900, WHOLE), udp(53, 1500, FIRST), udp(7, 900, LATER)], vec![tcp(53, 900, ACK)]),
        ("ntp", vec![udp(123, 468, WHOLE)], vec![udp(123, 76, WHOLE), udp(123, 120, WHOLE)]),
        ("memcached", vec![udp(11211, 1428, WHOLE)], vec![tcp(11211, 1428, ACK)]),
        ("syn", (1024..1124).map(|port| tcp(port, 40, SYN)).collect(), vec![tcp(80, 60, SYN | ACK)]),
        ("fragments", vec![udp(7, 1500, FIRST), udp(7, 900, LATER)], vec![udp(53, 1500, WHOLE)]),
    ];
    for (name, attack, similar) in cases {
        let packets = attack.len() as u64;
        assert_eq!(dropped(name, attack), packets, "{name}");
        let ordinary = [udp(443, 1280, WHOLE), tcp(50000, 40, ACK), tcp(443, 1500, ACK)];
        assert_eq!(dropped(name, similar.into_iter().chain(ordinary)), 0, "{name}");
    }
}

#[test]
fn one_ordinary_connection_in_ten_gets_past_the_syn_template() {
    let dropped = dropped("syn", (2000..4000).map(|port| tcp(port, 60, SYN)));
    assert!((1750..1850).contains(&dropped), "{dropped}");
}

#[test]
fn recorded_attacks_are_stopped() {
    let cases = [
        ("dns", "amp.dns.RRSIG.fragmented.pcap", "udp src port 53 or (ip proto 17 and ip[6:2] & 0x1fff != 0)"),
        ("fragments", "amp.dns.RRSIG.fragmented.pcap", "ip[6:2] & 0x3fff != 0"),
        ("syn", "pkt.TCP.synflood.spoofed.pcap", "tcp[13] & 0x12 = 2 and ip[2:2] = 40"),
    ];
    for (name, capture, attack) in cases {
        let Some(path) = shared_data(&format!("ddos/{capture}")) else { return };
        let desk = Desk::new();
        std::os::unix::fs::symlink(path, desk.path("in.pcap")).unwrap();
        fs::write(desk.path("rules.yaml"), template(name)).unwrap();
        desk.run("filter try rules.yaml in.pcap --out passed.pcap");
        assert!(tcpdump(&desk, "in.pcap", attack).len() > 500, "{name}");
        assert_eq!(tcpdump(&desk, "passed.pcap", attack).len(), 0, "{name}");
        let others = format!("not ({attack}) and not (tcp[13] & 0x12 = 2)");
        assert!(tcpdump(&desk, "passed.pcap", &others) == tcpdump(&desk, "in.pcap", &others), "{name}");
    }
}
