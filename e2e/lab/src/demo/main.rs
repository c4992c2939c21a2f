//! `make demo`: a small exchange at work, with all that it shows checked.

mod attack;
mod dump;
mod firewall;
mod page;
mod stage;
mod story;
mod surelink;
mod views;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use ixward_directory::Asn;
use ixward_e2e::Sandbox;

/// Run a small exchange, and show who received what next to what each server saw
#[derive(Parser)]
struct Arguments {
    /// Leave the exchange running to explore, until Ctrl-C
    #[arg(long)]
    keep: bool,
    /// Take the members and routes from an MRT dump
    #[arg(long, value_name = "FILE")]
    mrt: Option<PathBuf>,
    /// The ASN of the dump's route server, which its export communities refer to
    #[arg(long, value_name = "N", requires = "mrt")]
    rs_asn: Option<Asn>,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { keep, mrt, rs_asn }: Arguments) -> Result<()> {
    if let Some(file) = mrt {
        return dump::show(&file, rs_asn.map(|asn| asn.0), keep);
    }
    if let Some(folder) = Sandbox::entered() {
        return story::tell(&folder, keep);
    }
    let sandbox = Sandbox::new()?;
    if !sandbox.run(&mut sandbox.command(std::env::args_os().skip(1))?)? {
        bail!("the demo failed. Its logs end:\n{}", sandbox.logs());
    }
    Ok(())
}
