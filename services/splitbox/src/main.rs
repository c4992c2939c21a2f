//! The three roles of the private firewall. See docs/splitbox.md.

mod client;
mod metrics;
mod ownership;
mod party;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use ixward_directory::SplitboxRole;

/// The three roles of the private firewall.
#[derive(Parser)]
#[command(version)]
enum Role {
    /// At the exchange: takes members' packets, and makes tokens of them.
    Entry(Arguments<party::Overrides>),
    /// At the partner: evaluates rules that it cannot read.
    Processor(Arguments<party::Overrides>),
    /// At a member: holds the rules, sets the other roles up, and carries out their verdicts.
    Client(Arguments<client::Overrides>),
}

#[derive(clap::Args)]
struct Arguments<Overrides: clap::Args> {
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Read the configuration and the files that it names, and stop.
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    overrides: Overrides,
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let role = Role::parse();
    ixward_service::init_logs();
    let outcome = match role {
        Role::Entry(arguments) => party::run(SplitboxRole::Entry, arguments).await,
        Role::Processor(arguments) => party::run(SplitboxRole::Processor, arguments).await,
        Role::Client(arguments) => client::run(arguments).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
