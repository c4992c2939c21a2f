//! `ixward member prefixes`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use super::import::{read_import, verdict};
use crate::{
    output::{Output, Report, Row, joined, table},
    registry::{Client, PAGE_SIZE, Registry},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace a member's IRR data
    ImportIrr {
        /// The member's AS number
        asn: Asn,
        /// Outputs of `bgpq4 -j` that count together: IPv4 prefixes, IPv6 prefixes, origins
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Count the changes, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Replace all ROAs
    ImportRoas {
        /// A validator's export of validated ROA payloads
        file: PathBuf,
        /// Count the changes, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// List what this operator authorises a member to announce, and what the other confirms
    List {
        /// The member's AS number
        asn: Asn,
    },
}

pub async fn run(command: Command, registry: &Registry, output: Output) -> Result<()> {
    let imported = match command {
        Command::ImportIrr { asn, files, dry_run } => {
            let files = files.iter().map(|file| read_import(file)).collect::<Result<_>>()?;
            let answer = registry.ask(Client::import_irr, proto::ImportIrrRequest { asn: asn.0, files, dry_run }).await;
            let proto::ImportIrrResponse { prefixes, origins, added, removed } =
                answer.with_context(|| format!("cannot import the IRR data of {asn}"))?;
            Imported { dry_run, read: Read::Irr { prefixes, origins }, added, removed }
        }
        Command::ImportRoas { file, dry_run } => {
            let request = proto::ImportRoasRequest { file: read_import(&file)?, dry_run };
            let answer = registry.ask(Client::import_roas, request).await;
            let proto::ImportRoasResponse { roas, added, removed } =
                answer.with_context(|| format!("cannot import {}", file.display()))?;
            Imported { dry_run, read: Read::Roas { roas }, added, removed }
        }
        Command::List { asn } => return Ok(output.print(&list(registry, asn).await?)?),
    };
    Ok(output.print(&imported)?)
}

async fn list(registry: &Registry, Asn(asn): Asn) -> Result<Authorised> {
    let (mut all, mut page_token) = (Authorised { asn, origins: Vec::new(), prefixes: Vec::new() }, String::new());
    loop {
        let request = proto::ListPrefixesRequest { page_size: PAGE_SIZE, page_token, asn };
        let page = registry.ask(Client::list_prefixes, request).await?;
        all.origins.extend(page.origins);
        all.prefixes.extend(page.prefixes.into_iter().map(Range::from));
        page_token = page.next_page_token;
        if page_token.is_empty() {
            return Ok(all);
        }
    }
}

#[derive(Serialize)]
struct Imported {
    dry_run: bool,
    #[serde(flatten)]
    read: Read,
    added: u32,
    removed: u32,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Read {
    Irr { prefixes: u32, origins: u32 },
    Roas { roas: u32 },
}

impl Report for Imported {
    fn lines(&self) -> Vec<String> {
        let Self { dry_run, read, added, removed } = self;
        let read = match read {
            Read::Irr { prefixes, origins } => format!("Prefixes in the files: {prefixes}. Origins: {origins}."),
            Read::Roas { roas } => format!("ROAs in the file: {roas}."),
        };
        vec![format!("{read} Added: {added}. Removed: {removed}."), verdict((*added, *removed) != (0, 0), *dry_run)]
    }
}

#[derive(Serialize)]
struct Authorised {
    asn: u32,
    origins: Vec<u32>,
    prefixes: Vec<Range>,
}

impl Report for Authorised {
    fn lines(&self) -> Vec<String> {
        let heading =
            [format!("Member   {}", Asn(self.asn)), format!("Origins  {}", joined(&self.origins)), String::new()];
        heading.into_iter().chain(table(&self.prefixes)).collect()
    }
}

#[derive(Serialize)]
struct Range {
    prefix: String,
    min_length: u32,
    max_length: u32,
    agreed: bool,
}

impl From<proto::AuthorisedPrefix> for Range {
    fn from(proto::AuthorisedPrefix { prefix, min_length, max_length, agreed }: proto::AuthorisedPrefix) -> Self {
        Self { prefix, min_length, max_length, agreed }
    }
}

impl Row for Range {
    const HEADINGS: &[&str] = &["PREFIX", "LENGTHS", "AGREED"];

    fn cells(&self) -> Vec<String> {
        let agreed = if self.agreed { "yes" } else { "no" };
        vec![self.prefix.clone(), format!("{}-{}", self.min_length, self.max_length), agreed.into()]
    }
}
