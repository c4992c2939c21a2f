//! Encrypted multipath links between members, and the monitor of their paths.

mod check;
mod config;
mod layout;
mod limits;
mod metrics;
mod monitor;
mod socket;
mod spec;
mod store;
mod tunnel;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::config::Config;

/// Joins a member to others by several encrypted paths, and leaves a path that mistreats its traffic.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Which process this is. All read the same file.
    role: Role,
    /// The configuration file.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Check the configuration and, for the tunnel, the key, the stored links and any directory file. Change nothing.
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Role {
    /// Carry the links' traffic.
    Tunnel,
    /// Judge their paths, and set how much each carries.
    Monitor,
    /// Keep the stored links' traffic out of the clear, and end. For a boot, before the network is up.
    Protect,
}

// Packets have threads of their own.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = if arguments.check {
        check::run(&arguments.config, arguments.role).inspect_err(|error| eprintln!("error: {error:#}"))
    } else {
        ixward_service::init_logs();
        run(arguments).await.inspect_err(|error| tracing::error!("{error:#}"))
    };
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn run(Arguments { role, config, .. }: Arguments) -> Result<()> {
    let config = Config::load(&config)?;
    match role {
        Role::Tunnel => tunnel::run(config).await,
        Role::Protect => tunnel::protect(config),
        Role::Monitor => monitor::run(config).await,
    }
}
