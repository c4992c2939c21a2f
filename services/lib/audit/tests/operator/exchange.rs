//! An exchange in steps of a millisecond: two neighbours, two instances of two cores each, and a victim.
//!
//! Packets, keys, hashes, reports and verdicts are real. The filter's one rule drops UDP from port 53.

use std::collections::BTreeMap;
use std::time::Duration;

use ixward_audit::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::packets::{passes, random_packet};

/// Verifiers are numbered: the two neighbours, then the victim.
pub const VICTIM: usize = 2;
pub const RULES: [u8; 32] = [1; 32];
pub const DEADLINE_MS: u64 = 50;
const MAX_DELAY_MS: u64 = 10;
const PACKETS_PER_MS: usize = 20;

#[derive(Clone)]
pub struct Packet {
    pub neighbour: usize,
    pub instance: usize,
    pub bytes: Vec<u8>,
}

/// What the operator makes of a packet. The flag says that reports are under way.
pub type Link = Box<dyn FnMut(&mut StdRng, Packet, bool) -> Vec<Packet>>;
/// What the operator makes of a report for a verifier, and how many milliseconds it adds.
pub type Post = Box<dyn FnMut(usize, SignedReport) -> Option<(SignedReport, u64)>>;

pub struct Enclave {
    pub mac: Mac,
    pub key: SigningKey,
    pub rules: [u8; 32],
    pub rule_changes: u64,
    pub tallies: [Tally; 3],
}

pub struct Verifier {
    pub auditor: Auditor,
    pub faults: Faults,
    pub inexact: bool,
    pub port_packets: Option<u64>,
    pub evidence: Option<Evidence>,
    pub keys_seen: Vec<KeyId>,
    tap: Tally,
}

pub struct Exchange {
    /// The first two are the roster.
    pub enclaves: Vec<Enclave>,
    /// Who is asked for reports.
    pub asked: [usize; 2],
    pub verifiers: [Verifier; 3],
    pub before_filter: Link,
    pub after_filter: Link,
    pub post: Post,
    rng: StdRng,
    now: u64,
    reporting: bool,
    to_filter: BTreeMap<u64, Vec<Packet>>,
    to_victim: BTreeMap<u64, Vec<Packet>>,
}

fn scope(verifier: usize) -> Scope {
    let neighbour = (verifier != VICTIM).then_some([2, 0, 0, 0, 0, verifier as u8]);
    Scope { prefix: "203.0.113.0/24".parse().expect("a prefix"), neighbour }
}

pub fn mac(instance: u8) -> Mac {
    [2, 0, 0, 0, 1, instance]
}

pub fn honest() -> Link {
    Box::new(|_, packet, _| vec![packet])
}

impl Enclave {
    pub fn boot(mac: Mac, boot: u8) -> Self {
        let tallies = [0, 1, 2].map(|verifier| Tally::new(scope(verifier).role(), 2));
        Self { mac, key: SigningKey::from_bytes(&[boot; 32]), rules: RULES, rule_changes: 0, tallies }
    }

    pub fn install(&mut self, rules: [u8; 32]) {
        (self.rules, self.rule_changes) = (rules, self.rule_changes + u64::from(rules != self.rules));
    }

    fn instance(&self) -> Instance {
        Instance { key: self.key.verifying_key().to_bytes(), mac: self.mac }
    }

    fn answer(&mut self, verifier: usize, request: &[u8]) -> SignedReport {
        let Request { nonce, scope, keys } = Request::decode(request).expect("a valid request");
        self.tallies[verifier] = self.tallies[verifier].with_keys(&keys);
        let (instance, counters) = (self.instance(), self.tallies[verifier].snapshot());
        let (rules, rule_changes) = (self.rules, self.rule_changes);
        Report { instance, nonce, scope, rules, rule_changes, counters, totals: None }.sign(&self.key)
    }
}

impl Exchange {
    /// Runs the first round, so that the next one is judged.
    pub fn new(seed: u64, loss_budget: f64) -> Self {
        let enclaves = vec![Enclave::boot(mac(0), 0), Enclave::boot(mac(1), 1)];
        let verifiers = [0, 1, 2].map(|verifier| {
            let terms = Terms {
                scope: scope(verifier),
                roster: enclaves.iter().map(Enclave::instance).collect(),
                attestation: b"quotes".to_vec(),
                loss_budget,
                max_delay: Duration::from_millis(MAX_DELAY_MS),
                deadline: Duration::from_millis(DEADLINE_MS),
            };
            let (tap, auditor) = (Tally::new(terms.scope.role(), 1), Auditor::new(terms, RULES).expect("valid terms"));
            let (faults, port_packets, evidence, keys_seen) = Default::default();
            Verifier { auditor, faults, inexact: false, port_packets, evidence, keys_seen, tap }
        });
        let mut exchange = Self {
            enclaves,
            asked: [0, 1],
            verifiers,
            before_filter: honest(),
            after_filter: honest(),
            post: Box::new(|_, report| Some((report, 0))),
            rng: StdRng::seed_from_u64(seed),
            now: 0,
            reporting: false,
            to_filter: BTreeMap::new(),
            to_victim: BTreeMap::new(),
        };
        assert_eq!(exchange.round(30), [(); 3].map(|()| Outcome::Unverified(Cause::FirstReport)));
        exchange
    }

    /// Tells every verifier which rule sets are right, each with its version.
    pub fn agree(&mut self, rules: &[(u64, [u8; 32])]) {
        let rules: Vec<_> = rules.iter().map(|&(version, hash)| Agreed { version, hash }).collect();
        self.verifiers.iter_mut().for_each(|verifier| verifier.auditor.accept_rules(rules.clone()));
    }

    /// Lets traffic flow for so long, and then each verifier audits, with traffic still flowing.
    pub fn round(&mut self, window_ms: u64) -> [Outcome; 3] {
        self.run_for(window_ms);
        [0, 1, 2].map(|verifier| self.audit(verifier))
    }

    fn audit(&mut self, index: usize) -> Outcome {
        let verifier = &mut self.verifiers[index];
        let request = verifier.auditor.request(&mut self.rng);
        verifier.tap = verifier.tap.with_keys(&request.keys);
        verifier.keys_seen.push(request.keys[0].id());
        let before = self.snapshot(index);
        let mut round = self.verifiers[index].auditor.open(&request, before);
        self.run_until(round.ask_at());
        self.reporting = index == VICTIM;
        for instance in self.asked {
            let (there, back) = (self.rng.random_range(0..3), self.rng.random_range(0..3));
            self.run_for(there);
            let report = self.enclaves[instance].answer(index, &request.encode());
            if let Some((report, delay)) = (self.post)(index, report) {
                self.run_for(back + delay);
                round.answer(report, Duration::from_millis(self.now));
            }
        }
        self.reporting = false;
        self.run_until(round.close_at());
        let after = self.snapshot(index);
        let (verdict, evidence) = self.verifiers[index].auditor.close(round, after);
        self.verifiers[index].evidence = Some(evidence);
        verdict.outcome
    }

    fn snapshot(&self, index: usize) -> Snapshot {
        let Verifier { ref tap, faults, inexact, port_packets, .. } = self.verifiers[index];
        let now = Duration::from_millis(self.now);
        Snapshot { taken: now..now, counters: tap.snapshot(), faults, inexact, port_packets, ..Default::default() }
    }

    fn run_until(&mut self, time: Duration) {
        self.run_for((time.as_millis() as u64).saturating_sub(self.now));
    }

    pub fn run_for(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds {
            self.send();
            self.filter();
            for packet in self.to_victim.remove(&self.now).unwrap_or_default() {
                self.verifiers[VICTIM].tap.add(0, &[&packet.bytes]);
            }
            self.now += 1;
        }
    }

    /// Each packet has a delay of its own, up to the greatest, so they overtake each other.
    fn arrival(&mut self) -> u64 {
        self.now + self.rng.random_range(0..=MAX_DELAY_MS)
    }

    fn send(&mut self) {
        for _ in 0..PACKETS_PER_MS {
            let (neighbour, instance) = (self.rng.random_range(0..2), self.rng.random_range(0..2));
            let packet = Packet { neighbour, instance, bytes: random_packet(&mut self.rng) };
            self.verifiers[neighbour].tap.add(0, &[&packet.bytes]);
            for packet in (self.before_filter)(&mut self.rng, packet, self.reporting) {
                let arrival = self.arrival();
                self.to_filter.entry(arrival).or_default().push(packet);
            }
        }
    }

    fn filter(&mut self) {
        let mut packets = self.to_filter.remove(&self.now).unwrap_or_default();
        let core = self.now as usize % 2;
        let tally = |packet: &Packet, verifier: usize| &self.enclaves[packet.instance].tallies[verifier];
        let arrived: Vec<_> = packets.iter().map(|it| (tally(it, it.neighbour), &it.bytes[..])).collect();
        Tally::add_each(core, arrived);
        packets.retain(|packet| passes(&packet.bytes));
        packets.iter().for_each(|packet| tally(packet, VICTIM).add(core, &[&packet.bytes]));
        for packet in packets {
            for packet in (self.after_filter)(&mut self.rng, packet, self.reporting) {
                let arrival = self.arrival();
                self.to_victim.entry(arrival).or_default().push(packet);
            }
        }
    }
}
