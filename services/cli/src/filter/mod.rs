//! `ixward filter`: the DDoS filter.

mod trial;

use std::path::Path;

use anyhow::{Context, Result};
use ixward_rules::{MAX_FILE_BYTES, RuleSet, Target};
use ixward_service::read_bounded;

use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a capture through the filter's own engine, and show what each rule does to it
    Try(trial::Arguments),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Try(arguments) => trial::run(arguments),
    }
}

/// Reads a rule file, and warns of the rules that can never match.
fn load_rules(path: &Path) -> Result<RuleSet> {
    let bytes = read_bounded(path, MAX_FILE_BYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let rules = RuleSet::parse(&text, Target::Filter).with_context(|| path.display().to_string())?;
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
