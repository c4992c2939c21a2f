//! Benchmarks against the peers' figures.

mod export_all;
mod figure;
mod registry;

use clap::{Parser, ValueEnum};

/// Runs ixward's benchmarks. Each checks its results, and the output ends with a line of JSON for each figure.
#[derive(Parser)]
struct Arguments {
    /// The benchmark to run [default: all of them]
    #[arg(ignore_case = true)]
    name: Option<Benchmark>,
    /// Be one of the two processes that `export-all` starts
    #[arg(long, hide = true)]
    export_all_server: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// CPU of both servers for each route, with OT extension and their TLS link
    ExportAll,
    /// Importing 2,400 members, and the time until a change then reaches both route servers
    Registry,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    if arguments.export_all_server {
        return export_all::serve().await;
    }
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures are too slow. Use `make bench`.");
    }
    let mut figures = Vec::new();
    for benchmark in arguments.name.as_ref().map_or(Benchmark::value_variants(), std::slice::from_ref) {
        figures.extend(match benchmark {
            Benchmark::ExportAll => export_all::run().await?,
            Benchmark::Registry => registry::run().await?,
        });
    }
    for figure in figures {
        println!("{}", serde_json::to_string(&figure)?);
    }
    Ok(())
}
