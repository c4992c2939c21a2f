//! Checking a saved report, and auditing from a capture.

use std::{
    fs::{self, File},
    io::Read,
    sync::mpsc,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use ixward_directory::SecretKey;
use ixward_packet::capture::{Format, Frame, Writer};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use crate::lan::*;

const SIGNATURE_BYTES: usize = 64;
/// The path's delay and the clock error.
const MARGIN: Duration = Duration::from_millis(1200);

pub async fn check_violation(lan: &Lan, report: &str) {
    let (policy, directory) = (lan.file("attestation.yaml"), lan.file("placement/placement/directory"));
    let check = async |file: &str, policy: &str| {
        let (succeeded, said) =
            ixward(None, &["check", file, "--attestation", policy, "--directory", &directory]).await;
        assert!(!succeeded, "{said}");
        said
    };
    let said = check(report, &policy).await;
    for part in ["violated (simulated)", "AS64500 (victim), as the directory confirms", "simulated enclave", "AS64502"]
    {
        assert!(said.contains(part), "{said}");
    }
    let hardware = lan.file("hardware.yaml");
    fs::write(&hardware, json!({"measurements": lan.policy().measurements}).to_string()).unwrap();
    assert!(check(report, &hardware).await.contains("is not trusted"));

    // Damage is refused. With a new signature it is at worst judged again: the signer cannot vouch for the enclave.
    let (bytes, key) = (fs::read(report).unwrap(), lan.exchange.member_key(VICTIM));
    let signed = |body: &[u8], key: &SecretKey| [body, &key.sign_audit(body)].concat();
    let body = &bytes[..bytes.len() - SIGNATURE_BYTES];
    let refusal = |bytes: &[u8]| ixward_auditing::check(bytes, &lan.policy(), None).err().map(|it| format!("{it:#}"));
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..100 {
        // The structure is at the start.
        let reach = if rng.random() { 400 } else { bytes.len() };
        let (mut damaged, at) = (bytes.clone(), rng.random_range(0..reach));
        if rng.random() {
            damaged[at] ^= 1 << rng.random_range(0..8)
        } else {
            damaged.truncate(at)
        }
        assert!(refusal(&damaged).is_some());
        refusal(&signed(&damaged[..damaged.len().saturating_sub(SIGNATURE_BYTES)], &key));
    }
    let mut edited = body.to_vec();
    let last_report = edited.windows(21).rposition(|window| window == b"ixward audit report 1").unwrap();
    edited[last_report + 1000] ^= 1;
    assert!(refusal(&signed(&edited, &key)).unwrap().contains("not the one that its evidence gives"));
    assert!(refusal(&signed(body, &SecretKey::generate())).unwrap().contains("signature is wrong"));
}

/// Runs `during` while the IPv4 frames that arrive at the victim and at the instances go into a file.
async fn capturing(path: String, during: impl Future<Output = [String; 2]>) {
    let mut socket = Socket::new(Domain::PACKET, Type::RAW, Some(i32::from(0x0800u16.to_be()).into())).unwrap();
    socket.set_recv_buffer_size(4 << 20).unwrap();
    let (stop, until) = mpsc::channel();
    let (started, has_started) = tokio::sync::oneshot::channel();
    let capture = thread::spawn(move || {
        let mut writer = Writer::new(File::create(path).unwrap(), Format::default()).unwrap();
        let (mut buffer, mut end, mut started) = (vec![0; 1 << 16], None, Some(started));
        let first = UNIX_EPOCH.elapsed().unwrap();
        loop {
            let (length, time) = (socket.read(&mut buffer).unwrap(), UNIX_EPOCH.elapsed().unwrap());
            let bytes = buffer[..length].to_vec();
            writer.write(&Frame { time, link: Format::default().link, length: length as u32, bytes }).unwrap();
            started.take_if(|_| time > first + MARGIN).map(|started| started.send(()));
            end = end.or(until.try_recv().ok());
            if end.is_some_and(|end| time > end + MARGIN) {
                return writer.finish().unwrap();
            }
        }
    });
    has_started.await.unwrap();
    let [one, other] =
        during.await.map(|said| humantime::parse_rfc3339(parse(&said)["end"].as_str().unwrap()).unwrap());
    let end = one.max(other);
    stop.send(end.duration_since(UNIX_EPOCH).unwrap()).unwrap();
    tokio::task::spawn_blocking(|| capture.join().unwrap()).await.unwrap();
}

#[test]
fn recorded_rounds_are_judged_against_a_capture() {
    in_namespace(async {
        let lan = Lan::start().await;
        let [victim, neighbour] =
            [VICTIM, NEIGHBOUR].map(|it| lan.try_auditor(it, json!({"port-speed": "10G"})).unwrap());
        let file = lan.file("port.pcap");
        let judge = ["capture", PREFIX, &file, "--output", "json", "--exact"];
        let record = ["record", PREFIX, "--rounds", "3", "--output", "json"];
        let record = async || <[String; 2]>::from(tokio::join!(victim.succeeds(&record), neighbour.succeeds(&record)));
        let outcomes = |said: &str| -> Vec<Value> {
            parse(said)["kept"].as_array().unwrap().iter().map(|verdict| verdict["outcome"].clone()).collect()
        };
        victim.refuses(&["record", PREFIX], "has no roster").await;
        install(&victim, &mut lan.session(0).await, &rules(0)).await;
        lan.route_to(0);
        victim.succeeds(&["export-roster", PREFIX, &lan.file("roster")]).await;
        neighbour.succeeds(&["import-roster", &lan.file("roster")]).await;

        capturing(file.clone(), record()).await;
        let said = victim.succeeds(&judge).await;
        assert_eq!(outcomes(&said), ["unverified", "verified", "verified"], "{said}");
        let summary = &parse(&said)["summary"];
        assert!(summary["last"]["coverage"]["packets"].as_u64() > Some(0) && summary["direct"][0]["asn"] == 64502);
        victim.refuses(&["capture", PREFIX, &lan.file("attestation.yaml")], "neither pcap nor pcapng").await;
        fs::copy(&file, lan.file("earlier.pcap")).unwrap();

        cheat("filter0", "udp dport 443");
        capturing(file.clone(), record()).await;
        victim.refuses(&["capture", PREFIX, &lan.file("earlier.pcap")], "has no frame before, or none after").await;
        let said = victim.succeeds(&judge[..5]).await;
        assert_eq!(outcomes(&said), ["unverified"; 3], "{said}");
        let said = neighbour.succeeds(&judge).await;
        assert_eq!(outcomes(&said), ["unverified", "verified", "verified"], "{said}");
        assert!(parse(&said)["summary"]["last"]["coverage"]["packets"].as_u64() > Some(0));
        let (succeeded, said) = victim.run(&judge).await;
        assert!(!succeeded && outcomes(&said) == ["unverified", "violated", "violated"], "{said}");
        let report = lan.file("report");
        victim.succeeds(&["export", parse(&said)["kept"][2]["report"].as_str().unwrap(), &report]).await;
        check_violation(&lan, &report).await;
    });
}
