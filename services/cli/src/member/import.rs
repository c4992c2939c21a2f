//! `ixward member import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use ixward_service::read_bounded;
use serde::Serialize;

use crate::{
    output::{Output, Report, Row, or_dash, table},
    registry::{Client, Registry},
    values::word_in,
};

/// A little less than the largest request that a registry takes.
const MAX_IMPORT_BYTES: usize = 255 << 20;

/// The bytes of a file to import. The registry makes sense of them.
pub fn read_import(path: &Path) -> Result<bytes::Bytes> {
    read_bounded(path, MAX_IMPORT_BYTES).map(Into::into)
}

/// The last line of a report on an import.
pub fn verdict(changed: bool, dry_run: bool) -> String {
    match (changed, dry_run) {
        (false, _) => "The registry already matches. Nothing was changed.",
        (true, true) => "This was a dry run. Nothing was changed.",
        (true, false) => "The changes were applied.",
    }
    .into()
}

#[derive(clap::Args)]
pub struct Import {
    /// The export, in version 0.6, 0.7 or 1.0 of the IX-F schema
    file: PathBuf,
    /// Show the difference, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The exchange to take, by id or short name, if the file has several
    #[arg(long)]
    ixp: Option<String>,
    /// The VLAN to take, by id or name, if the exchange has several
    #[arg(long)]
    vlan: Option<String>,
    /// Remove the members and enrolled ports that the file lacks
    #[arg(long)]
    remove_absent: bool,
}

impl Import {
    pub async fn run(self, registry: &Registry, output: Output) -> Result<()> {
        let Self { file, dry_run, ixp, vlan, remove_absent } = self;
        let (ixp, vlan) = (ixp.unwrap_or_default(), vlan.unwrap_or_default());
        let request = proto::ImportMembersRequest { file: read_import(&file)?, dry_run, ixp, vlan, remove_absent };
        let answer = registry.ask(Client::import_members, request).await;
        let proto::ImportMembersResponse { changes, warnings, members, ports } =
            answer.with_context(|| format!("cannot import {}", file.display()))?;
        let changes = changes.into_iter().map(Change::from).collect();
        Ok(output.print(&Imported { dry_run, members, ports, changes, warnings })?)
    }
}

#[derive(Serialize)]
struct Imported {
    dry_run: bool,
    members: u32,
    ports: u32,
    changes: Vec<Change>,
    warnings: Vec<String>,
}

impl Report for Imported {
    fn lines(&self) -> Vec<String> {
        let Self { dry_run, members, ports, changes, warnings } = self;
        let mut lines = if changes.is_empty() { Vec::new() } else { [table(changes), vec![String::new()]].concat() };
        lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
        lines.push(format!("Members in the file: {members}. Ports: {ports}. Changes: {}.", changes.len()));
        lines.push(verdict(!changes.is_empty(), *dry_run));
        lines
    }
}

#[derive(Serialize)]
struct Change {
    kind: String,
    asn: u32,
    address: String,
    detail: String,
    enrolled: bool,
}

impl From<proto::Change> for Change {
    fn from(change: proto::Change) -> Self {
        let kind = word_in(change.kind().as_str_name(), "CHANGE_KIND_");
        Self { kind, asn: change.asn, address: change.address, detail: change.detail, enrolled: change.enrolled }
    }
}

impl Row for Change {
    const HEADINGS: &[&str] = &["CHANGE", "MEMBER", "PORT", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let detail = if self.enrolled { format!("{} (enrolled)", self.detail) } else { or_dash(&self.detail) };
        vec![self.kind.clone(), Asn(self.asn).to_string(), or_dash(&self.address), detail]
    }
}
