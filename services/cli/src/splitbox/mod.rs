//! `ixward splitbox`: the private firewall.

mod client;
mod hosts;
mod status;
mod trial;

use std::path::Path;

use anyhow::Result;
use ixward_rules::{Chain, Effect, Function, Label};

use crate::rule_file;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what rules cost, and what each party learns of them
    Check(trial::Check),
    /// Run a capture through an entry, processors and a client, and show what each rule does to it
    Try(trial::Arguments),
    /// List an operator's entries or processors in the directory
    Hosts(hosts::Arguments),
    /// Put rules in force for this port's traffic, in place of any before them
    Apply(client::Apply),
    /// Show the service's state and parties, each rule's hits, and the drops
    Status(client::Client),
    /// Leave the entry, and have the client apply the rules by itself on the direct path
    Stop(client::Client),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Check(arguments) => trial::check(arguments),
        Command::Try(arguments) => trial::run(arguments),
        Command::Hosts(arguments) => hosts::run(arguments).await,
        Command::Apply(arguments) => client::apply(arguments).await,
        Command::Status(client) => client::status(client).await,
        Command::Stop(client) => client::stop(client).await,
    }
}

/// Reads a rule file, and warns of the rules that can never match. It gives the text too.
pub fn load_chain(path: &Path) -> Result<(Chain, String)> {
    let (chain, text) = rule_file::read(path, |text| Ok((Chain::parse(text)?, text.to_owned())))?;
    for (number, function) in (1..).zip(&chain.functions) {
        let place = if chain.functions.len() > 1 { format!("function {number}: ") } else { String::new() };
        rule_file::warn_unreachable(path, &place, function.unreachable());
    }
    Ok((chain, text))
}

/// What each rule of a function does, and then its default, which has no label.
fn actions(function: &Function) -> impl Iterator<Item = (Option<Label>, String)> {
    let default = if function.default_drops { Effect::Drop } else { Effect::Pass };
    let steps = function.steps.iter().enumerate();
    steps
        .map(|(at, step)| (Some(function.conditions.label(at)), step.effect.to_string()))
        .chain([(None, default.to_string())])
}
