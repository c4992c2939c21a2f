//! SplitBox's rule file, and the table that it compiles to.

use ixward_firewall::{Chain, compile, decide};
use ixward_packet::parse;

use crate::samples;

const FILES: [&str; 2] = [
    "default: drop
rules:
  - {established: true, action: pass}
  - {protocol: udp, source-port: 53, action: {limit: {packets-per-second: 100, burst: 5}}}
  - {destination: 192.0.2.10, action: {rewrite: {destination: [10.0.0.2, 10.0.0.3], destination-port: 8443}}}
",
    "chain:
  - name: nat
    rules:
      - {destination: 192.0.2.10, action: {rewrite: {destination: 10.0.0.2}}}
  - name: firewall
    default: drop
    rules:
      - {destination: 10.0.0.2, protocol: tcp, destination-port: [22, 443], action: {vlan: 100}}
      - {destination: 2001:db8::/32, action: {limit: {megabits-per-second: 2.5}}}
",
];

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(data) else { return false };
    let Ok(chain) = Chain::parse(text) else { return false };
    let Ok(program) = compile(&chain, &[1; 32]) else { return false };
    for frame in samples::frames() {
        let header = parse(&frame).expect("the frame is valid").header;
        let verdict = &program.verdicts[program.table.verdict(&header) as usize];
        assert_eq!(verdict.new, decide(&chain, &header, false), "{header:?}");
        assert_eq!(verdict.established, decide(&chain, &header, true), "{header:?}");
    }
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    FILES.map(|text| text.as_bytes().to_vec()).into()
}
