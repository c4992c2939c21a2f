//! `ixward filter`: the DDoS filter.

mod apply;
mod audit;
mod contract;
mod outcome;
mod status;
mod stop;
mod trial;

use std::path::Path;

use anyhow::Result;
use ixward_rules::RuleSet;

use crate::{
    agent::Agent,
    rule_file::{self, parse_prefix, warn},
};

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

/// Reads a rule file, and warns of the rules that can never match.
fn load_rules(path: &Path) -> Result<RuleSet> {
    let rules = rule_file::read(path, RuleSet::parse)?;
    rule_file::warn_unreachable(path, "", rules.unreachable());
    Ok(rules)
}
