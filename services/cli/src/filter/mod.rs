//! `ixward filter`: the DDoS filter.

mod apply;
mod audit;
mod contract;
mod outcome;
mod status;
mod stop;
mod trial;

use std::{net::IpAddr, path::Path};

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_rules::{MAX_FILE_BYTES, RuleSet};
use ixward_service::read_bounded;

use crate::{agent::Agent, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a capture through the filter's own engine, and show what each rule does to it
    Try(trial::Arguments),
    /// Have the exchange filter this port's traffic by these rules, or renew or change them
    Apply(apply::Arguments),
    /// Show the contracts, their instances and their traffic
    Status(Agent),
    /// Withdraw applied rules, so that traffic takes the direct path again
    Stop(stop::Arguments),
    /// Show what the audits of the filter found, and export or check their reports
    Audit(audit::Arguments),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Try(arguments) => trial::run(arguments),
        Command::Apply(arguments) => apply::run(arguments).await,
        Command::Status(agent) => status::run(agent).await,
        Command::Stop(arguments) => stop::run(arguments).await,
        Command::Audit(arguments) => audit::run(arguments).await,
    }
}

/// An address alone is a host, as in a rule file.
fn parse_prefix(text: &str) -> Result<IpNet, &'static str> {
    let prefix = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    prefix.map_err(|_| "expected a prefix, such as 192.0.2.0/24 or 2001:db8::/32")
}

/// Reads a rule file, and warns of the rules that can never match.
fn load_rules(path: &Path) -> Result<RuleSet> {
    let bytes = read_bounded(path, MAX_FILE_BYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let rules = RuleSet::parse(&text).with_context(|| path.display().to_string())?;
    let findings = rules.unreachable();
    for unreachable in &findings.rules {
        warn(path, unreachable);
    }
    if findings.unchecked > 0 {
        warn(path, format!("{} rules overlap too many others to check that they can match", findings.unchecked));
    }
    Ok(rules)
}

fn warn(path: &Path, warning: impl std::fmt::Display) {
    output::note(&format!("warning: {}: {warning}", path.display()));
}
