//! `ixward filter apply`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use ipnet::IpNet;
use ixward_proto::agent::ApplyRulesRequest;
use tonic::Code;

use super::outcome::{self, Outcome};
use super::{load_rules, parse_prefix, warn};
use crate::{agent::Agent, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rules, in YAML or JSON
    rules: PathBuf,
    /// How long they last, as in 30m or 2d. Apply them again to renew them [default: 1h, or 30d for a standby]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_lifetime)]
    lifetime: Option<Duration>,
    /// Protect this prefix, and not the announced ones that the rules are for. It may be repeated
    #[arg(long = "prefix", value_name = "PREFIX", value_parser = parse_prefix)]
    prefixes: Vec<IpNet>,
    /// Filter nothing yet: keep an attested instance ready, with room for so many rules
    #[arg(long)]
    standby: bool,
    /// The bandwidth to keep free for each prefix, in Gb/s [default: 0, or 1 for a standby]
    #[arg(long, value_name = "GBPS")]
    reserve: Option<f64>,
    #[command(flatten)]
    agent: Agent,
}

fn parse_lifetime(text: &str) -> Result<Duration> {
    let lifetime = humantime::parse_duration(text)?;
    if lifetime < Duration::from_secs(1) {
        bail!("a contract lasts at least a second");
    }
    Ok(lifetime)
}

pub async fn run(Arguments { rules: path, lifetime, prefixes, standby, reserve, agent }: Arguments) -> Result<()> {
    let (rules, socket) = (load_rules(&path)?, agent.socket());
    let request = ApplyRulesRequest {
        rules: rules.encode().into(),
        seconds: lifetime.map_or(0, |lifetime| lifetime.as_secs()),
        prefixes: prefixes.iter().map(ToString::to_string).collect(),
        standby,
        reserve: reserve.unwrap_or(if standby { 1.0 } else { 0.0 }) * 1e9 / 8.0,
    };
    let mut client = outcome::connect(&socket).await?;
    let applied = match client.apply_rules(request).await {
        Err(refusal) if refusal.code() == Code::InvalidArgument => bail!("{}: {}", path.display(), refusal.message()),
        answer => socket.answer(answer)?.prefixes,
    };
    let is_left_out = |&index: &usize| prefixes.iter().all(|prefix| !rules.rules()[index].touches(prefix));
    let left_out: Vec<_> = (0..rules.rules().len()).filter(is_left_out).collect();
    if let (Some(&first), false) = (left_out.first(), prefixes.is_empty()) {
        let (count, first) = (left_out.len(), rules.label(first));
        warn(&path, format!("left out, as being for no --prefix: {count} of the rules, starting with {first}"));
    }

    let outcome = Outcome::wait(&socket, &mut client, &applied).await?;
    if !standby && !outcome.untouched.is_empty() {
        output::note(&format!("note: the rules applied earlier to {} stay", outcome.untouched.join(", ")));
    }
    outcome.conclude(agent.output, "The agent keeps trying until the contract expires, or `ixward filter stop` ends it")
}
