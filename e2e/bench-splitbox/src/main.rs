//! SplitBox's benchmark. It prints the tables of docs/splitbox-speed.md.

#[path = "../../bench/src/figure.rs"]
mod figure;
mod paper;
mod roles;
mod traffic;
#[path = "../../../services/lib/classifier/tests/classifier/workload.rs"]
#[expect(dead_code, reason = "the DDoS rules are for the filter")]
mod workload;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Parser;
use rustix::time::{ClockId, clock_gettime};

use crate::{
    figure::Figure,
    paper::Paper,
    roles::{Roles, Times},
    traffic::{Hits, Traffic},
};

/// A figure is the best of so many passes.
const PASSES: usize = 9;
/// The rule that the paper's traffic hits, from 1.
const USUAL: usize = 50;
const CLASSBENCH: [&str; 4] = ["acl1_1k", "fw1_1k", "acl1_10k", "fw1_10k"];

/// Runs SplitBox's benchmark. It checks every verdict, and the output ends with its figure as a line of JSON.
#[derive(Parser)]
struct Arguments {
    /// The benchmark to run
    #[arg(ignore_case = true, value_parser = ["splitbox"])]
    name: Option<String>,
    /// The folder of ClassBench's filter sets acl1_1k, acl1_10k, fw1_1k and fw1_10k
    #[arg(long, default_value = "../shared/data/classbench")]
    classbench: PathBuf,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures are too slow. Use `make bench`.");
    }
    println!("| Traffic hits rule | ixward's slowest role | The paper's processor | Advantage |\n|--:|--:|--:|--:|");
    beside_the_paper(1)?;
    let figure = beside_the_paper(USUAL)?;
    beside_the_paper(traffic::RULES)?;
    each_role(&arguments.classbench)?;
    added_bytes()?;
    println!("\n{}", serde_json::to_string(&figure)?);
    Ok(())
}

/// The two sides take turns, so that they meet the same load on the machine.
fn beside_the_paper(rule: usize) -> Result<Figure> {
    let traffic = Traffic::firewall(8, Hits::Rule(rule), false)?;
    let (mut roles, paper) = (Roles::new(&traffic)?, Paper::new(&traffic.rules)?);
    // A pass of the paper's takes no longer at the last rule than at the usual one.
    let flows = &traffic.flows[..traffic.flows.len() * USUAL / rule.max(USUAL)];
    let (mut times, mut theirs) = (Times::NEVER, f64::INFINITY);
    for _ in 0..PASSES {
        times = times.least(roles.pass()?);
        theirs = theirs.min(paper.pass(flows)?);
    }
    let ours = times.slowest();
    println!("| {rule} | {} | {} | {:.2} |", rate(ours), rate(theirs), theirs / ours);
    Ok(Figure::cost("splitbox", ours, theirs, "ns", "the paper's Algorithm 8 with SHA-1, this run"))
}

fn each_role(classbench: &Path) -> Result<()> {
    println!("\n| Rules and traffic | Masks | Rows | Entry | Processor | Client | Slowest role | A lone packet |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for masks in [1, 8, 64] {
        role_row("Firewall, one rule hit", &Traffic::firewall(masks, Hits::Rule(USUAL), false)?)?;
    }
    role_row("Firewall, every rule hit", &Traffic::firewall(8, Hits::All, false)?)?;
    role_row("Firewall, with connections", &Traffic::firewall(8, Hits::Rule(USUAL), true)?)?;
    if !classbench.exists() {
        eprintln!("ClassBench is skipped: {} is absent", classbench.display());
        return Ok(());
    }
    for name in CLASSBENCH {
        let path = classbench.join(name);
        let traffic = fs::read_to_string(&path).map_err(Into::into).and_then(|text| Traffic::classbench(&text));
        role_row(&format!("`{name}`"), &traffic.with_context(|| path.display().to_string())?)?;
    }
    Ok(())
}

fn role_row(name: &str, traffic: &Traffic) -> Result<()> {
    let (mut roles, table) = (Roles::new(traffic)?, &traffic.program.table);
    let times = (0..PASSES).try_fold(Times::NEVER, |best, _| roles.pass().map(|times| best.least(times)))?;
    let Times { entry, processor, client } = times;
    let (masks, rows, lone) = (table.masks.len(), table.rows.len(), roles.lone()? / 1e3);
    let slowest = rate(times.slowest());
    println!(
        "| {name} | {masks} | {rows} | {entry:.0} ns | {processor:.0} ns | {client:.0} ns | {slowest} | {lone:.0} µs |"
    );
    Ok(())
}

fn added_bytes() -> Result<()> {
    println!("\n| IP packet | Sent | Entry to client | Entry to each processor | Each processor to client | In all |");
    println!("|--:|---|--:|--:|--:|--:|");
    for length in [64, 1500] {
        let traffic = Traffic::firewall(8, Hits::Rule(USUAL), false)?.first(roles::ROUND, length);
        for (sent, packets) in [("In bulk", roles::ROUND), ("Alone", 1)] {
            let [packet, tokens, share] = Roles::new(&traffic)?.bytes(packets)?;
            let added = packet - f64::from(length);
            let all = added + roles::PROCESSORS as f64 * (tokens + share);
            println!("| {length} | {sent} | {added:.1} | {tokens:.1} | {share:.1} | {all:.0} |");
        }
    }
    Ok(())
}

fn rate(nanoseconds: f64) -> String {
    let mpps = 1e3 / nanoseconds;
    format!("{mpps:.*} Mpps", if mpps < 1.0 { 3 } else { 1 })
}

/// The nanoseconds of CPU that this thread spends.
fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = clock_gettime(ClockId::ThreadCPUTime);
    work()?;
    let spent = clock_gettime(ClockId::ThreadCPUTime) - start;
    Ok(spent.tv_sec as f64 * 1e9 + spent.tv_nsec as f64)
}
