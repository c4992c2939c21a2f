//! What becomes of a verdict: it is counted, logged, passed on and kept.

use std::{net::IpAddr, sync::Arc};

use ixward_audit::{Cause, Evidence, Instance, Outcome, Totals, Verdict};
use ixward_proto::agent::{AuditSummary, AuditVerdict};
use tracing::{error, info, warn};

use crate::{audit::Audit, blocking, describe, report, shared::Shared};

/// The end of one round.
pub struct Finding {
    pub instances: Vec<Instance>,
    pub verdict: Verdict,
    /// More about the cause, if the round is unverified.
    pub why: Option<anyhow::Error>,
    /// Absent if no round could be held.
    pub evidence: Option<Evidence>,
}

impl Shared {
    /// For a round against the live tap.
    pub async fn publish(self: &Arc<Self>, audit: &Arc<Audit>, finding: Finding) {
        let (shared, audit, span) = (self.clone(), audit.clone(), tracing::Span::current());
        blocking(move || span.in_scope(|| shared.take(&audit, finding))).await;
    }

    fn take(&self, audit: &Audit, Finding { instances, verdict, why, evidence }: Finding) {
        let mut shown = self.describe(audit, &verdict, why);
        let last = shown.last.clone().unwrap_or_default();
        if !audit.subject.neighbour {
            let prefix = audit.subject.prefix;
            // Nobody need be listening.
            let _ = self.outcomes.send(crate::Outcome { prefix, instances, verdict: verdict.clone() });
        }
        self.metrics.count(audit.subject, last.outcome());
        if let Some(evidence) = &evidence {
            self.keep(audit, &mut shown, evidence);
        }
        let totals = evidence.filter(|_| !audit.subject.neighbour).and_then(|evidence| evidence.totals());
        let mut summary = audit.summary.lock();
        if let Some(Totals { misrouted, malformed }) = totals {
            (summary.misrouted, summary.malformed) = (misrouted, malformed);
        }
        log(&verdict.outcome, shown.last.as_ref().unwrap_or(&last), summary.last.as_ref());
        describe::count(&mut summary, last.outcome());
        (summary.last, summary.direct, summary.simulated) = (shown.last, shown.direct, shown.simulated);
    }

    /// One verdict, with names from the directory.
    pub fn describe(&self, audit: &Audit, verdict: &Verdict, why: Option<anyhow::Error>) -> AuditSummary {
        let mut last = describe::verdict(verdict);
        if let Some(why) = why.filter(|_| !last.cause.is_empty()) {
            last.cause = format!("{}: {why}", last.cause);
        }
        let (directory, filters) = (self.member.directory(), audit.target.borrow().filters.iter().copied().collect());
        let claimed = |mac: &_| self.taps[0].as_ref()?.address_of(mac).map(IpAddr::from);
        let direct = describe::direct(verdict, describe::names(&directory, filters, claimed));
        let mut summary = AuditSummary { direct, simulated: self.simulated, ..AuditSummary::default() };
        describe::count(&mut summary, last.outcome());
        AuditSummary { last: Some(last), ..summary }
    }

    /// Signs and stores the report, and puts its name in the verdict. A failure costs only the report.
    pub fn keep(&self, audit: &Audit, shown: &mut AuditSummary, evidence: &Evidence) {
        let listing = audit.listing(shown.clone());
        let bytes = report::sign(&self.key, describe::member(&self.member.record()), listing.clone(), evidence);
        let mut store = self.store.lock();
        let had_error = store.error.is_some();
        let name = store.keep(audit.subject, listing, &bytes);
        self.metrics.kept_bytes.set(store.bytes() as i64);
        if let Some(error) = &store.error {
            self.metrics.unkept.inc();
            if !had_error {
                error!("audits go on, but their reports are not kept: {error}");
            }
        }
        shown.last.get_or_insert_default().report = name.unwrap_or_default();
    }
}

/// Every violation, and each change among the other outcomes.
fn log(outcome: &Outcome, shown: &AuditVerdict, before: Option<&AuditVerdict>) {
    let is_new = before.is_none_or(|before| before.outcome != shown.outcome);
    let was_first = before.is_some_and(|before| before.cause == Cause::FirstReport.to_string());
    match outcome {
        Outcome::Violated(found) => error!(
            packets = found.packets,
            lost = found.lost,
            injected = found.injected,
            report = shown.report,
            "the filter's audit found a violation"
        ),
        Outcome::Verified(_) if is_new => info!("the filter is verified"),
        Outcome::Unverified(Cause::FirstReport) => info!("an audit begins"),
        Outcome::Unverified(_) if was_first || before.is_none_or(|before| before.coverage.is_some()) => {
            warn!("the filter is unverified: {}", shown.cause);
        }
        _ => {}
    }
}
