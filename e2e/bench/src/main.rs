//! Benchmarks against the peers' figures.

mod export_all;
mod figure;
mod registry;
mod routes;
mod select_best;
mod select_epoch;
mod servers;
mod usage;

use clap::{Parser, ValueEnum};

/// Runs ixward's benchmarks. Each checks its results, and the output ends with a line of JSON for each figure.
#[derive(Parser)]
struct Arguments {
    /// The benchmark to run [default: all of them]
    #[arg(ignore_case = true)]
    name: Option<Benchmark>,
    #[command(flatten)]
    size: routes::Size,
    /// Be a process that the benchmark starts
    #[arg(long, hide = true)]
    server: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// CPU of both servers for each route, with OT extension and their TLS link
    ExportAll,
    /// CPU of both servers for a query from each member, with OT extension and their TLS link
    SelectBest,
    /// CPU, wall time and bytes of both route servers for one epoch of SELECT-BEST
    SelectEpoch,
    /// CPU of both servers until 750 members hold 24,000 routes, beside BIRD's
    RoutesConverge,
    /// Time from an announcement until the last of 750 members holds it
    RoutesLatency,
    /// Time and the servers' memory for 400,000 routes, with 750, 1,500 and 2,400 members
    RoutesScale,
    /// Memory of an agent that holds 400,000 routes, with one pair of servers and with two
    AgentMemory,
    /// The member console's searches and pages, with 400,000 routes and 2,400 members
    Console,
    /// Importing 2,400 members, and the time until a change then reaches both route servers
    Registry,
}

fn main() -> anyhow::Result<()> {
    let (arguments, mut runtime) = (Arguments::parse(), tokio::runtime::Builder::new_multi_thread());
    if !arguments.server {
        // Hundreds of members stand for as many machines, so they must take turns. They overflow into tokio's global
        // queue, which by default is seldom read. With 1 in place of 2, the local queues would starve instead.
        runtime.global_queue_interval(2);
    }
    runtime.enable_all().build()?.block_on(run(arguments))
}

async fn run(arguments: Arguments) -> anyhow::Result<()> {
    if arguments.server {
        return match arguments.name {
            Some(Benchmark::ExportAll) => servers::serve::<export_all::Routes>().await,
            Some(Benchmark::SelectBest) => servers::serve::<select_best::Queries>().await,
            Some(Benchmark::RoutesConverge) => routes::serve_bird(arguments.size).await,
            _ => anyhow::bail!("this benchmark starts no process of its own"),
        };
    }
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures are too slow. Use `make bench`.");
    }
    let mut figures = Vec::new();
    for benchmark in arguments.name.as_ref().map_or(Benchmark::value_variants(), std::slice::from_ref) {
        figures.extend(match benchmark {
            Benchmark::ExportAll => export_all::run().await?,
            Benchmark::SelectBest => select_best::run().await?,
            Benchmark::SelectEpoch => select_epoch::run(arguments.size.members_or(servers::MEMBERS)).await?,
            Benchmark::RoutesConverge => routes::converge::run(arguments.size).await?,
            Benchmark::RoutesLatency => routes::latency::run(arguments.size).await?,
            Benchmark::RoutesScale => routes::scale::run(arguments.size).await?,
            Benchmark::AgentMemory => routes::agent_memory::run(arguments.size).await?,
            Benchmark::Console => routes::console::run(arguments.size).await?,
            Benchmark::Registry => registry::run().await?,
        });
    }
    for figure in figures {
        println!("{}", serde_json::to_string(&figure)?);
    }
    Ok(())
}
