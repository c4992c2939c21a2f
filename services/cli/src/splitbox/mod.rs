//! `ixward splitbox`: the private firewall.

mod trial;

use std::path::Path;

use anyhow::Result;
use ixward_rules::Chain;

use crate::rule_file;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what rules cost, and what each party learns of them
    Check(trial::Check),
    /// Run a capture through an entry, processors and a client, and show what each rule does to it
    Try(trial::Arguments),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Check(arguments) => trial::check(arguments),
        Command::Try(arguments) => trial::run(arguments),
    }
}

/// Reads a rule file, and warns of the rules that can never match.
pub fn load_chain(path: &Path) -> Result<Chain> {
    let chain = rule_file::read(path, Chain::parse)?;
    for (number, function) in (1..).zip(&chain.functions) {
        let place = if chain.functions.len() > 1 { format!("function {number}: ") } else { String::new() };
        rule_file::warn_unreachable(path, &place, function.unreachable());
    }
    Ok(chain)
}
