//! Frames, rules, and a verifier that watches its port.

use std::{net::IpAddr, time::Duration};

use ixward_audit::{
    Agreed, Auditor, Instance, Mac, Outcome, Report, Request, Scope, SignedReport, Snapshot, Tally, Terms, commitment,
};
use ixward_filter_client::Session;
use ixward_rules::{Action, Rule, RuleSet};

use crate::exchange::{FILTER_MAC, Link, NEIGHBOUR, SAMPLING, VICTIM, mac, protected};

/// UDP from the neighbour, with `number` as its payload.
pub fn udp(destination: &str, source_port: u16, number: u32) -> Vec<u8> {
    let ip = match destination.parse().unwrap() {
        IpAddr::V4(to) => {
            [&[8, 0, 0x45, 0, 0, 32, 0, 0, 0, 0, 64, 17, 0, 0, 198, 51, 100, 1][..], &to.octets()].concat()
        }
        IpAddr::V6(to) => [&[0x86, 0xdd, 0x60, 0, 0, 0, 0, 12, 17, 64][..], &[0x20; 16], &to.octets()].concat(),
    };
    let ports = [&source_port.to_be_bytes()[..], &[0, 80, 0, 12, 0, 0]].concat();
    [&FILTER_MAC[..], &mac(NEIGHBOUR), &ip, &ports, &number.to_be_bytes()].concat()
}

pub fn from_port(port: u16) -> Rule {
    Rule { protocol: Some(17.into()), source_port: Some(port.into()), action: Action::Drop, ..Rule::default() }
}

/// Drops UDP from each of the ports.
pub fn dropping(ports: impl IntoIterator<Item = u16>) -> RuleSet {
    RuleSet::new(ports.into_iter().map(from_port).collect()).unwrap()
}

pub struct Verifier {
    auditor: Auditor,
    version: u64,
    tally: Tally,
    clock: Duration,
    pub last: Option<SignedReport>,
}

impl Verifier {
    pub fn new(neighbour: Option<Mac>, instance: Instance, rules: &RuleSet) -> Self {
        Self::tolerating(0.0, neighbour, instance, rules)
    }

    pub fn tolerating(loss_budget: f64, neighbour: Option<Mac>, instance: Instance, rules: &RuleSet) -> Self {
        let scope = Scope { prefix: protected(), neighbour };
        let terms = Terms {
            scope,
            roster: vec![instance],
            attestation: Vec::new(),
            loss_budget,
            max_delay: Duration::from_millis(10),
            deadline: Duration::from_secs(1),
        };
        let auditor = Auditor::new(terms, commitment(SAMPLING, mac(VICTIM), &rules.encode())).unwrap();
        Self { auditor, version: 0, tally: Tally::new(scope.role(), 1), clock: Duration::ZERO, last: None }
    }

    pub fn expect_rules(&mut self, rules: &RuleSet) {
        self.version += 1;
        self.auditor.accept_rules(vec![Agreed {
            version: self.version,
            hash: commitment(SAMPLING, mac(VICTIM), &rules.encode()),
        }]);
    }

    pub fn see<'a>(&self, frames: impl IntoIterator<Item = &'a Vec<u8>>) {
        for frame in frames {
            match ixward_packet::parse(frame) {
                Ok(packet) if protected().contains(&packet.header.destination_address()) => {
                    self.tally.add(0, &[&frame[packet.ip]]);
                }
                _ => {}
            }
        }
    }

    pub fn request(&mut self) -> Request {
        self.auditor.request(&mut rand::rng())
    }

    pub async fn round(&mut self, session: &mut Session<Link>) -> Outcome {
        let request = self.request();
        let report = session.report(&request).await.ok();
        self.conclude(&request, report)
    }

    pub fn conclude(&mut self, request: &Request, report: Option<SignedReport>) -> Outcome {
        self.tally = self.tally.with_keys(&request.keys);
        let mut round = self.auditor.open(request, self.snapshot());
        self.last = report.clone();
        report.into_iter().for_each(|report| round.answer(report, round.ask_at()));
        self.clock = round.close_at();
        self.auditor.close(round, self.snapshot()).0.outcome
    }

    pub fn report(&self) -> Report {
        self.last.as_ref().unwrap().open().unwrap()
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot { taken: self.clock..self.clock, counters: self.tally.snapshot(), ..Snapshot::default() }
    }
}

/// The frames that the filter forwards.
pub fn passed<'a>(frames: &'a [Vec<u8>], verdicts: &[Option<Mac>]) -> Vec<&'a Vec<u8>> {
    frames.iter().zip(verdicts).filter_map(|(frame, verdict)| verdict.map(|_| frame)).collect()
}

#[track_caller]
pub fn verified_packets(outcome: Outcome) -> usize {
    match outcome {
        Outcome::Verified(findings) => findings.packets as usize,
        other => panic!("{other:?}"),
    }
}
