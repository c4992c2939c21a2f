//! The task that audits one prefix against a live tap.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use ipnet::IpNet;
use ixward_audit::{Auditor, Cause, Outcome, Snapshot, Verdict};
use ixward_tap::{Tap, now};
use tokio::time::timeout;

use crate::{
    audit::Audit,
    blocking,
    channels::Place,
    findings::Finding,
    panel::{Panel, sleep_until},
    shared::Shared,
};

struct Rounds<'a> {
    shared: &'a Arc<Shared>,
    audit: &'a Arc<Audit>,
    tap: &'a Arc<Tap>,
    places: BTreeSet<Place>,
    panel: Panel,
}

/// Audits each roster in turn, until there is none.
pub async fn run(shared: Arc<Shared>, audit: Arc<Audit>, tap: Arc<Tap>) {
    // The last roster's channels stay open until the next one has taken those that it needs.
    let mut _held = None;
    loop {
        let mut places = BTreeSet::new();
        audit.target.send_modify(|target| {
            places = target.places();
            target.has_task = !places.is_empty();
        });
        if places.is_empty() {
            return;
        }
        let panel = Panel::new(&shared.channels, &places);
        _held = None;
        let rounds = Rounds { shared: &shared, audit: &audit, tap: &tap, places, panel };
        rounds.run().await;
        _held = Some(rounds.panel);
        let (tap, prefix) = (tap.clone(), audit.subject.prefix);
        blocking(move || tap.forget(prefix)).await;
    }
}

impl Rounds<'_> {
    async fn run(&self) {
        let mut auditor = tokio::select! {
            auditor = self.begin() => auditor,
            () = self.audit.moved_from(&self.places) => return,
        };
        let mut unreachable = None;
        loop {
            let finding;
            (auditor, finding) = self.round(auditor, unreachable.take()).await;
            // A victim that stops empties its slice, and the instance is not to be blamed for obeying.
            let is_stopped = self.audit.target.borrow().roster.is_none();
            if !(is_stopped && matches!(finding.verdict.outcome, Outcome::Unverified(Cause::WrongRules(_)))) {
                self.shared.publish(self.audit, finding).await;
            }
            if !self.audit.is_at(&self.places) {
                return;
            }
            // A move ends the pause, and one more round judges the old instances' last window.
            let _ = timeout(self.shared.config.period, self.audit.moved_from(&self.places)).await;
            tokio::select! {
                attested = self.panel.attest() => unreachable = attested.err().map(|(_, why)| why),
                () = self.audit.moved_from(&self.places) => {}
            }
        }
    }

    /// Tries until every instance is attested.
    async fn begin(&self) -> Auditor {
        loop {
            let start = now();
            match self.shared.begin(self.audit.subject, &self.panel).await {
                Ok((auditor, _)) => return auditor,
                Err((mac, why)) => {
                    self.shared.publish(self.audit, self.failed(start, Cause::Unattested(mac), why)).await
                }
            }
            tokio::time::sleep(self.shared.config.period).await;
        }
    }

    async fn round(&self, mut auditor: Auditor, unreachable: Option<anyhow::Error>) -> (Auditor, Finding) {
        let (prefix, opened) = (self.audit.subject.prefix, now());
        let request = auditor.request(&mut rand::rng());
        let (tap, macs, keys) = (self.tap.clone(), self.panel.macs(), request.keys.clone());
        blocking(move || tap.watch(prefix, &macs, &keys)).await;
        let mut round = match self.snapshot(prefix).await {
            Ok(before) => auditor.open(&request, before),
            Err(why) => return (auditor, self.failed(opened, Cause::TapFailed, why)),
        };
        let answers = self.panel.ask(&request, round.ask_at(), round.deadline()).await;
        answers.reports.iter().for_each(|(time, report)| round.answer(report.clone(), *time));
        sleep_until(round.close_at()).await;
        let after = match self.snapshot(prefix).await {
            Ok(after) => after,
            Err(why) => return (auditor, self.failed(opened, Cause::TapFailed, why)),
        };
        auditor.accept_rules(self.audit.agreed_rules(opened, &answers.reports).await);
        let ((verdict, evidence), auditor) = blocking(move || (auditor.close(round, after), auditor)).await;
        let why = answers.failures.into_iter().next().map(|(_, why)| unreachable.unwrap_or(why));
        (auditor, Finding { instances: self.panel.instances(), verdict, why, evidence: Some(evidence) })
    }

    async fn snapshot(&self, prefix: IpNet) -> Result<Snapshot> {
        let tap = self.tap.clone();
        Ok(blocking(move || tap.snapshot(prefix)).await?)
    }

    fn failed(&self, start: Duration, cause: Cause, why: anyhow::Error) -> Finding {
        let verdict = Verdict { window: start..now(), outcome: Outcome::Unverified(cause), bypass: [].into() };
        Finding { instances: self.panel.instances(), verdict, why: Some(why), evidence: None }
    }
}
