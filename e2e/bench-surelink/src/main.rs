//! The surelinks' benchmark: iperf3 through the real tunnel, wireguard-go and strongSwan's own data plane.

mod trial;
mod tunnels;

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use ixward_sandbox::{Sandbox, output};
use serde::Serialize;

use crate::trial::{SMALL_PAYLOAD, Trial, Workload};
use crate::tunnels::{Tunnel, wireguard_version};

const SAMPLING_RATE: f64 = 0.02;
/// A tunnel refuses a rate of 0, and this one picks no packet in practice.
const NO_PROBES: f64 = 1e-9;
const TRIAL_SECONDS: u32 = 2;
const GIGABIT_BYTES: f64 = 1.25e8;

/// Measures a surelink beside its peers, in namespaces. The output ends with a line of JSON for each figure.
#[derive(Parser)]
struct Arguments {
    /// How often each tunnel carries each workload. The median counts
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    rounds: u8,
    /// How many pairs of one-second runs compare probing with none
    #[arg(long, default_value_t = 40, value_parser = value_parser!(u16).range(10..))]
    pairs: u16,
}

fn main() -> Result<()> {
    let (arguments, version) = (Arguments::parse(), wireguard_version()?);
    if let Some(folder) = Sandbox::entered() {
        return run(&folder, &arguments, &version);
    }
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures may be too slow. Use `make bench`.");
    }
    let sandbox = Sandbox::new()?;
    ensure!(sandbox.run(&mut sandbox.command(env::args_os().skip(1))?)?, "the benchmark failed\n{}", sandbox.logs());
    Ok(())
}

fn run(folder: &Path, arguments: &Arguments, version: &str) -> Result<()> {
    // wireguard-go's control sockets have a fixed place.
    output(Command::new("mount").args(["-t", "tmpfs", "tmpfs", "/var/run"]))?;
    let tunnels = [
        Tunnel::ixward(folder, SAMPLING_RATE)?,
        Tunnel::wireguard(folder, false)?,
        Tunnel::wireguard(folder, true)?,
        Tunnel::libipsec(folder)?,
    ];
    tunnels.iter().try_for_each(|tunnel| tunnel.verify().context(tunnel.name.clone()))?;

    println!("| Tunnel | Streams | Gbit/s | Gbit for each CPU-second: sender | Receiver | The busier |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut bulk = [0f64; 4];
    for streams in [1, 4] {
        let trials = in_turns(&tunnels, Workload::Streams(streams), arguments.rounds)?;
        for ((tunnel, trials), best) in tunnels.iter().zip(&trials).zip(&mut bulk) {
            *best = best.max(row(&format!("{} | {streams}", tunnel.name), trials, GIGABIT_BYTES));
        }
    }
    println!("\n| Tunnel | Mpps | Million packets for each CPU-second: sender | Receiver | The busier |");
    println!("|---|--:|--:|--:|--:|");
    let trials = in_turns(&tunnels, Workload::SmallPackets, arguments.rounds)?;
    let small = [0, 1, 2, 3].map(|index| row(&tunnels[index].name, &trials[index], SMALL_PAYLOAD * 1e6));

    let [probed, peers @ ..] = tunnels;
    drop(peers);
    let [with, without] = probing(&probed, &Tunnel::ixward(folder, NO_PROBES)?, arguments.pairs)?;

    let wireguard = format!("wireguard-go {version} at its best, this run");
    for figure in [
        figure("surelink", bulk[0], bulk[1].max(bulk[2]), "gbit_per_cpu_s", &wireguard),
        figure("surelink-libipsec", bulk[0], bulk[3], "gbit_per_cpu_s", "strongSwan's libipsec, this run"),
        figure("surelink-small-packets", small[0], small[1].max(small[2]), "mpackets_per_cpu_s", &wireguard),
        figure("surelink-probing", with, without, "gbit_per_s", "ixward with no probes, this run"),
    ] {
        println!("{}", serde_json::to_string(&figure)?);
    }
    Ok(())
}

/// The tunnels take turns, so that a change in the machine's load touches them alike.
fn in_turns(tunnels: &[Tunnel], workload: Workload, rounds: u8) -> Result<Vec<Vec<Trial>>> {
    let mut all: Vec<Vec<Trial>> = tunnels.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for (tunnel, trials) in tunnels.iter().zip(&mut all) {
            trials.push(tunnel.trial(workload, TRIAL_SECONDS).context(tunnel.name.clone())?);
        }
    }
    Ok(all)
}

/// Prints the medians, in units of so many bytes, and returns that of the busier daemon.
fn row(label: &str, trials: &[Trial], unit: f64) -> f64 {
    let columns: [fn(&Trial) -> f64; 4] =
        [|it| it.seconds, |it| it.cpu_seconds[0], |it| it.cpu_seconds[1], Trial::busier];
    let [rate, sender, receiver, busier] = columns.map(|seconds| {
        let mut values: Vec<f64> = trials.iter().map(|trial| trial.bytes / unit / seconds(trial)).collect();
        values.sort_by(f64::total_cmp);
        (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
    });
    println!("| {label} | {rate:.2} | {sender:.2} | {receiver:.2} | {busier:.2} |");
    busier
}

/// Prints what probing costs, and returns the mean Gbit/s with it and without.
fn probing(probed: &Tunnel, plain: &Tunnel, pairs: u16) -> Result<[f64; 2]> {
    let pair = |number: u16| -> Result<[Trial; 2]> {
        let run = |tunnel: &Tunnel| tunnel.trial(Workload::Streams(1), 1);
        if number.is_multiple_of(2) {
            return Ok([run(probed)?, run(plain)?]);
        }
        let first = run(plain)?;
        Ok([run(probed)?, first])
    };
    let pairs = (0..pairs).map(pair).collect::<Result<Vec<_>>>()?;
    let count = pairs.len() as f64;
    let compare = |label: &str, seconds: fn(&Trial) -> f64| {
        let rate = |trial: &Trial| trial.bytes / GIGABIT_BYTES / seconds(trial);
        let [with, without] = [0, 1].map(|side| pairs.iter().map(|pair| rate(&pair[side])).sum::<f64>() / count);
        let spread: f64 = pairs.iter().map(|[a, b]| (rate(a) - rate(b) - (with - without)).powi(2)).sum();
        // Two standard errors of the mean difference.
        let margin = 2.0 * (spread / (count - 1.0) / count).sqrt();
        let [cost, margin] = [without - with, margin].map(|amount| 100.0 * amount / without);
        println!("| {label} | {without:.2} | {with:.2} | {cost:.1}% ± {margin:.1} |");
        [with, without]
    };
    println!("\n| | No probes | Probes at {}% | Cost |\n|---|--:|--:|--:|", SAMPLING_RATE * 100.0);
    let throughput = compare("Gbit/s", |trial| trial.seconds);
    compare("Gbit for each CPU-second", Trial::busier);
    println!();
    Ok(throughput)
}

/// A result of which more is better, in the form that outside scripts read.
#[derive(Serialize)]
struct Figure<'a> {
    name: &'a str,
    ours: f64,
    baseline: f64,
    unit: &'a str,
    advantage: f64,
    baseline_source: &'a str,
}

fn figure<'a>(name: &'a str, ours: f64, baseline: f64, unit: &'a str, baseline_source: &'a str) -> Figure<'a> {
    let [ours, baseline, advantage] = [ours, baseline, ours / baseline].map(|value| (value * 1e3).round() / 1e3);
    Figure { name, ours, baseline, unit, advantage, baseline_source }
}
