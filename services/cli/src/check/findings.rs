//! What `ixward check` found.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::output::Report;

/// Certificates and directories renew themselves well before this, so less time left means that renewal has failed.
const RENEWAL_OVERDUE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Warning,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct Finding {
    subject: String,
    check: String,
    result: Outcome,
    detail: String,
    hint: Option<&'static str>,
}

/// The checks so far, each under the subject that was last begun.
#[derive(Serialize)]
pub struct Findings {
    ok: bool,
    checks: Vec<Finding>,
    #[serde(skip)]
    subject: String,
}

impl Findings {
    pub fn new() -> Self {
        Self { ok: true, checks: Vec::new(), subject: String::new() }
    }

    pub fn begin(&mut self, subject: impl Into<String>) {
        self.subject = subject.into();
    }

    pub fn pass(&mut self, check: &str, detail: impl Into<String>) {
        self.push(check, Outcome::Ok, detail.into(), None);
    }

    /// Anything but a pass comes with a hint.
    pub fn flag(&mut self, check: &str, outcome: Outcome, detail: impl Into<String>, hint: &'static str) {
        self.push(check, outcome, detail.into(), Some(hint));
    }

    /// A pass if `good`, and otherwise `outcome`.
    pub fn judge(&mut self, check: &str, good: bool, outcome: Outcome, detail: impl Into<String>, hint: &'static str) {
        if good { self.pass(check, detail) } else { self.flag(check, outcome, detail, hint) }
    }

    /// The value, or a failure.
    pub fn require<T>(&mut self, check: &str, result: anyhow::Result<T>, hint: &'static str) -> Option<T> {
        result.inspect_err(|error| self.flag(check, Outcome::Failed, format!("{error:#}"), hint)).ok()
    }

    /// A warning if `expires` is near.
    pub fn expiry(&mut self, check: &str, expires: SystemTime, hint: &'static str) {
        let detail = format!("valid until {}", humantime::format_rfc3339_seconds(expires));
        self.judge(check, expires > SystemTime::now() + RENEWAL_OVERDUE, Outcome::Warning, detail, hint);
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.checks.iter().filter(|finding| finding.result == outcome).count()
    }

    pub fn verdict(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.ok, "not every check passed");
        Ok(())
    }

    fn push(&mut self, check: &str, result: Outcome, detail: String, hint: Option<&'static str>) {
        self.ok &= result != Outcome::Failed;
        self.checks.push(Finding { subject: self.subject.clone(), check: check.into(), result, detail, hint });
    }
}

impl Report for Findings {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for group in self.checks.chunk_by(|one, next| one.subject == next.subject) {
            lines.push(group[0].subject.clone());
            for Finding { check, result, detail, hint, .. } in group {
                let mark = match result {
                    Outcome::Ok => "ok",
                    Outcome::Warning => "warning",
                    Outcome::Failed => "FAILED",
                    Outcome::Skipped => "skipped",
                };
                lines.push(format!("  {mark:8} {check:12} {detail}"));
                lines.extend(hint.map(|hint| format!("  {:8} {:12} hint: {hint}", "", "")));
            }
            lines.push(String::new());
        }
        let [passed, warned, failed, skipped] =
            [Outcome::Ok, Outcome::Warning, Outcome::Failed, Outcome::Skipped].map(|outcome| self.count(outcome));
        lines.push(format!("{passed} ok, {warned} with a warning, {failed} failed, {skipped} skipped"));
        lines
    }
}
