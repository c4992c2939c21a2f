//! Compiled chains, run through every party, against the chain read in clear.

#![cfg(test)]

#[path = "../../../functions/tests/functions/build.rs"]
#[expect(dead_code, reason = "the functions' tests use the rest")]
mod build;
#[path = "../../../rules/tests/rules/random.rs"]
mod random;
#[path = "../../../classifier/tests/classifier/workload.rs"]
#[expect(dead_code, reason = "the classifier's benchmarks use the rest")]
mod workload;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use build::{Kind, Packet, SYN, packet};
use ixward_firewall::{Chain, Error, Program, compile, decide};
use ixward_functions::{Cause, Fate, Functions, Limits};
use ixward_lab::shared_data;
use ixward_matching::Pipeline;
use ixward_packet::{Family, Header};
use ixward_rules::{Effect, Function, Limit, Rule, RuleSet, Step, Unit};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const SEED: [u8; 32] = [7; 32];

fn compiled(text: &str) -> Result<Program, Error> {
    compile(&Chain::parse(text).unwrap(), &SEED)
}

fn check(chain: &Chain, program: &Program, headers: &[Header], rng: &mut StdRng) {
    let packets: Vec<_> = headers.iter().map(|&header| (header, &[0x45][..])).collect();
    for processors in [2, 3] {
        let numbers = Pipeline::new(&program.table, processors, rng).unwrap().judge(&packets, Instant::now());
        assert_eq!(numbers.len(), headers.len());
        for (header, number) in headers.iter().zip(numbers) {
            let verdict = &program.verdicts[number as usize];
            assert_eq!(verdict.new, decide(chain, header, false), "{header:?}");
            assert_eq!(verdict.established, decide(chain, header, true), "{header:?}");
        }
    }
}

/// Sends whole packets through every party, compares what leaves the client with packets built as the rules say, and
/// counts those that were rewritten.
fn check_bytes(chain: &Chain, program: &Program, headers: &[Header], rng: &mut StdRng) -> usize {
    let real = |header: &Header| {
        let kinds = [(6, Kind::Tcp(SYN, 1, 0)), (17, Kind::Udp), (1, Kind::Ping)];
        let kind = kinds.into_iter().find(|it| it.0 == header.protocol).map_or(Kind::Gre, |it| it.1);
        let from = SocketAddr::new(header.source_address(), header.source_port);
        let to = SocketAddr::new(header.destination_address(), header.destination_port);
        packet(kind, &from.to_string(), &to.to_string()).carrying(&[5; 21])
    };
    let packets: Vec<_> = headers.iter().map(real).collect();
    let ips: Vec<_> = packets.iter().map(Packet::bytes).collect();
    let header = |ip: &[u8]| ixward_packet::parse(&[&[0; 12][..], &[8, 0], ip].concat()).unwrap().header;
    let sent: Vec<_> = ips.iter().map(|ip| (header(ip), &ip[..])).collect();
    let mut rewritten = 0;
    for processors in [2, 3] {
        let (mut functions, mut now) =
            (Functions::new(Limits { inbound_connections: 16, outbound_connections: 0 }, &SEED), Instant::now());
        functions.prepare(&program.verdicts);
        let numbers = Pipeline::new(&program.table, processors, rng).unwrap().judge(&sent, now);
        assert_eq!(numbers.len(), sent.len());
        for ((packet, (header, before)), number) in packets.iter().zip(&sent).zip(numbers) {
            // Each finds the buckets full, and no connection.
            now += Duration::from_secs(200);
            let (mut ip, reference) = (before.to_vec(), decide(chain, header, false));
            let fate = functions.inbound(&program.verdicts[number as usize], &mut ip, now).fate;
            let passed = Fate::Forward { vlan: reference.vlan };
            assert_eq!(fate, if reference.drops { Fate::Drop(Cause::Rule) } else { passed }, "{packet:?}");
            let hosts = if reference.pool.is_empty() { &[packet.to.ip()] } else { &reference.pool[..] };
            let port = reference.port.filter(|_| header.has_ports()).unwrap_or(packet.to.port());
            let built = |&host| Packet { to: SocketAddr::new(host, port), ..packet.clone() }.bytes();
            assert!(hosts.iter().map(built).any(|expected| expected == ip), "{packet:?}: {reference:?}");
            rewritten += usize::from(ip != *before);
        }
    }
    rewritten
}

fn step(rule: &Rule, rng: &mut StdRng) -> Step {
    let inside = std::iter::repeat_with(|| random::header(rng));
    let is_of_family =
        |it: &Header| rule.destination.is_some_and(|net| net.addr().is_ipv4() == (it.family == Family::V4));
    let pool = inside.take(2).filter(is_of_family).map(|header| header.destination_address()).collect();
    let effect = match rng.random_range(0..7) {
        0 => Effect::Drop,
        1 => Effect::Vlan(rng.random_range(1..5)),
        2 => Effect::Limit(Limit { unit: Unit::Packets, rate: 10, burst: 1 }),
        3 | 4 => Effect::Rewrite { pool, port: rng.random_bool(0.5).then_some(53) },
        _ => Effect::Pass,
    };
    Step { established: rng.random_bool(0.15).then(|| rng.random()), effect }
}

#[test]
fn random_chains_equal_the_reference() {
    let mut checked = [0; 3];
    for seed in 0..150 {
        let (rng, length) = (&mut StdRng::seed_from_u64(seed), seed as usize % 3);
        let function = |_| {
            let conditions = random::rules([25, 7, 4][length], 0.5, rng);
            let steps = conditions.rules().iter().map(|rule| step(rule, rng)).collect();
            Function { name: None, conditions, steps, default_drops: rng.random_bool(0.3) }
        };
        let chain = Chain { functions: (0..=length).map(function).collect() };
        let Ok(program) = compile(&chain, &SEED) else { continue };
        let headers: Vec<_> = (0..1500).map(|_| random::header(rng)).collect();
        check(&chain, &program, &headers, rng);
        checked[length] += 1;
    }
    assert!(checked.iter().all(|&count| count >= 35), "{checked:?}");
}

#[test]
fn a_range_matches_exactly_its_ports() {
    let rng = &mut StdRng::seed_from_u64(1);
    let chain = Chain::parse("rules: [{destination-port: [1-1022, 4097-65534], action: drop}]").unwrap();
    let to = |destination_port| Header { protocol: 17, destination_port, ..Header::default() };
    check(&chain, &compile(&chain, &SEED).unwrap(), &(0..=u16::MAX).map(to).collect::<Vec<_>>(), rng);
}

#[test]
fn classbench_equals_the_reference() {
    for name in ["acl1_1k", "fw1_1k", "acl1_10k", "fw1_10k"] {
        let Some(path) = shared_data(&format!("classbench/{name}")) else { return };
        let rng = &mut StdRng::seed_from_u64(2);
        let conditions: RuleSet = workload::classbench(&std::fs::read_to_string(path).unwrap()).unwrap();
        let headers: Vec<_> = (0..2000).map(|_| workload::matching(Family::V4, &conditions, rng)).collect();
        let steps = conditions.rules().iter().map(|rule| Step { established: None, ..step(rule, rng) }).collect();
        let chain = Chain { functions: vec![Function { name: None, conditions, steps, default_drops: true }] };
        let began = Instant::now();
        let program = compile(&chain, &SEED).unwrap_or_else(|error| panic!("{name}: {error}"));
        println!("{name}: {} masks, {} rows, in {:?}", program.cost.masks, program.cost.rows, began.elapsed());
        check(&chain, &program, &headers, rng);
        let rewritten = check_bytes(&chain, &program, &headers, rng);
        assert!(rewritten > 400, "{name}: {rewritten}");
    }
}

#[test]
fn near_masks_merge() {
    let rules: Vec<_> = (20..=32).map(|length| format!("{{source: 10.{length}.0.0/{length}, action: drop}}")).collect();
    let cost = compiled(&format!("rules: [{}]", rules.join(", "))).unwrap().cost;
    assert_eq!(cost.masks, 4);
    assert!(cost.rows < 200 && cost.to_string().contains("IPv4  source"), "{cost}");
}

#[test]
fn masks_show_neither_values_nor_the_bounds_of_a_range() {
    let masks = |source: &str, ports: &str| {
        let rules = format!("rules: [{{source: {source}, action: pass}}, {{destination-port: {ports}, action: drop}}]");
        compiled(&rules).unwrap().table.masks
    };
    for ports in ["4096-8191", "1024-65535", "1-65534", "6000-6063"] {
        assert_eq!(masks("10.0.0.0/8", "100-200"), masks("127.0.0.0/8", ports));
    }
}

#[test]
fn masks_do_not_show_the_length_of_a_short_list() {
    let masks = |last: u16| {
        let rule = |length| format!("{{source: 10.0.0.0/{length}, destination-port: 1-{last}, action: drop}}");
        compiled(&format!("rules: [{}]", (8..=32).rev().step_by(3).map(rule).collect::<Vec<_>>().join(", ")))
            .unwrap()
            .table
            .masks
    };
    assert!([3, 10, 32].into_iter().all(|last| masks(last) == masks(2)));
}

#[test]
fn decoys_stay_across_updates_and_differ_between_members() {
    let decoys = |text: &str, seed| {
        let shown = compile(&Chain::parse(text).unwrap(), seed).unwrap().cost.ipv4_masks.into_iter();
        shown.filter(|mask| mask.decoy).map(|mask| mask.fields).collect::<Vec<_>>()
    };
    let (one, two) = (
        "rules: [{dscp: 1, action: drop}]",
        "rules: [{dscp: 2, action: drop}, {source: 10.0.0.0/31, length: 99, action: drop}]",
    );
    assert_eq!((decoys(one, &SEED).len(), decoys(two, &SEED).len()), (3, 2));
    assert!(decoys(two, &SEED).iter().all(|decoy| decoys(one, &SEED).contains(decoy)));
    assert_ne!(decoys(one, &SEED), decoys(one, &[8; 32]));
}

#[test]
fn what_cannot_be_compiled_is_refused_with_its_cause() {
    let split = "chain:\n- rules: [action: {rewrite: {destination: [10.0.0.1, 10.0.0.2]}}]\n\
                 - rules: [{name: one, destination: 10.0.0.1, action: drop}]";
    assert_eq!(compiled(split).unwrap_err(), Error::SplitPool("rule 1 (one) on line 3".into()));
    let wide = "rules: [{source-port: 1-65534, destination-port: 1-65534, length: 21-65534, action: drop}]";
    assert_eq!(compiled(wide).unwrap_err(), Error::Rows);
    let function = |field: &str| {
        let rules: Vec<_> = (1..2000).map(|port| format!("{{{field}: {port}, action: pass}}")).collect();
        format!("rules: [{}]", rules.join(", "))
    };
    let product = format!("chain: [{}, {}]", function("source-port"), function("destination-port"));
    assert_eq!(compiled(&product).unwrap_err(), Error::Rows);
}

#[test]
fn a_small_file_with_a_huge_product_is_refused_before_it_is_built() {
    let list = |items: Vec<String>| items.join(", ");
    let ports = list((0..4096).map(|port| (2 * port).to_string()).collect());
    let hosts =
        |field| list((0..300).map(|n| format!("{{{field}: 10.0.{}.{}, action: pass}}", n / 256, n % 256)).collect());
    let (sources, destinations) = (hosts("source"), hosts("destination"));
    let first = format!("{{destination-port: [{ports}], action: pass}}");
    let text = format!("chain: [rules: [{first}], rules: [{sources}], rules: [{destinations}]]");
    assert!(matches!(compiled(&text), Err(Error::Work | Error::Rows)));
}

#[test]
fn a_rules_rows_are_not_in_counting_order() {
    let rows = compiled("rules: [{source: 10.0.0.1, destination-port: 1-30, action: drop}]").unwrap().table.rows;
    assert!(rows.len() >= 60 && !rows[..30].is_sorted_by_key(|row| row.value));
}
