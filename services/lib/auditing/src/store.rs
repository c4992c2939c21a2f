//! The folder of kept reports. A violation is never removed, and the other reports make way for it.

#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ixward_proto::agent::{self as proto, AuditOutcome};
use tracing::warn;

use crate::{
    audit::Subject,
    config::Retention,
    describe::{self, outcome_name},
    report::Heading,
};

const EXTENSION: &str = "audit";

struct Entry {
    subject: Subject,
    victim: Option<proto::Member>,
    simulated: bool,
    verdict: proto::AuditVerdict,
    bytes: u64,
}

pub struct Store {
    folder: PathBuf,
    retention: Retention,
    /// By name, which starts with the time.
    entries: BTreeMap<String, Entry>,
    /// Why the last report was not kept.
    pub error: Option<String>,
}

impl Entry {
    fn new(subject: Subject, audit: proto::Audit, bytes: u64) -> Self {
        let proto::AuditSummary { last, simulated, .. } = audit.summary.unwrap_or_default();
        Self { subject, victim: audit.victim, simulated, verdict: last.unwrap_or_default(), bytes }
    }

    fn read(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let audit = Heading::read(&mut file)?.audit;
        let subject = Subject { neighbour: audit.neighbour, prefix: audit.prefix.parse()? };
        Ok(Self::new(subject, audit, file.metadata()?.len()))
    }

    fn is_violation(&self) -> bool {
        self.verdict.outcome() == AuditOutcome::Violated
    }
}

/// Writes a file that only the agent's user can read, with its folders.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
    }
    ixward_service::write_private(path, bytes)
}

/// A part of a file's name.
fn label(subject: Subject) -> String {
    format!("{}-{}", subject.role_name(), subject.prefix).replace(['/', ':'], "_")
}

impl Store {
    /// Takes stock of the folder, if there is one. A file that it cannot read is left alone.
    pub fn open(folder: PathBuf, retention: Retention) -> Self {
        let paths = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| {
            let entry = Entry::read(&path).inspect_err(|error| warn!("{} is ignored: {error}", path.display()));
            Some((path.file_stem()?.to_str()?.to_owned(), entry.ok()?))
        };
        let entries = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).filter_map(read);
        Self { entries: entries.collect(), folder, retention, error: None }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.values().map(|entry| entry.bytes).sum()
    }

    /// Returns the report's name, if it is kept.
    pub fn keep(&mut self, subject: Subject, audit: proto::Audit, bytes: &[u8]) -> Option<String> {
        let entry = Entry::new(subject, audit, bytes.len() as u64);
        if !entry.is_violation() && self.retention.reports == 0 {
            return None;
        }
        let name = format!("{:013}-{}-{}", entry.verdict.end_ms, label(subject), outcome_name(entry.verdict.outcome()));
        self.error = self.add(&name, &entry, bytes).err().map(|error| format!("{error:#}"));
        self.error.is_none().then(|| {
            self.entries.insert(name.clone(), entry);
            name
        })
    }

    /// The file of a report, or of a prefix's last violation or else its last report.
    pub fn find(&mut self, wanted: &str) -> Option<PathBuf> {
        self.forget_removed();
        let prefix = wanted.parse().ok();
        let matching = self.entries.iter().filter(|(name, it)| *name == wanted || Some(it.subject.prefix) == prefix);
        matching.max_by_key(|(_, entry)| entry.is_violation()).map(|(name, _)| self.path(name))
    }

    /// Each audit that has reports, as far as they tell of it.
    pub fn list(&mut self) -> BTreeMap<Subject, proto::Audit> {
        self.forget_removed();
        let mut audits = BTreeMap::<_, proto::Audit>::new();
        for (name, Entry { subject, victim, simulated, verdict, .. }) in &self.entries {
            let audit = audits.entry(*subject).or_default();
            (audit.prefix, audit.neighbour, audit.victim) =
                (subject.prefix.to_string(), subject.neighbour, victim.clone());
            let (summary, verdict) = (audit.summary.get_or_insert_default(), verdict.clone());
            describe::count(summary, verdict.outcome());
            audit.kept.push(proto::AuditVerdict { report: name.clone(), ..verdict });
            summary.last = audit.kept.last().cloned();
            summary.simulated |= simulated;
        }
        audits
    }

    fn add(&mut self, name: &str, entry: &Entry, bytes: &[u8]) -> Result<()> {
        if !entry.is_violation() {
            let own = self.removable().filter(|(_, other)| other.subject == entry.subject);
            let surplus: Vec<_> = own.rev().skip(self.retention.reports - 1).map(|(name, _)| name.clone()).collect();
            surplus.iter().for_each(|name| self.remove(name));
        }
        let (limit, megabytes) = (u64::from(self.retention.megabytes) * 1_000_000, self.retention.megabytes);
        while self.bytes() + entry.bytes > limit && self.remove_one() {}
        if self.bytes() + entry.bytes > limit {
            self.forget_removed();
        }
        ensure!(
            self.bytes() + entry.bytes <= limit,
            "`audit.retention.megabytes` is {megabytes}, and leaves no room beside the violations in {}: move them away",
            self.folder.display()
        );
        let path = self.path(name);
        write(&path, bytes).or_else(|error| {
            if !entry.is_violation() {
                return Err(error);
            }
            // The disk may be full.
            while self.remove_one() {}
            write(&path, bytes)
        })
    }

    fn removable(&self) -> impl DoubleEndedIterator<Item = (&String, &Entry)> {
        self.entries.iter().filter(|(_, entry)| !entry.is_violation())
    }

    /// The oldest report about another member's prefix, or else the oldest about an own one.
    fn remove_one(&mut self) -> bool {
        let name = self.removable().min_by_key(|(_, entry)| !entry.subject.neighbour).map(|(name, _)| name.clone());
        name.inspect(|name| self.remove(name)).is_some()
    }

    fn remove(&mut self, name: &str) {
        self.entries.remove(name);
        // If the folder cannot be changed, the next write says so.
        let _ = fs::remove_file(self.path(name));
    }

    fn forget_removed(&mut self) {
        let gone: Vec<_> = self.entries.keys().filter(|name| !self.path(name).exists()).cloned().collect();
        gone.iter().for_each(|name| _ = self.entries.remove(name));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }
}
