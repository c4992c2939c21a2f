//! What one audit has found.

use ixward_proto::agent::{self as proto, AuditOutcome};
use serde::Serialize;

use crate::output::{Row, or_dash, table};
use crate::values::{fine_time_in, present};

/// JSON has all that the agent names.
const SENDERS_SHOWN: usize = 20;

#[derive(Serialize)]
pub struct Summary {
    verified: u64,
    pub(super) violated: u64,
    unverified: u64,
    simulated: bool,
    misrouted: u64,
    malformed: u64,
    last: Option<Verdict>,
    direct: Vec<Sender>,
}

#[derive(Serialize)]
pub struct Verdict {
    outcome: &'static str,
    start: String,
    end: String,
    seconds: f64,
    cause: Option<String>,
    coverage: Option<Coverage>,
    report: Option<String>,
}

#[derive(Serialize)]
struct Coverage {
    packets: u64,
    lost: u64,
    injected: u64,
    tolerated: u64,
    in_doubt: u64,
    smallest_forgery: u64,
}

#[derive(Serialize)]
struct Sender {
    asn: Option<u32>,
    name: String,
    mac: String,
    packets: u64,
    bytes: u64,
    filter: bool,
}

impl From<proto::AuditSummary> for Summary {
    fn from(summary: proto::AuditSummary) -> Self {
        let proto::AuditSummary { verified, violated, unverified, last, direct, simulated, misrouted, malformed } =
            summary;
        let sender = |proto::DirectSender { asn, name, mac, packets, bytes, filter }| {
            let asn = Some(asn).filter(|asn| *asn != 0);
            Sender { asn, name, mac, packets, bytes, filter }
        };
        let (last, direct) = (last.map(Verdict::from), direct.into_iter().map(sender).collect());
        Self { verified, violated, unverified, simulated, misrouted, malformed, last, direct }
    }
}

impl From<proto::AuditVerdict> for Verdict {
    fn from(verdict: proto::AuditVerdict) -> Self {
        let coverage = |proto::AuditCoverage { packets, lost, injected, tolerated, in_doubt, smallest_forgery }| {
            Coverage { packets, lost, injected, tolerated, in_doubt, smallest_forgery }
        };
        Self {
            outcome: match verdict.outcome() {
                AuditOutcome::Verified => "verified",
                AuditOutcome::Violated => "violated",
                AuditOutcome::Unverified | AuditOutcome::Unspecified => "unverified",
            },
            start: fine_time_in(verdict.start_ms),
            end: fine_time_in(verdict.end_ms),
            seconds: verdict.end_ms.saturating_sub(verdict.start_ms) as f64 / 1000.0,
            cause: present(verdict.cause),
            coverage: verdict.coverage.map(coverage),
            report: present(verdict.report),
        }
    }
}

impl Verdict {
    pub fn is_violation(&self) -> bool {
        self.outcome == "violated"
    }

    fn finding(&self) -> String {
        match &self.coverage {
            Some(Coverage { packets, lost, injected, tolerated, .. }) => {
                format!("{packets} packets, {lost} lost ({tolerated} tolerated), {injected} injected")
            }
            None => self.cause.clone().unwrap_or_default(),
        }
    }
}

impl Summary {
    /// The last verdict, its coverage, the counts, and who sends direct.
    pub fn lines(&self) -> Vec<String> {
        let Self { verified, violated, unverified, misrouted, malformed, .. } = self;
        let simulated = if self.simulated { " (simulated)" } else { "" };
        let Some(last) = &self.last else { return vec![format!("Audit     no round has ended yet{simulated}")] };
        let mut lines = vec![
            format!("Audit     {}{simulated}: {}", last.outcome, last.finding()),
            format!("Window    {:.1} s, until {}", last.seconds, last.end),
        ];
        if let Some(Coverage { in_doubt, smallest_forgery, .. }) = &last.coverage {
            lines.push(format!("Coverage  a forgery of {smallest_forgery} or more would show, {in_doubt} in doubt"));
        }
        lines.push(format!("Rounds    {verified} verified, {violated} violated, {unverified} unverified"));
        if *misrouted > 0 || *malformed > 0 {
            lines.push(format!("Dropped   {misrouted} misrouted, {malformed} malformed, for all members together"));
        }
        if !self.direct.is_empty() {
            let (shown, rest) = self.direct.split_at(self.direct.len().min(SENDERS_SHOWN));
            lines.extend(table(shown));
            lines.extend((!rest.is_empty()).then(|| format!("and {} more", rest.len())));
        }
        lines
    }
}

impl Row for Sender {
    const HEADINGS: &[&str] = &["DIRECT", "NAME", "MAC", "PACKETS", "BYTES"];

    fn cells(&self) -> Vec<String> {
        let unlisted = || if self.filter { "filter" } else { "unknown" }.to_owned();
        let who = self.asn.map_or_else(unlisted, |asn| format!("AS{asn}"));
        vec![who, or_dash(&self.name), self.mac.clone(), self.packets.to_string(), self.bytes.to_string()]
    }
}

impl Row for Verdict {
    const HEADINGS: &[&str] = &["UNTIL", "OUTCOME", "REPORT", "FINDING"];

    fn cells(&self) -> Vec<String> {
        let report = or_dash(self.report.as_deref().unwrap_or_default());
        vec![self.end.clone(), self.outcome.into(), report, self.finding()]
    }
}
