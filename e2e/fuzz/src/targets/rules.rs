//! The filter's rules, as a file and on their way to an enclave.

use ixward_rules::RuleSet;

const FILES: [&str; 3] = [
    "rules:
  - name: resolvers
    source: 198.51.100.0/24
    action: pass
  - destination: 192.0.2.0/24
    protocol: udp
    source-port: [53, 123, \"11211-11212\"]
    action: {drop: 0.5}
  - {destination: 2001:db8::/32, protocol: tcp, tcp-flags: {set: [syn], clear: [ack]}, action: drop}
",
    "rules: [{protocol: icmp, icmp-type: 8, icmp-code: 0, dscp: 46, length: 100-200, action: drop}] # Pings.",
    r#"{"rules": [{"name": "it's \u00e9", "fragment": ["first", "later"], "action": "drop"}]}"#,
];

pub fn file(data: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(data) else { return false };
    let Ok(set) = RuleSet::parse(text) else { return false };
    assert_eq!(RuleSet::parse(&set.to_string()).as_ref(), Ok(&set));
    assert_eq!(RuleSet::decode(&set.encode()).as_ref(), Ok(&set));
    _ = set.unreachable();
    true
}

pub fn files() -> Vec<Vec<u8>> {
    FILES.map(|text| text.as_bytes().to_vec()).into()
}

pub fn wire(data: &[u8]) -> bool {
    let Ok(set) = RuleSet::decode(data) else { return false };
    assert_eq!(set.encode(), data, "one set has two encodings, and so two hashes");
    assert_eq!(RuleSet::new(set.rules().to_vec()), Ok(set));
    true
}

pub fn wires() -> Vec<Vec<u8>> {
    FILES.map(|text| RuleSet::parse(text).expect("the file is valid").encode()).into()
}
