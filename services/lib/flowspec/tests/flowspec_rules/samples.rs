//! What real speakers sent: captures of routers, and ExaBGP's own examples.

use std::fs::{self, File};

use ixward_flowspec::merge;
use ixward_lab::shared_data;
use ixward_packet::capture::{Frame, Reader};

use crate::wire::*;

/// Each flow's name, with its action or the reason for its refusal.
fn outcomes(mut stream: &[u8]) -> Vec<String> {
    let mut all = Vec::new();
    while !stream.is_empty() {
        let message = stream.split_off(..usize::from(u16::from_be_bytes([stream[16], stream[17]]))).expect("a message");
        let mut table = table("sample");
        if message[18] == 2 {
            receive(&mut table, &message[19..]);
        }
        let (wanted, refused) = merge(&[table], |_| true);
        all.extend(wanted.iter().map(|flow| format!("{}: {}", flow.name, flow.rules[0].action)));
        all.extend(refused.iter().map(|flow| format!("{}: {}", flow.name, flow.reason)));
    }
    all
}

fn assert_begin(outcomes: &[String], due: &[&str]) {
    let agree = outcomes.len() == due.len() && outcomes.iter().zip(due).all(|(outcome, due)| outcome.starts_with(due));
    assert!(agree, "{outcomes:#?}");
}

#[test]
fn captured_sessions() {
    for (name, due) in [
        ("dscp", &["dscp =46,=12,=24,=0: it has no destination"][..]),
        ("v6", &["destination 2100::/16: drop"]),
        (
            "v4",
            &["destination 192.168.0.1/32 source 10.0.0.9/32 protocol =17,=6 port =80,=8080 \
                  destination-port >8080&<8088,=3128 source-port >1024: drop"],
        ),
        (
            "redirect",
            &[
                "destination 3001:99:b::10/128 source 3001:99:a::10/128: it redirects",
                "destination 3001:4:b::10/128 source 3001:1:a::10/128: it redirects",
            ],
        ),
    ] {
        let Some(path) = shared_data(&format!("flowspec/BGP_flowspec_{name}.cap")) else { return };
        let mut reader = Reader::new(File::open(path).expect("a file")).expect("a capture");
        let mut frame = Frame { time: Default::default(), link: 0, length: 0, bytes: Vec::new() };
        let mut all = Vec::new();
        // No message in these spans two segments.
        while reader.read(&mut frame).expect("a frame") {
            let start = frame.bytes.windows(16).position(|bytes| bytes == [0xff; 16]);
            all.extend(start.into_iter().flat_map(|start| outcomes(&frame.bytes[start..])));
        }
        assert_begin(&all, due);
    }
}

/// Two more flows, and an End-of-RIB, are for VPNs (SAFI 134), which no session carries.
#[test]
fn exabgps_examples() {
    let Some(path) = shared_data("flowspec/exabgp-conf-flow.txt") else { return };
    let text = fs::read_to_string(path).expect("a file");
    let stream: Vec<u8> = text.lines().filter_map(|line| line.strip_prefix("1:raw:")).flat_map(hex).collect();
    let ports = "protocol =17,=6 port =80,=8080 destination-port >8080&<8088,=3128 source-port >1024";
    assert_begin(
        &outcomes(&stream),
        &[
            "source 10.0.0.2/32: it redirects",
            "destination 10.0.0.2/32 source 10.0.0.1/32 protocol =6 destination-port =3128: drop",
            "fragment last-fragment: it samples",
            "source 10.0.0.0/24 protocol =6 destination-port =3128: it has no destination",
            "source 10.0.1.0/24 protocol =6 destination-port =3128: it has no destination",
            "destination 2a02:b80:15:0:7aca:39ff:feae:a87a/128 source ::1/120-128 protocol =17 dscp =101 flow-label =2013: \
         its source has an offset",
            "length >200&<300,>400&<500: it sets the DSCP",
            "destination 192.168.0.1/32: it redirects",
            &format!("destination 192.168.0.1/32 source 10.0.0.2/32 {ports}: it redirects"),
            &format!("destination 192.168.0.1/32 source 10.0.0.9/32 {ports}: it redirects"),
            "destination 192.168.0.1/32 source 10.0.0.10/32 protocol !=6 port !=0 destination-port !=443 \
         source-port !=80,!=8080: drop",
            "destination 10.0.0.2/32 source 10.0.0.1/32 protocol =6 destination-port =3128 tcp-flags syn,rst&fin&!=psh: drop",
        ],
    );
}
