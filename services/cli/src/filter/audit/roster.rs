//! Handing a roster to a neighbour that gets none with a route.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_proto::agent::{ExportRosterRequest, ImportRosterRequest};
use ixward_service::read_bounded;
use serde::Serialize;

use super::{answer, connect, listing::Member, save};
use crate::{agent::Agent, output::Report, values::fine_time_in};

const MAX_ROSTER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Export {
    /// The protected prefix
    prefix: IpNet,
    /// The file to make
    file: PathBuf,
    #[command(flatten)]
    agent: Agent,
}

#[derive(clap::Args)]
pub struct Import {
    /// What the victim's `export-roster` made
    file: PathBuf,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Serialize)]
struct Imported {
    prefix: String,
    victim: Member,
    expires: String,
}

pub async fn export(Export { prefix, file, agent }: Export) -> Result<()> {
    let request = ExportRosterRequest { prefix: prefix.to_string() };
    save(&agent, &file, &answer(&agent, connect(&agent).await?.export_roster(request).await)?.roster)
}

pub async fn import(Import { file, agent }: Import) -> Result<()> {
    let request = ImportRosterRequest { roster: read_bounded(&file, MAX_ROSTER_BYTES)?.into() };
    let taken = answer(&agent, connect(&agent).await?.import_roster(request).await);
    let taken = taken.with_context(|| format!("cannot import {}", file.display()))?;
    let (victim, expires) = (taken.victim.unwrap_or_default().into(), fine_time_in(taken.expires.saturating_mul(1000)));
    Ok(agent.output.print(&Imported { prefix: taken.prefix, victim, expires })?)
}

impl Report for Imported {
    fn lines(&self) -> Vec<String> {
        vec![format!("Imported the roster for {} of {}, until {}", self.prefix, self.victim, self.expires)]
    }
}
