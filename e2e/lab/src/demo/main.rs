//! `make demo`: a small exchange at work, with all that it shows checked.

mod attack;
mod dump;
mod firewall;
mod invitation;
mod live;
mod page;
mod stage;
mod story;
mod surelink;
mod views;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand, value_parser};
use ixward_directory::Asn;
use ixward_e2e::Sandbox;

use crate::live::Live;
use crate::live::orders::{Attack, Order};
use crate::live::web::Web;
use crate::stage::ALDER;

/// Run a small exchange, and show who received what next to what each server saw
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Leave the exchange running to explore, until Ctrl-C
    #[arg(long, group = "live")]
    keep: bool,
    /// Start the running exchange without the story, and describe it in this file once it is up
    #[arg(long, value_name = "FILE", group = "live", requires = "web")]
    stage: Option<PathBuf>,
    /// Serve the portals and consoles from this folder of built pages, and run Prometheus
    #[arg(long, value_name = "FOLDER", requires = "live", conflicts_with = "mrt")]
    web: Option<PathBuf>,
    /// How long the running exchange and its traffic last
    #[arg(long, value_name = "N", default_value = "240", value_parser = value_parser!(u64).range(1..=1440))]
    #[arg(requires = "live", conflicts_with = "mrt")]
    minutes: u64,
    /// Take the members and routes from an MRT dump
    #[arg(long, value_name = "FILE")]
    mrt: Option<PathBuf>,
    /// The ASN of the dump's route server, which its export communities refer to
    #[arg(long, value_name = "N", requires = "mrt")]
    rs_asn: Option<Asn>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Tell a running exchange what is to happen to it
    Order {
        /// Its folder
        #[arg(long, value_name = "FOLDER")]
        lab: PathBuf,
        #[command(subcommand)]
        order: Order,
    },
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(Command::Order { lab, order }) = &arguments.command {
        return order.send(lab);
    }
    if let Some(file) = &arguments.mrt {
        return dump::show(file, arguments.rs_asn.map(|asn| asn.0), arguments.keep);
    }
    if let Some(folder) = Sandbox::entered() {
        return perform(&folder, arguments);
    }
    let sandbox = Sandbox::new()?;
    arguments.web.iter().try_for_each(|pages| Web::prepare(sandbox.folder(), pages))?;
    // Scratch files go with the folder, however the lab ends.
    if !sandbox.run(sandbox.command(std::env::args_os().skip(1))?.env("TMPDIR", sandbox.folder()))? {
        bail!("the demo failed. Its logs end:\n{}", sandbox.logs());
    }
    Ok(())
}

fn perform(folder: &Path, Arguments { keep, stage: file, web, minutes, .. }: &Arguments) -> Result<()> {
    let mut web = web.as_ref().map(|pages| Web::new(folder, pages)).transpose()?;
    let (stage, firewall, link) = match file {
        Some(_) => story::skip(folder, web.as_mut())?,
        None => story::tell(folder, web.as_mut())?,
    };
    if !keep && file.is_none() {
        page::say("\nAll checks passed, and the lab stops. `make demo KEEP=1` leaves it running to explore.\n");
        return Ok(());
    }
    let mut live = Live::start(stage, firewall, link, Duration::from_secs(60 * minutes))?;
    web.iter_mut().try_for_each(|web| web.open(&mut live))?;
    if let Some((file, web)) = file.as_ref().zip(web.as_ref()) {
        live::describe(&live.stage.lab, web, file)?;
    } else {
        live.obey(Order::Flood { member: ALDER, attack: Attack::Dns })?;
        invitation::show(&live.stage.lab, web.as_ref(), *minutes)?;
    }
    live.run()?;
    page::say("The lab's time is up, and it stops.");
    Ok(())
}
