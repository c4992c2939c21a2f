//! An instance of the verifiable DDoS filter. See docs/filter.md.

mod backend;
mod config;
mod enclave;
mod forwarding;
mod instance;
mod listing;
mod members;
mod metrics;
mod placement;
mod sgx;
mod simulated;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

/// An instance of the verifiable DDoS filter.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Arguments {
    /// The configuration file.
    #[arg(long, value_name = "FILE", required = true)]
    config: Option<PathBuf>,
    /// Read the configuration and the keys, and stop.
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    overrides: config::Overrides,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Make the keys under which simulated instances attest, and print the policy that accepts them.
    NewSimulator {
        /// The file to create, for `enclave.simulated.authority`.
        file: PathBuf,
    },
    #[command(hide = true)]
    SimulatedEnclave { rings: PathBuf },
}

fn main() -> ExitCode {
    let Arguments { config, check, overrides, command } = Arguments::parse();
    ixward_service::init_logs();
    let outcome = match command {
        Some(Command::NewSimulator { file }) => simulated::new_authority(&file),
        Some(Command::SimulatedEnclave { rings }) => simulated::run(&rings),
        None => instance::run(&config.expect("it is required without a subcommand"), overrides, check),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
