//! A real instance on DPDK, between a neighbour and a victim on a bridge.

#![cfg(test)]

mod announcements;
mod configuration;
mod instance;
mod limits;
mod network;
mod placement;

use std::time::Duration;

use ixward_audit::{Agreed, Auditor, Mac, Outcome, Role, Scope, Terms};
use ixward_filter_client::{Error, Grpc, Refusal, Session};
use ixward_rules::{Action, Rule, RuleSet};
use ixward_tap::{Attachment, Port, Tap, now};
use tokio::time::sleep;

use crate::instance::Instance;
use crate::network::{FILTER, NEIGHBOUR, VICTIM, eventually, in_namespace, send};

const FLOOD: u16 = 53;
const WANTED: u16 = 443;
/// Packets of each kind that are sent before the test waits for them, which is fewer than any queue holds.
const WINDOW: u64 = 100;

fn rules(extra: u16) -> RuleSet {
    let from = |port: u16| Rule {
        protocol: Some(17.into()),
        source_port: Some(port.into()),
        action: Action::Drop,
        ..Rule::default()
    };
    RuleSet::new((1000..1000 + extra).chain([FLOOD]).map(from).collect()).unwrap()
}

fn committed(extra: u16) -> [u8; 32] {
    ixward_audit::commitment([1; 16], VICTIM, &rules(extra).encode())
}

struct Verifier {
    tap: Tap,
    auditor: Auditor,
    scope: Scope,
}

impl Verifier {
    fn new(interface: &str, mac: Mac, scope: Scope, session: &Session<Grpc>) -> Self {
        let port = Port { role: scope.role(), mac, vlan: None, bits_per_second: 100_000_000_000 };
        let (max_delay, deadline) = (Duration::from_millis(10), Duration::from_secs(60));
        let roster = vec![session.instance()];
        let terms = Terms { scope, roster, attestation: Vec::new(), loss_budget: 0.0, max_delay, deadline };
        let tap = Tap::open(interface, Attachment::Direct, port).unwrap();
        Self { tap, auditor: Auditor::new(terms, committed(0)).unwrap(), scope }
    }

    /// The verdict, and the packets that the enclave has counted in all.
    async fn round(&mut self, session: &mut Session<Grpc>) -> (Outcome, u64) {
        let request = self.auditor.request(&mut rand::rng());
        self.tap.watch(self.scope.prefix, &[FILTER], &request.keys);
        let mut round = self.auditor.open(&request, self.tap.snapshot(self.scope.prefix).unwrap());
        sleep(round.ask_at().saturating_sub(now())).await;
        let report = session.report(&request).await.unwrap();
        let counted = report.open().unwrap().counters[0].packets();
        round.answer(report, now());
        sleep(round.close_at().saturating_sub(now())).await;
        (self.auditor.close(round, self.tap.snapshot(self.scope.prefix).unwrap()).0.outcome, counted)
    }

    fn seen(&self) -> u64 {
        self.tap.snapshot(self.scope.prefix).unwrap().counters[0].packets()
    }
}

/// The neighbour's own kernel finds the instance's MAC, by ARP or by neighbour discovery.
async fn a_flood_stops_while_rules_change(prefix: &str, target: &str) {
    const CHANGES: u16 = 20;
    let (prefix, target) = (prefix.parse().unwrap(), target.parse().unwrap());
    let instance = Instance::start("");
    let (mut victim, mut neighbour) = (instance.connect(Role::Victim).await, instance.connect(Role::Neighbour).await);
    assert!(victim.attested().simulated);
    victim.apply(prefix, VICTIM, &rules(0), [1; 16]).await.unwrap();
    let mut received = Verifier::new("victim", VICTIM, Scope { prefix, neighbour: None }, &victim);
    let mut sent = Verifier::new("neighbour", NEIGHBOUR, Scope { prefix, neighbour: Some(NEIGHBOUR) }, &neighbour);
    received.round(&mut victim).await;
    sent.round(&mut neighbour).await;
    send(target, WANTED, 0);
    eventually("the first packet", async || (received.seen() == 1).then_some(())).await;

    for change in 1..=CHANGES {
        let numbers = u64::from(change) * WINDOW..u64::from(change + 1) * WINDOW;
        let sender = std::thread::spawn(move || {
            numbers.for_each(|number| [FLOOD, WANTED].into_iter().for_each(|port| send(target, port, number)));
        });
        for verifier in [&mut received, &mut sent] {
            verifier.auditor.accept_rules(vec![Agreed { version: change.into(), hash: committed(change) }]);
        }
        victim.apply(prefix, VICTIM, &rules(change), [1; 16]).await.unwrap();
        sender.join().unwrap();
        let wanted = 1 + u64::from(change) * WINDOW;
        eventually("the wanted packets", async || (received.seen() == wanted).then_some(())).await;
    }
    let each = u64::from(CHANGES) * WINDOW;
    eventually("the flood to be judged", async || (instance.frames("dropped") == each).then_some(())).await;
    let outcome = received.round(&mut victim).await;
    assert!(matches!(outcome, (Outcome::Verified(_), counted) if counted == 1 + each), "{outcome:?}");
    let outcome = sent.round(&mut neighbour).await;
    assert!(matches!(outcome, (Outcome::Verified(_), counted) if counted == 1 + 2 * each), "{outcome:?}");
    assert!(instance.metrics().contains(r#"ixward_filter_enclave_info{backend="simulated"} 1"#));

    // The gauge lags, and may not have left 0 yet.
    eventually("the slice to show", async || instance.metrics().contains("filter_slices 1").then_some(())).await;
    instance.withdraw_prefixes();
    eventually("the new directory", async || instance.metrics().contains("filter_slices 0").then_some(())).await;
    let refused = victim.apply(prefix, VICTIM, &rules(0), [1; 16]).await;
    assert!(matches!(refused, Err(Error::Refused(Refusal::NotAuthorised(_)))));
    instance.stop().await;
}

#[test]
fn an_ipv4_flood_stops_and_audits_verify_while_rules_change() {
    in_namespace(a_flood_stops_while_rules_change("203.0.113.0/24", "203.0.113.7"));
}

#[test]
fn an_ipv6_flood_stops_and_audits_verify_while_rules_change() {
    in_namespace(a_flood_stops_while_rules_change("2001:db8:1::/48", "2001:db8:1::7"));
}

#[test]
fn an_instance_follows_placements_grants_reports_its_load_and_drains() {
    in_namespace(async {
        let (section, mut reports) = placement::serve("203.0.113.0/24").await;
        let instance = Instance::start(&section);
        let (mut victim, rules) = (instance.connect(Role::Victim).await, rules(0));
        let [granted, other] = ["203.0.113.0/24", "2001:db8:1::/48"].map(|text| text.parse().unwrap());
        eventually("the grant", async || victim.apply(granted, VICTIM, &rules, [1; 16]).await.ok()).await;
        let refused = victim.apply(other, VICTIM, &rules, [1; 16]).await;
        assert!(matches!(refused, Err(Error::Refused(Refusal::NotGranted(_)))));

        let report = eventually("a rate", async || {
            send("203.0.113.7".parse().unwrap(), FLOOD, 0);
            Some(reports.borrow_and_update().clone()).filter(|it| it.holdings.iter().any(|held| held.rate > 0.0))
        })
        .await;
        let held = &report.holdings[0];
        assert_eq!(
            (&held.prefix[..], held.member, held.rules, held.expires),
            ("203.0.113.0/24", 0, 1, placement::EXPIRY)
        );
        assert_eq!(report.id[..], victim.instance().key);
        assert!(report.obeyed > 0 && !report.draining);
        instance.stop().await;
        let last = reports.borrow();
        assert!(last.draining && last.holdings.is_empty());
    });
}

#[test]
fn an_instance_has_its_addresses_only_while_the_directory_lists_them() {
    in_namespace(async {
        let instance = Instance::start_listed();
        instance.connect(Role::Victim).await;
        assert!(instance.fails_when_unlisted().await);
    });
}
