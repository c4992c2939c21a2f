//! Benchmarks against the peers' figures.

mod export_all;
mod figure;
mod registry;
mod select_best;
mod select_epoch;
mod servers;

use clap::{Parser, ValueEnum};

/// Runs ixward's benchmarks. Each checks its results, and the output ends with a line of JSON for each figure.
#[derive(Parser)]
struct Arguments {
    /// The benchmark to run [default: all of them]
    #[arg(ignore_case = true)]
    name: Option<Benchmark>,
    /// The members in select-epoch
    #[arg(long, default_value_t = servers::MEMBERS)]
    members: usize,
    /// Be one of the two processes that the benchmark of a circuit starts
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
    /// Importing 2,400 members, and the time until a change then reaches both route servers
    Registry,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    if arguments.server {
        return match arguments.name {
            Some(Benchmark::ExportAll) => servers::serve::<export_all::Routes>().await,
            Some(Benchmark::SelectBest) => servers::serve::<select_best::Queries>().await,
            _ => anyhow::bail!("only the benchmark of a circuit has servers"),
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
            Benchmark::SelectEpoch => select_epoch::run(arguments.members).await?,
            Benchmark::Registry => registry::run().await?,
        });
    }
    for figure in figures {
        println!("{}", serde_json::to_string(&figure)?);
    }
    Ok(())
}
