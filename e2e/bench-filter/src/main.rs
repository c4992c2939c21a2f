//! The filter's benchmarks. They are apart from the others because they need DPDK.

mod acl;
mod classify;
#[path = "../../bench/src/figure.rs"]
mod figure;
mod pipeline;
mod traffic;
#[path = "../../../services/lib/classifier/tests/classifier/workload.rs"]
mod workload;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use ixward_packet::Family::{V4, V6};

use crate::{
    acl::{Layout, Part},
    figure::Figure,
    pipeline::{Instance, Port},
    traffic::Traffic,
};

const CLASSBENCH: [&str; 4] = ["acl1_1k", "acl1_10k", "fw1_1k", "fw1_10k"];

/// Runs the filter's benchmarks. Each checks its results, and the output ends with a line of JSON for each figure.
#[derive(Parser)]
struct Arguments {
    /// The benchmark to run [default: all of them]
    #[arg(ignore_case = true)]
    name: Option<Benchmark>,
    /// The folder of ClassBench's filter sets acl1_1k, acl1_10k, fw1_1k and fw1_10k
    #[arg(long, default_value = "../shared/data/classbench")]
    classbench: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// CPU for each packet with 3,000 DDoS rules
    #[value(name = "filter-classify-3k")]
    Classify3k,
    /// CPU for each packet with 150,000 DDoS rules
    #[value(name = "filter-classify-150k")]
    Classify150k,
    /// CPU for each packet with 3,000 DDoS rules for IPv6
    #[value(name = "filter-classify-ipv6")]
    ClassifyIpv6,
    /// CPU for each packet with ClassBench's access lists and firewalls
    #[value(name = "filter-classbench")]
    ClassBench,
    /// CPU for each packet through DPDK, the rings and the enclave, with 3,000 DDoS rules and both audits
    #[value(name = "filter-pipeline")]
    Pipeline,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures are too slow. Use `make bench`.");
    }
    // This starts DPDK, which rte_acl needs too.
    let (port, queue) = Port::open()?;
    let mut instance = Instance::new(queue, port.mac)?;
    let mut figures = Vec::new();
    for benchmark in arguments.name.as_ref().map_or(Benchmark::value_variants(), std::slice::from_ref) {
        match benchmark {
            Benchmark::Classify3k => {
                figures.push(classify::run("filter-classify-3k", &Traffic::ddos(V4, 3000)?, &Layout::all())?)
            }
            Benchmark::Classify150k => {
                // Each build takes many seconds and gigabytes, so only the orders that suit these rules are tried.
                let orders =
                    [[Part::Source, Part::Destination, Part::Ports], [Part::Source, Part::Ports, Part::Destination]];
                let layouts = orders.map(|order| Layout { order, large: false });
                figures.push(classify::run("filter-classify-150k", &Traffic::ddos(V4, 150_000)?, &layouts)?);
            }
            Benchmark::ClassifyIpv6 => {
                figures.push(classify::run("filter-classify-ipv6", &Traffic::ddos(V6, 3000)?, &Layout::all())?)
            }
            Benchmark::Pipeline => figures.extend(pipeline::run(&port, &mut instance)?),
            Benchmark::ClassBench if arguments.name.is_none() && !arguments.classbench.exists() => {
                eprintln!("filter-classbench is skipped: {} is absent", arguments.classbench.display());
            }
            Benchmark::ClassBench => figures.extend(classbench(&arguments.classbench)?),
        }
    }
    for figure in figures {
        println!("{}", serde_json::to_string(&figure)?);
    }
    Ok(())
}

fn classbench(folder: &Path) -> Result<Vec<Figure>> {
    let run = |file| {
        let name = format!("filter-classbench-{file}");
        let path = folder.join(file);
        let traffic = fs::read_to_string(&path).map_err(Into::into).and_then(|text| Traffic::classbench(&text));
        classify::run(&name, &traffic.with_context(|| path.display().to_string())?, &Layout::all())
    };
    CLASSBENCH.into_iter().map(run).collect()
}
