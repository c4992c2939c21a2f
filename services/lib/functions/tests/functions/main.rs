//! The client's functions, given the verdicts of real rule files.

#![cfg(test)]

mod build;
mod connections;
mod floods;
mod limits;
mod random;
mod translation;

use std::time::{Duration, Instant};

use build::Packet;
use ixward_firewall::{Chain, Verdict, compile, decide};
use ixward_functions::{Cause, Fate, Functions, Limits};
use ixward_packet::Header;

const SEED: [u8; 32] = [7; 32];
const ROOM: u32 = 64;

fn header(ip: &[u8]) -> Header {
    let kind: &[u8] = if ip[0] >> 4 == 4 { &[0x08, 0] } else { &[0x86, 0xdd] };
    ixward_packet::parse(&[&[0; 12], kind, ip].concat()).unwrap().header
}

/// A client whose verdicts come from the rules read in clear.
struct Client {
    chain: Chain,
    functions: Functions,
    now: Instant,
}

impl Client {
    fn new(rules: &str) -> Self {
        let functions = Functions::new(Limits { inbound_connections: ROOM, outbound_connections: ROOM }, &SEED);
        let mut client = Self { chain: Chain::default(), functions, now: Instant::now() };
        client.apply(rules);
        client
    }

    fn apply(&mut self, rules: &str) {
        self.chain = Chain::parse(rules).unwrap();
        self.functions.prepare(&compile(&self.chain, &SEED).unwrap().verdicts);
    }

    fn wait(&mut self, seconds: f64) {
        self.now += Duration::from_secs_f64(seconds);
    }

    fn verdict(&self, ip: &[u8]) -> Verdict {
        let [new, established] = [false, true].map(|established| decide(&self.chain, &header(ip), established));
        Verdict { new, established }
    }

    /// The packet as it goes inside, and its VLAN.
    fn receive(&mut self, ip: &[u8]) -> Result<(Vec<u8>, Option<u16>), Cause> {
        let mut ip = ip.to_vec();
        match self.functions.inbound(&self.verdict(&ip), &mut ip, self.now).fate {
            Fate::Forward { vlan } => Ok((ip, vlan)),
            Fate::Drop(cause) => Err(cause),
        }
    }

    fn passes(&mut self, packet: &Packet) -> bool {
        self.receive(&packet.bytes()).is_ok()
    }

    fn inbound(&mut self, packet: &Packet) -> Vec<u8> {
        self.receive(&packet.bytes()).unwrap().0
    }

    fn send(&mut self, ip: &[u8]) -> Vec<u8> {
        let mut ip = ip.to_vec();
        self.functions.outbound(&mut ip, None, self.now);
        ip
    }

    fn lets_out(&mut self, ip: &[u8]) -> bool {
        self.functions.outbound(&mut ip.to_vec(), None, self.now)
    }

    fn outbound(&mut self, packet: &Packet) -> Vec<u8> {
        self.send(&packet.bytes())
    }
}
