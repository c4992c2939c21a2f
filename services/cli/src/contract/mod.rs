//! `ixward contract`: members' filter contracts, as the exchange's registry has them.

mod report;

use std::time::Duration;

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;

use self::report::{Contract, Resumed, Stop};
use crate::{
    output::Output,
    registry::{Client, Connection, PAGE_SIZE, print_pages},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the contracts that last or are stopped, newest first
    List {
        /// Only this member's
        #[arg(long)]
        asn: Option<Asn>,
        /// Also those that have ended
        #[arg(long)]
        all: bool,
    },
    /// Show a contract, with the violations that its member's audits found
    Show {
        /// Its number in the list
        number: u64,
    },
    /// Stop a contract, and any other of its member whose prefix overlaps it, now or later
    Stop {
        /// Its number in the list
        number: u64,
        /// Why. The member sees it, and the audit log keeps it
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// How long the stop lasts, as in 2h [default: until it is lifted]
        #[arg(long = "for", value_name = "DURATION", value_parser = parse_seconds)]
        seconds: Option<u32>,
    },
    /// Lift the stop on a contract. It starts again if its member still wants it
    Resume {
        /// Its number in the list
        number: u64,
    },
}

fn parse_seconds(text: &str) -> Result<u32, &'static str> {
    let seconds = humantime::parse_duration(text).as_ref().map(Duration::as_secs).ok();
    let seconds = seconds.and_then(|seconds| u32::try_from(seconds).ok()).filter(|&seconds| seconds > 0);
    seconds.ok_or("expected a time from 1s to 100years, such as 30m or 2h")
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let registry = connection.open().await?;
    match command {
        Command::List { asn, all } => {
            let page = async |page_token| {
                let asn = asn.map_or(0, |asn| asn.0);
                let request = proto::ListContractsRequest {
                    page_size: PAGE_SIZE,
                    page_token,
                    asn,
                    ended: all,
                    ..Default::default()
                };
                registry.ask(Client::list_contracts, request).await.map(|page| (page.contracts, page.next_page_token))
            };
            print_pages::<_, Contract>(output, page).await
        }
        Command::Show { number } => {
            let contract = registry.ask(Client::get_contract, proto::GetContractRequest { number }).await?.contract;
            Ok(output.print(&Contract::from(contract.unwrap_or_default()))?)
        }
        Command::Stop { number, reason, seconds } => {
            let request = proto::StopContractRequest { number, reason, duration_seconds: seconds.unwrap_or(0) };
            let stop = registry.ask(Client::stop_contract, request).await?.stop;
            Ok(output.print(&Stop::from(stop.unwrap_or_default()))?)
        }
        Command::Resume { number } => {
            let proto::ResumeContractResponse { lifted, remaining } =
                registry.ask(Client::resume_contract, proto::ResumeContractRequest { number }).await?;
            Ok(output
                .print(&Resumed { lifted: lifted.unwrap_or_default().into(), remaining: remaining.map(Into::into) })?)
        }
    }
}
