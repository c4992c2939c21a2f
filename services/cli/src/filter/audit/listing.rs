//! The audits of one agent.

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_proto::agent::{self as proto, ListAuditsRequest};
use serde::Serialize;

use super::{Summary, answer, connect, summary::Verdict};
use crate::{
    agent::Agent,
    output::{Report, table},
    values::present,
};

const VIOLATIONS_SHOWN: usize = 5;

#[derive(Serialize)]
struct Listing {
    interface: Option<String>,
    audits: Vec<Audit>,
    waiting_rosters: u64,
    storage_error: Option<String>,
    #[serde(skip)]
    shows_all_reports: bool,
}

#[derive(Serialize)]
pub struct Audit {
    prefix: String,
    role: &'static str,
    victim: Member,
    running: bool,
    summary: Summary,
    kept: Vec<Verdict>,
}

#[derive(Serialize)]
pub struct Member {
    asn: u32,
    address: String,
    name: String,
}

pub async fn run(agent: Agent, only: Option<IpNet>) -> Result<()> {
    let list = answer(&agent, connect(&agent).await?.list_audits(ListAuditsRequest {}).await)?;
    let only = only.map(|prefix| prefix.to_string());
    let wanted = list.audits.into_iter().filter(|audit| only.as_ref().is_none_or(|only| *only == audit.prefix));
    let listing = Listing {
        interface: present(list.interface),
        audits: wanted.map(Audit::from).collect(),
        waiting_rosters: list.waiting_rosters,
        storage_error: present(list.storage_error),
        shows_all_reports: only.is_some(),
    };
    if let Some(prefix) = only {
        ensure!(!listing.audits.is_empty(), "there is no audit of {prefix}");
    }
    agent.output.conclude(&listing, fail_on_violation(&listing.audits))
}

pub fn fail_on_violation(audits: &[Audit]) -> Result<()> {
    let violated = audits.iter().filter(|it| it.summary.violated > 0 || it.kept.iter().any(Verdict::is_violation));
    let prefixes: Vec<_> = violated.map(|audit| audit.prefix.as_str()).collect();
    ensure!(prefixes.is_empty(), "the audit found a violation for {}", prefixes.join(", "));
    Ok(())
}

impl From<proto::Member> for Member {
    fn from(proto::Member { asn, address, name }: proto::Member) -> Self {
        Self { asn, address, name }
    }
}

impl std::fmt::Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "AS{}", self.asn)?;
        if self.name.is_empty() { Ok(()) } else { write!(f, " ({})", self.name) }
    }
}

impl From<proto::Audit> for Audit {
    fn from(audit: proto::Audit) -> Self {
        Self {
            prefix: audit.prefix,
            role: if audit.neighbour { "neighbour" } else { "victim" },
            victim: audit.victim.unwrap_or_default().into(),
            running: audit.running,
            summary: audit.summary.unwrap_or_default().into(),
            kept: audit.kept.into_iter().map(Verdict::from).collect(),
        }
    }
}

impl Audit {
    /// With the last few violations, or with every report.
    fn paragraph(&self, note: &str, shows_all_reports: bool) -> Vec<String> {
        let (mut details, mut reports) = (self.summary.lines(), table(&self.kept).into_iter());
        let headings = reports.next();
        let shown = reports.zip(&self.kept).filter(|(_, verdict)| shows_all_reports || verdict.is_violation());
        let mut rows: Vec<_> = shown.map(|(row, _)| row).collect();
        if !shows_all_reports {
            rows.drain(..rows.len().saturating_sub(VIOLATIONS_SHOWN));
        }
        details.extend(headings.filter(|_| !rows.is_empty()).into_iter().chain(rows));
        let heading = format!("{} of {}, audited as {}{note}", self.prefix, self.victim, self.role);
        [heading].into_iter().chain(details.into_iter().map(|line| format!("  {line}"))).collect()
    }
}

impl Report for Audit {
    fn lines(&self) -> Vec<String> {
        self.paragraph("", true)
    }
}

impl Report for Listing {
    fn lines(&self) -> Vec<String> {
        let paragraph = |it: &Audit| it.paragraph(if it.running { "" } else { " (ended)" }, self.shows_all_reports);
        let mut paragraphs: Vec<_> = self.audits.iter().map(paragraph).collect();
        let waiting = self.waiting_rosters;
        let notes = [
            self.interface.is_none().then(|| "Nothing is tapped: set `filter.audit.interface`".into()),
            self.audits.is_empty().then(|| "No audit has run".into()),
            (waiting > 0)
                .then(|| format!("Rosters of others that get no traffic from here, or wait a turn: {waiting}")),
            self.storage_error.as_ref().map(|error| format!("Reports are not being kept: {error}")),
        ];
        paragraphs.extend(Some(notes.into_iter().flatten().collect()).filter(|notes: &Vec<_>| !notes.is_empty()));
        paragraphs.join(&String::new())
    }
}
