//! `export-all`: the CPU that two server processes take for each route, from before they connect until the last output.

mod server;
mod workload;

use std::{env, process::Stdio, time::Duration};

use anyhow::{Context, ensure};
use ixward_directory::Side;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

pub use self::server::serve;
use self::{
    server::{Contact, Job, Report},
    workload::{MEMBERS, Workload},
};
use crate::figure::Figure;

/// Each figure's name, batches, routes in a batch, and ABY's CPU milliseconds for each route.
const CASES: [(&str, usize, usize, f64); 2] = [("export-all", 24, 1000, 0.66), ("export-all-single", 10_000, 1, 2.3)];
const BASELINE_SOURCE: &str = "ABY, stated: measured on 2 cores of an AMD EPYC (Zen 3), not in this run";
const RUNS: usize = 5;

/// Gives the median of several runs for each case.
pub async fn run() -> anyhow::Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (name, batches, routes, baseline) in CASES {
        println!("{name}: {MEMBERS} members, {} routes in batches of {routes}", batches * routes);
        let mut costs = Vec::new();
        for _ in 0..RUNS {
            let [a, b] = measure(Workload { batches, routes, seed: rand::random() }).await?;
            let cost = milliseconds(a.cpu + b.cpu) / (batches * routes) as f64;
            println!(
                "  {cost:.4} ms of CPU for each route (A {:.0} ms, B {:.0} ms); median batch {:.3} ms; outputs correct",
                milliseconds(a.cpu),
                milliseconds(b.cpu),
                milliseconds(a.median_batch.max(b.median_batch)),
            );
            costs.push(cost);
        }
        costs.sort_by(f64::total_cmp);
        figures.push(Figure::cost(name, costs[RUNS / 2], baseline, "cpu_ms", BASELINE_SOURCE));
    }
    Ok(figures)
}

async fn measure(workload: Workload) -> anyhow::Result<[Report; 2]> {
    let (mut a, mut b) = (Process::start()?, Process::start()?);
    let (contact_a, contact_b): (Contact, Contact) = tokio::try_join!(receive(&mut a.output), receive(&mut b.output))?;
    send(&mut a.input, &Job { is_a: true, peer: contact_b, workload }).await?;
    send(&mut b.input, &Job { is_a: false, peer: contact_a, workload }).await?;

    let mut outputs = Side::BOTH.map(|_| vec![0; workload.output_bytes()]);
    for batch in 0..workload.batches {
        let [output_a, output_b] = &mut outputs;
        tokio::try_join!(a.output.read_exact(output_a), b.output.read_exact(output_b))?;
        workload.check(batch, output_a, output_b)?;
    }
    let reports = tokio::try_join!(receive(&mut a.output), receive(&mut b.output))?;
    for Process { mut child, input, .. } in [a, b] {
        drop(input);
        let status = child.wait().await?;
        ensure!(status.success(), "a server ended with {status}");
    }
    Ok(reports.into())
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start() -> anyhow::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--export-all-server").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().context("cannot start a server")?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("a server has no pipes")?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }
}

async fn send(pipe: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> anyhow::Result<()> {
    pipe.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes()).await?;
    Ok(pipe.flush().await?)
}

async fn receive<T: DeserializeOwned>(pipe: &mut (impl AsyncBufRead + Unpin)) -> anyhow::Result<T> {
    let mut line = String::new();
    ensure!(pipe.read_line(&mut line).await? > 0, "a process of the benchmark ended early");
    Ok(serde_json::from_str(&line)?)
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
