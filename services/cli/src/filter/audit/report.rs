//! Saving a report, and checking it later.

use std::{path::PathBuf, slice};

use anyhow::{Context, Result};
use ixward_attest::Policy;
use ixward_auditing::MAX_REPORT_BYTES;
use ixward_directory::{Mac, PublicKey};
use ixward_proto::agent::ExportReportRequest;
use ixward_service::{load_config, read_bounded, read_directory};
use serde::Serialize;

use super::{
    connect,
    listing::{Audit, Member, fail_on_violation},
    save,
};
use crate::{
    agent::Agent,
    output::{Output, Report},
};

#[derive(clap::Args)]
pub struct Export {
    /// A report's name, or a prefix for its last violation or else its last report
    report: String,
    /// The file to make
    file: PathBuf,
    #[command(flatten)]
    agent: Agent,
}

#[derive(clap::Args)]
pub struct Check {
    /// A saved report, or one from an agent's folder
    file: PathBuf,
    /// The enclaves to trust, in YAML as under an agent's `filter.attestation`
    #[arg(long, value_name = "FILE")]
    attestation: PathBuf,
    /// A directory of the exchange, to confirm who signed the report and whose enclaves they were
    #[arg(long, value_name = "FILE")]
    directory: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub async fn export(Export { report, file, agent }: Export) -> Result<()> {
    let parts = super::answer(&agent, connect(&agent).await?.export_report(ExportReportRequest { report }).await)?;
    let mut bytes = Vec::new();
    let take = |page: ixward_proto::agent::ExportReportResponse| {
        bytes.extend_from_slice(&page.part);
        Ok(())
    };
    agent.socket().each_page(Ok(tonic::Response::new(parts)), take).await?;
    save(&agent, &file, &bytes)
}

#[derive(Serialize)]
struct Checked {
    audit: Audit,
    loss_budget: f64,
    signer: Member,
    key: PublicKey,
    confirmed_by_directory: bool,
    instances: Vec<Instance>,
}

#[derive(Serialize)]
struct Instance {
    mac: Mac,
    attestation: String,
    simulated: bool,
    exchange_key: PublicKey,
    partner_key: PublicKey,
}

pub fn check(Check { file, attestation, directory, output }: Check) -> Result<()> {
    let policy: Policy = load_config(&attestation)?;
    let directory = directory.as_deref().map(read_directory).transpose()?;
    let checked = ixward_auditing::check(&read_bounded(&file, MAX_REPORT_BYTES)?, &policy, directory.as_ref());
    let checked = checked.with_context(|| format!("{} proves nothing", file.display()))?;
    let instances = checked.instances.into_iter().map(|(mac, attested, operators)| Instance {
        mac,
        attestation: attested.to_string(),
        simulated: attested.simulated,
        exchange_key: operators.exchange,
        partner_key: operators.partner,
    });
    let checked = Checked {
        audit: checked.audit.into(),
        loss_budget: checked.loss_budget,
        signer: checked.auditor.into(),
        key: checked.key,
        confirmed_by_directory: directory.is_some(),
        instances: instances.collect(),
    };
    output.conclude(&checked, fail_on_violation(slice::from_ref(&checked.audit)))
}

impl Report for Checked {
    fn lines(&self) -> Vec<String> {
        let word = if self.confirmed_by_directory { "as the directory confirms" } else { "on its own word" };
        let mut lines = self.audit.lines();
        lines.push(format!("Signed by {}, {word}, with the key {}", self.signer, self.key));
        lines.push(format!("It tolerated a loss of {:.2}%", 100.0 * self.loss_budget));
        for Instance { mac, attestation, exchange_key, partner_key, .. } in &self.instances {
            lines.push(format!("Instance {mac}: {attestation}"));
            lines.push(format!("  It trusts the exchange {exchange_key} and the partner {partner_key}"));
        }
        lines
    }
}
