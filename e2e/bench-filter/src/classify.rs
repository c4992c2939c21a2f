//! The classifier beside rte_acl, on the same flows in bursts of 64.

use std::{hint::black_box, time::Duration};

use anyhow::{Context, Result, ensure};
use ixward_classifier::{BURST, Classifier, NO_MATCH};
use ixward_packet::Header;
use rustix::time::{ClockId, clock_gettime};

use crate::{
    acl::{ALGORITHMS, Acl, Layout, Offsets, address_bytes},
    figure::Figure,
    traffic::Traffic,
};

/// A figure is the best of so many passes. The two sides take turns, so that they meet the same load on the machine.
const PASSES: usize = 5;
/// A setting of rte_acl whose first pass is this much slower than its best so far gets no more.
const HOPELESS: f64 = 1.5;
/// The flows that are also checked against the linear scan.
const SCANNED: usize = 500;
/// rte_acl loads four bytes where the protocol is.
const TUPLE: Offsets = Offsets { protocol: 0, source: 4 };

/// Measures rte_acl with each of `layouts` and each algorithm, and takes the fastest.
pub fn run(name: &str, Traffic { family, rules, flows }: &Traffic, layouts: &[Layout]) -> Result<Figure> {
    let (classifier, compiling) = timed(|| Classifier::compile(rules, usize::MAX));
    let classifier = classifier?;
    let tuples: Vec<_> = flows.iter().flat_map(tuple).collect();
    let (mut our_rules, mut their_rules) = (vec![0; flows.len()], vec![0; flows.len()]);
    let (mut ours, mut theirs, mut their_best) = (f64::INFINITY, f64::INFINITY, None);
    for &layout in layouts {
        let (acl, building) = timed(|| Acl::build(rules, *family, TUPLE, layout));
        let mut acl = acl?;
        for (algorithm, number) in ALGORITHMS {
            if !acl.select(number) {
                continue;
            }
            for _ in 0..PASSES {
                ours = ours.min(pass(flows, &mut our_rules, |flows, rules| classifier.classify(flows, rules)));
                let time = pass(&tuples, &mut their_rules, |tuples, rules| acl.classify(tuples, rules));
                if time < theirs {
                    (theirs, their_best) = (time, Some((algorithm, layout, acl.memory, building)));
                } else if time > theirs * HOPELESS {
                    break;
                }
            }
            let agree = our_rules.iter().zip(&their_rules).all(|(ours, theirs)| ours.wrapping_add(1) == *theirs);
            ensure!(agree, "{name}: rte_acl chose other rules, with {algorithm} and {layout:?}");
        }
    }
    for (flow, &rule) in flows.iter().zip(&our_rules).take(SCANNED) {
        ensure!(rules.first_match(flow).unwrap_or(NO_MATCH) == rule, "{name}: the linear scan chose another rule");
    }
    let (algorithm, layout, memory, building) = their_best.context("rte_acl has no algorithm for this processor")?;
    println!("{name}: {} rules", rules.rules().len());
    println!("  ixward   {}, at most {} steps", costs(ours, classifier.memory(), compiling), classifier.worst_steps());
    println!("  rte_acl  {}, {algorithm}, {layout:?}", costs(theirs, memory, building));
    Ok(Figure::cost(name, ours, theirs, "ns", format!("rte_acl {} with {algorithm}, this run", env!("DPDK_VERSION"))))
}

/// As [`TUPLE`] describes it.
fn tuple(flow: &Header) -> Vec<u8> {
    let skipped = 16 - address_bytes(flow.family);
    let [source, destination] = [flow.source, flow.destination].map(u128::to_be_bytes);
    let ports = [flow.source_port, flow.destination_port].map(u16::to_be_bytes);
    [&[flow.protocol, 0, 0, 0], &source[skipped..], &destination[skipped..], ports.as_flattened()].concat()
}

fn costs(nanoseconds: f64, memory: usize, building: Duration) -> String {
    format!("{nanoseconds:6.1} ns, {:6.1} MB, built in {:6.3} s", memory as f64 / 1e6, building.as_secs_f64())
}

/// Nanoseconds for each flow, which may be several of `T`.
fn pass<T>(flows: &[T], rules: &mut [u32], classify: impl Fn(&[T], &mut [u32])) -> f64 {
    let bursts = flows.chunks(flows.len() / rules.len() * BURST).zip(rules.chunks_mut(BURST));
    let ((), time) = timed(|| bursts.for_each(|(flows, rules)| classify(black_box(flows), rules)));
    time.as_secs_f64() * 1e9 / rules.len() as f64
}

/// With the CPU time that this thread spent.
fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = clock_gettime(ClockId::ThreadCPUTime);
    (work(), (clock_gettime(ClockId::ThreadCPUTime) - start).try_into().unwrap_or_default())
}
