//! Measures the CPU that two server processes take for a circuit, from before they connect until the last output.

mod server;

use std::{env, process::Stdio, time::Duration};

use anyhow::{Context, ensure};
use bytes::Bytes;
use ixward_directory::Side;
use ixward_pair::Pair;
use rand::{SeedableRng, rngs::StdRng};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

pub use self::server::serve;
use self::server::{Contact, Job, Report};
use crate::figure::Figure;

pub const MEMBERS: usize = 750;
const BASELINE_SOURCE: &str = "ABY, stated: measured on 2 cores of an AMD EPYC (Zen 3), not in this run";
const RUNS: usize = 5;

/// One batch of a circuit. Both servers' shares are random, so the inputs that they add up to are random too.
pub trait Workload: Copy + Serialize + DeserializeOwned {
    /// The benchmark's name on the command line.
    const BENCHMARK: &str;
    type Shares;

    fn shares(&self, seed: u64, side: Side) -> Self::Shares;

    async fn compute(&self, pair: &mut Pair, shares: Self::Shares) -> anyhow::Result<Bytes>;

    /// The size of one server's output.
    fn output_bytes(&self) -> usize;

    /// Fails unless the two outputs add up to what the plaintext gives.
    fn check(&self, seed: u64, output_a: &[u8], output_b: &[u8]) -> anyhow::Result<()>;
}

/// The source of one server's shares for the batch with this seed.
pub fn rng(seed: u64, side: Side) -> StdRng {
    StdRng::seed_from_u64(2 * seed + side.index() as u64)
}

/// The median, over several runs, of the CPU for each `unit`, of which a batch has `units`.
pub async fn figure(
    name: &'static str,
    workload: impl Workload,
    batches: usize,
    (units, unit): (usize, &str),
    baseline: f64,
) -> anyhow::Result<Figure> {
    let mut costs = Vec::new();
    for _ in 0..RUNS {
        let [a, b] = measure(workload, batches).await?;
        let cost = milliseconds(a.cpu + b.cpu) / (batches * units) as f64;
        println!(
            "  {cost:.4} ms of CPU for each {unit} (A {:.0} ms, B {:.0} ms); median batch {:.3} ms; outputs correct",
            milliseconds(a.cpu),
            milliseconds(b.cpu),
            milliseconds(a.median_batch.max(b.median_batch)),
        );
        costs.push(cost);
    }
    costs.sort_by(f64::total_cmp);
    Ok(Figure::cost(name, costs[RUNS / 2], baseline, "cpu_ms", BASELINE_SOURCE))
}

async fn measure<W: Workload>(workload: W, batches: usize) -> anyhow::Result<[Report; 2]> {
    let first = u64::from(rand::random::<u32>());
    let seeds = first..first + batches as u64;
    let (mut a, mut b) = (Process::start(W::BENCHMARK)?, Process::start(W::BENCHMARK)?);
    let (contact_a, contact_b): (Contact, Contact) = tokio::try_join!(receive(&mut a.output), receive(&mut b.output))?;
    send(&mut a.input, &Job { is_a: true, peer: contact_b, workload, seeds: seeds.clone() }).await?;
    send(&mut b.input, &Job { is_a: false, peer: contact_a, workload, seeds: seeds.clone() }).await?;

    let mut outputs = Side::BOTH.map(|_| vec![0; workload.output_bytes()]);
    for seed in seeds {
        let [output_a, output_b] = &mut outputs;
        tokio::try_join!(a.output.read_exact(output_a), b.output.read_exact(output_b))?;
        workload.check(seed, output_a, output_b)?;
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
    fn start(benchmark: &str) -> anyhow::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args([benchmark, "--server"]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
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
