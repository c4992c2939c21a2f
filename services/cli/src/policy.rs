//! `ixward policy`: a member's import policy.

use std::path::PathBuf;

use anyhow::Result;
use ixward_ranking::ImportPolicy;
use ixward_service::load_config;
use serde::Serialize;

use crate::output::{Output, Report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read an import policy as an agent would, and name any mistake in it
    Check {
        /// The policy, in YAML
        file: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Serialize)]
struct Checked {
    rules: usize,
    load_first: bool,
}

impl Report for Checked {
    fn lines(&self) -> Vec<String> {
        let place = if self.load_first { "before" } else { "after" };
        vec![format!("The policy is valid. Rules: {}. Load counts {place} the AS path's length.", self.rules)]
    }
}

pub fn run(Command::Check { file, output }: Command) -> Result<()> {
    let policy: ImportPolicy = load_config(&file)?;
    Ok(output.print(&Checked { rules: policy.rule_count(), load_first: policy.load_first() })?)
}
