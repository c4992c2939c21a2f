//! A whole instance beside a plain filter on rte_acl, on the same port. docs/filter-speed.md has the method.

mod busy;
mod exchange;
mod instance;
mod peer;
mod port;
mod tape;

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use ixward_enclave::{BURST, Core};
use ixward_packet::Family::{self, V4, V6};

use self::{exchange::Exchange, instance::Times, peer::Peer, tape::Record};
pub use self::{instance::Instance, port::Port};
use crate::{figure::Figure, traffic::Traffic, workload};

const RULES: usize = 3000;
/// A figure is the best of so many passes. The two sides take turns, so that they meet the same load on the machine.
const PASSES: u32 = 9;
/// Every frame comes from a neighbour that audits.
const NEIGHBOURS: usize = 100;

/// The end of a figure's name, the sizes of its frames, and its neighbours.
type Case = (&'static str, &'static [usize], usize);

const IPV4: &[Case] = &[
    ("", &[64], NEIGHBOURS),
    ("-750-neighbours", &[64], 750),
    ("-imix", &imix(64), NEIGHBOURS),
    ("-1500", &[1518], NEIGHBOURS),
];
/// No smaller frame holds the headers of IPv6 and TCP.
const IPV6: &[Case] =
    &[("-ipv6", &[78], NEIGHBOURS), ("-ipv6-imix", &imix(78), NEIGHBOURS), ("-ipv6-1500", &[1518], NEIGHBOURS)];

const fn imix(small: usize) -> [usize; 12] {
    [small, small, small, small, small, small, small, 594, 594, 594, 594, 1518]
}

pub fn run(port: &Port, instance: &mut Instance) -> Result<Vec<Figure>> {
    let mut figures = run_family(port, instance, V4, IPV4)?;
    figures.extend(run_family(port, instance, V6, IPV6)?);
    Ok(figures)
}

fn run_family(port: &Port, instance: &mut Instance, family: Family, cases: &[Case]) -> Result<Vec<Figure>> {
    let traffic = Traffic::ddos(family, RULES)?;
    let record = |&(_, sizes, neighbours): &Case| tape::record(&traffic.flows, sizes, neighbours, port.mac);
    let peer = Peer::fastest(port, &traffic, &record(&cases[0]))?;
    println!("The plain filter has {peer:#}");
    let mut figures = Vec::new();
    for case @ &(suffix, _, neighbours) in cases {
        let (name, tape) = (format!("filter-pipeline{suffix}"), record(case));
        let (mut exchange, mut core) = Exchange::new(port.mac, workload::victim(family), &traffic.rules, neighbours)?;
        check_verdicts(port, &tape, &peer, instance, &mut core, &exchange)?;
        let (mut ours, mut theirs) = (Vec::new(), f64::INFINITY);
        for _ in 0..PASSES {
            ours.push(instance.pass(&mut core, port, &tape, None)?);
            theirs = theirs.min(peer.pass(port, &tape, None));
        }
        exchange.check_audits(1 + PASSES)?;

        let elapsed = ours.iter().map(|times| times.elapsed).fold(f64::INFINITY, f64::min);
        let best = ours.into_iter().min_by(|a, b| a.cpu().total_cmp(&b.cpu())).expect("there are passes");
        let Times { host, enclave, .. } = best;
        println!("{name}");
        println!(
            "  ixward   {:6.1} ns, {} on two cores; host {host:.1} ns, enclave {enclave:.1} ns",
            best.cpu(),
            rates(elapsed, &tape)
        );
        println!("  rte_acl  {theirs:6.1} ns, {} on one", rates(theirs, &tape));
        figures.push(Figure::cost(name, best.cpu(), theirs, "ns", format!("a plain filter on {peer}, this run")));
    }
    Ok(figures)
}

/// Both filters must send the same bytes in the same order. The members' taps count this one pass.
fn check_verdicts(
    port: &Port,
    tape: &[Record],
    peer: &Peer,
    instance: &mut Instance,
    core: &mut Core,
    exchange: &Exchange,
) -> Result<()> {
    let (mut ours, mut theirs) = (DefaultHasher::new(), DefaultHasher::new());
    let (mut passed, mut burst) = (0, Vec::new());
    instance.pass(core, port, tape, Some(&mut |frame| frame.hash(&mut ours)))?;
    let mut deliver = |frame: &[u8]| {
        frame.hash(&mut theirs);
        passed += 1;
        burst.push(frame.to_vec());
        if burst.len() == BURST {
            exchange.tap(&std::mem::take(&mut burst));
        }
    };
    peer.pass(port, tape, Some(&mut deliver));
    exchange.tap(&burst);
    tape.chunks(BURST).for_each(|burst| exchange.tap(&burst.iter().map(Record::frame).collect::<Vec<_>>()));
    ensure!(passed == tape.len() / 2, "the plain filter passed {passed} frames, which is not half");
    ensure!(ours.finish() == theirs.finish(), "the two filters sent different frames");
    Ok(())
}

/// On the wire, a frame also has a preamble and a gap.
fn rates(nanoseconds: f64, tape: &[Record]) -> String {
    let bytes: usize = tape.iter().map(|record| usize::from(record.length) + tape::CHECK_SEQUENCE + 20).sum();
    format!("{:5.1} Mpps and {:5.1} Gb/s", 1e3 / nanoseconds, 8.0 * bytes as f64 / tape.len() as f64 / nanoseconds)
}
