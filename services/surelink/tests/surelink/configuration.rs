//! `--check`, on files as people write them.

use std::fs;
use std::process::Command;

use ixward_directory::SecretKey;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

const FABRIC: &str = "endpoints: [{network: fabric, address: 192.0.2.10}]\n";
const STOCK: &str = "address: 203.0.113.7, key: KEY, own-prefixes: [10.1.0.0/16]";

struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        ixward_service::write_key(&folder.path().join("port.key"), &SecretKey::generate()).unwrap();
        Self(folder)
    }

    /// What the program printed, after the lines that every configuration has.
    fn check(&self, settings: &str) -> Result<String, String> {
        let [exchange, partner, other] = [(); 3].map(|()| format!("'{}'", SecretKey::generate().public()));
        let text = format!(
            "\u{feff}key: port.key\r\nstate: state\r\ndirectory: {{exchange-key: {exchange}, partner-key: {partner}, \
             registries: [{{endpoint: 'registry.example:443'}}]}}\r\n{}",
            settings.replace("KEY", &other)
        );
        let path = self.0.path().join("surelink.yaml");
        fs::write(&path, text).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_ixward-surelink"));
        let output = command.args(["tunnel", "--check", "--config"]).arg(path).output().unwrap();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
            Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
            _ => panic!("{settings:?} gave {output:?}"),
        }
    }
}

#[test]
fn reads_what_people_type_and_changes_nothing() {
    let host = Host::new();
    let printed = host.check(&format!(
        "endpoints:\n- {{network: Fabric, address: '192.0.2.10:4501'}}\n- {{network: fabric, address: '2001:DB8::A', mtu: 9000}}\n\
         sampling-rate: 5 %\nrelay: {{for: [as64500, 64501]}}\nstock-peers: [{{name: Branch, prefixes: [10.9.0.1], {STOCK}}}]"
    ));
    let expected = [
        "Endpoint fabric=192.0.2.10:4501 with an MTU of 1500",
        "Endpoint fabric=[2001:db8::a]:4500 with an MTU of 9000",
        "Stock peer branch at 203.0.113.7:4500",
        "Relays for AS64500, AS64501, at 1000 Mb/s for each",
        "Probes are 0.05 of the packets",
    ];
    assert_eq!(printed.unwrap().lines().skip(1).collect::<Vec<_>>(), expected);
    assert!(!host.0.path().join("state").exists());
}

#[test]
fn names_each_mistake() {
    let endpoint = |fields: &str| format!("endpoints: [{{network: fabric, {fields}}}]");
    let stock = |fields: &str| format!("{FABRIC}stock-peers: [{{{fields}, {STOCK}}}]");
    let mistakes = [
        ("endpoints: []".into(), "`endpoints` is empty"),
        (endpoint("address: 192.0.2.10/24"), "with no prefix length"),
        (endpoint("address: 0.0.0.0"), "0.0.0.0:4500"),
        (endpoint("address: '192.0.2.10:1', port: 2"), "name different ports"),
        (endpoint("address: 192.0.2.10, mtu: 1280"), "`mtu` is 1280, but must be 1372 to 9216"),
        (endpoint("address: 192.0.2.10, interface: 'eth0 up'"), "is not an interface's name"),
        (endpoint("address: 192.0.2.10}, {network: FABRIC, address: 192.0.2.11"), "fabric=192.0.2.11:4500"),
        (format!("{FABRIC}sampling_rate: 0.02"), "sampling_rate"),
        (format!("{FABRIC}sampling-rate: 2"), "such as 0.02 or 2%"),
        (format!("{FABRIC}device: 'a; flush ruleset'"), "the device name"),
        (format!("{FABRIC}routing: {{table: 254}}"), "the kernel's own"),
        (format!("{FABRIC}relay: {{for: [AS64500]}}"), "name both ends of a link"),
        (stock("name: as64500, prefixes: [10.9.0.0/16]"), "kept for members' links"),
        (stock("name: a, prefixes: [10.9.0.1/16]"), "10.9.0.1/16 has host bits set"),
        (stock("name: a, prefixes: [10.0.0.0/8]"), "its prefix 10.0.0.0/8 overlaps our own 10.1.0.0/16"),
        (stock("name: a, prefixes: [10.9.0.0/16], network: transit"), "no endpoint on \"transit\""),
    ];
    let host = Host::new();
    for (settings, cause) in mistakes {
        let refusal = host.check(&settings).expect_err(&settings);
        assert!(refusal.contains(cause) && refusal.contains("surelink.yaml"), "{settings}: {refusal}");
    }
}

#[test]
fn a_damaged_record_of_the_links_is_named_and_never_a_crash() {
    let (host, mut random) = (Host::new(), StdRng::seed_from_u64(7));
    let record =
        br#"{"format": 1, "unclaimed": ["::/0"], "links": [{"protected": ["10.2.0.0/16"], "ports": ["192.0.2.2"],
        "spec": {"peer": {"asn": 64501, "port": null}, "via": [], "prefixes": [], "own_prefixes": [], "owner": ""}}]}"#;
    fs::create_dir(host.0.path().join("state")).unwrap();
    let check = |bytes: &[u8]| {
        fs::write(host.0.path().join("state/links.json"), bytes).unwrap();
        host.check(FABRIC)
    };
    assert!(check(record).unwrap().contains("Stored link with AS64501"));
    assert!(check(br#"{"format": 2}"#).unwrap_err().contains("has format 2"));
    assert!(check(b"").unwrap_err().contains("links.json is damaged"));
    for _ in 0..40 {
        let mut changed = *record;
        changed[random.random_range(0..record.len())] = random.random_range(b' '..=b'~');
        assert!(check(&changed).map_or_else(|it| it.contains("links.json"), |it| it.contains("Stored link")));
    }
}
