//! An audit without a tap: rounds are recorded while something else captures the port, and judged afterwards.

use std::{
    convert::Infallible,
    io::Read,
    ops::Range,
    path::PathBuf,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use anyhow::{Context, Result, anyhow, ensure};
use ipnet::IpNet;
use ixward_audit::{Agreed, Auditor, Format, Request, SignedReport, Tally, Terms};
use ixward_proto::agent as proto;
use ixward_tap::{Capture, now};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{
    audit::{Audit, Subject},
    blocking, describe,
    panel::Panel,
    shared::Shared,
    store,
};

const RECORDING: Format = Format { name: "ixward audit recording 1", max_bytes: 256 << 20 };

const MOST_ROUNDS: u32 = 1000;

/// It holds the audit's key. Its times are on the system's clock, as a capture's are.
#[derive(Serialize, Deserialize)]
struct Recording {
    victim: (u32, String, String),
    terms: Terms,
    rounds: Vec<Round>,
}

#[derive(Serialize, Deserialize)]
struct Round {
    request: Request,
    asked: Duration,
    reports: Vec<(Duration, SignedReport)>,
    rules: Vec<Agreed>,
}

impl Shared {
    /// There is one recording at a time, so that they cannot fill the disk.
    fn recording_file(&self) -> PathBuf {
        self.folder.join("recording")
    }

    /// Returns the time that a capture must span.
    pub async fn record(self: &Arc<Self>, prefix: IpNet, rounds: u32) -> Result<Range<Duration>> {
        ensure!((2..=MOST_ROUNDS).contains(&rounds), "a recording has from 2 to {MOST_ROUNDS} rounds");
        let _recorder = self.recorder.try_lock().map_err(|_| anyhow!("another recording is under way"))?;
        let own = self.audit(Subject::own(prefix)).filter(|audit| audit.target.borrow().roster.is_some());
        let audit = own.unwrap_or_else(|| Arc::new(Audit::new(Subject::sent_to(prefix))));
        ensure!(
            self.tap(audit.subject).is_none(),
            "this agent audits with a live tap, which a recording would disturb"
        );
        if audit.subject.neighbour {
            ensure!(self.refresh(&audit), "{prefix} has no roster here: it is not being filtered, or must be imported");
        }
        let recording = tokio::select! {
            recording = self.record_rounds(&audit, rounds) => recording?,
            never = self.keep_fresh(&audit) => match never {},
        };
        let times = recording.rounds.iter().flat_map(|round| round.reports.iter().map(|it| it.0).chain([round.asked]));
        let (delay, start) = (recording.terms.max_delay, recording.rounds[0].asked);
        let span = start.saturating_sub(delay)..times.max().unwrap_or(start) + delay;
        let path = self.recording_file();
        blocking(move || store::write(&path, &RECORDING.encode(&recording))).await?;
        Ok(span)
    }

    fn refresh(&self, audit: &Audit) -> bool {
        let directory = self.member.directory();
        let offer = self.offer(audit.subject.prefix).and_then(|(port, roster)| Some((directory.member(port)?, roster)));
        offer.map(|(victim, roster)| audit.follow(describe::member(victim), &roster)).is_some()
    }

    async fn keep_fresh(&self, audit: &Audit) -> Infallible {
        let mut steered = self.member.steered();
        while audit.subject.neighbour && steered.changed().await.is_ok() {
            self.refresh(audit);
        }
        std::future::pending().await
    }

    async fn record_rounds(&self, audit: &Audit, count: u32) -> Result<Recording> {
        let places = audit.target.borrow().places();
        ensure!(!places.is_empty(), "the prefix is no longer filtered");
        let panel = Panel::new(&self.channels, &places);
        let failed = |(mac, why)| anyhow!("instance {}: {why}", ixward_directory::Mac(mac));
        let (mut auditor, terms) = self.begin(audit.subject, &panel).await.map_err(failed)?;
        // Fail now, and not after the capture, if the port cannot be described.
        self.config.port(audit.subject.role(), self.config.mac(&self.member.record())?)?;
        let (started, clock) = (now(), UNIX_EPOCH.elapsed()?);
        let on_clock = |time: Duration| clock + (time - started);
        let (mut rounds, mut bytes) = (Vec::new(), terms.attestation.len());
        while rounds.len() < count as usize && audit.is_at(&places) {
            if !rounds.is_empty() {
                sleep(self.config.period + terms.max_delay).await;
                // An instance that cannot be reached shows as a missing report.
                let _ = panel.attest().await;
            }
            let (request, asked) = (auditor.request(&mut rand::rng()), now());
            let answers = panel.ask(&request, asked, asked + terms.deadline).await;
            let rules = audit.agreed_rules(asked, &answers.reports).await;
            let overhead = Tally::memory_per_key(audit.subject.role(), 1);
            bytes += overhead + answers.reports.iter().map(|(_, report)| report.0.len()).sum::<usize>();
            if bytes > RECORDING.max_bytes {
                break;
            }
            let reports = answers.reports.into_iter().map(|(time, report)| (on_clock(time), report)).collect();
            rounds.push(Round { request, asked: on_clock(asked), reports, rules });
        }
        ensure!(rounds.len() > 1, "the roster's instances changed before two rounds were recorded");
        let proto::Member { asn, address, name } = audit.target.borrow().victim.clone();
        Ok(Recording { victim: (asn, address, name), terms, rounds })
    }

    /// Blocks. The result's `kept` has every verdict.
    pub fn judge(&self, prefix: IpNet, input: impl Read, clock_error: Duration, exact: bool) -> Result<proto::Audit> {
        let path = self.recording_file();
        ensure!(path.exists(), "no rounds have been recorded: run `ixward filter audit record` while capturing");
        let bytes = ixward_service::read_bounded(&path, RECORDING.max_bytes)?;
        let Recording { victim: (asn, address, name), terms, rounds } = RECORDING.decode(&bytes)?;
        ensure!(terms.scope.prefix == prefix, "the last recording is of {}", terms.scope.prefix);
        ensure!(2 * clock_error < self.config.period, "the clock error must be less than half of `audit.period`");
        let audit = Audit::new(Subject { neighbour: terms.scope.neighbour.is_some(), prefix });
        audit.target.send_modify(|target| target.victim = proto::Member { asn, address, name });
        let port = self.config.port(audit.subject.role(), self.config.mac(&self.member.record())?)?;
        let mut capture = Capture::open(input, port, clock_error, exact)?;
        let macs: Vec<_> = terms.roster.iter().map(|instance| instance.mac).collect();
        let lead = clock_error + if audit.subject.neighbour { terms.max_delay } else { Duration::ZERO };
        let mut auditor = Auditor::new(terms, [0; 32])?;

        let (mut total, mut kept) = (proto::AuditSummary::default(), Vec::new());
        for Round { request, asked, reports, rules } in rounds {
            capture.watch(prefix, &macs, &request.keys);
            let mut round = auditor.open(&request, capture.snapshot(prefix, asked.saturating_sub(lead))?);
            reports.into_iter().for_each(|(time, report)| round.answer(report, time));
            let after = capture.snapshot(prefix, round.close_at() + clock_error)?;
            auditor.accept_rules(rules);
            let (verdict, evidence) = auditor.close(round, after);
            let mut shown = self.describe(&audit, &verdict, None);
            self.keep(&audit, &mut shown, &evidence);
            let last = shown.last.context("a verdict is described")?;
            describe::count(&mut total, last.outcome());
            (total.last, total.direct, total.simulated) = (Some(last.clone()), shown.direct, shown.simulated);
            kept.push(last);
        }
        let stored = self.store.lock().list().remove(&audit.subject).unwrap_or_default().kept;
        kept.iter_mut().filter(|verdict| !stored.contains(verdict)).for_each(|verdict| verdict.report.clear());
        Ok(proto::Audit { kept, ..audit.listing(total) })
    }
}
