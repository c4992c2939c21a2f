//! One audit: what it is held to, and what it has found.

use std::{
    collections::{BTreeSet, VecDeque},
    net::IpAddr,
    time::Duration,
};

use ipnet::IpNet;
use ixward_audit::{Agreed, Mac, Role, SignedReport};
use ixward_proto::agent as proto;
use ixward_steering::Roster;
use ixward_tap::now;
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use crate::{
    channels::Place,
    rules::{GRACE, RuleHistory},
};

const REMEMBERED_FILTERS: usize = 256;

/// What an audit is about. The member's own prefixes sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub neighbour: bool,
    pub prefix: IpNet,
}

impl Subject {
    pub fn own(prefix: IpNet) -> Self {
        Self { neighbour: false, prefix }
    }

    pub fn sent_to(prefix: IpNet) -> Self {
        Self { neighbour: true, prefix }
    }

    pub fn role(self) -> Role {
        if self.neighbour { Role::Neighbour } else { Role::Victim }
    }

    pub fn role_name(self) -> &'static str {
        if self.neighbour { "neighbour" } else { "victim" }
    }
}

#[derive(Default)]
pub struct Target {
    pub victim: proto::Member,
    /// Absent once the audit is to end.
    pub roster: Option<Roster>,
    pub rules: RuleHistory,
    /// The instances that have been in the roster, oldest first.
    pub filters: VecDeque<(Mac, IpAddr)>,
    /// When the roster last changed.
    pub changed: Duration,
    /// When it last got a roster after having none.
    pub began: Duration,
    /// Whether a task runs rounds for it. There is never more than one, since they would replace each other's keys.
    pub has_task: bool,
}

impl Target {
    pub fn places(&self) -> BTreeSet<Place> {
        let entries = self.roster.iter().flat_map(|roster| &roster.instances);
        entries.map(|entry| Place { next_hop: entry.next_hop, key: entry.key, mac: entry.mac }).collect()
    }
}

pub struct Audit {
    pub subject: Subject,
    pub target: watch::Sender<Target>,
    pub summary: Mutex<proto::AuditSummary>,
}

impl Audit {
    pub fn new(subject: Subject) -> Self {
        Self { subject, target: watch::Sender::default(), summary: Mutex::default() }
    }

    pub fn follow(&self, victim: proto::Member, roster: &Roster) {
        self.target.send_modify(|target| {
            if self.subject.neighbour {
                target.rules.learn(Agreed { version: roster.serial, hash: roster.rules }, now());
            } else {
                target.rules.confirm(roster.rules, now());
            }
            target.filters.retain(|(mac, _)| roster.instances.iter().all(|entry| entry.mac != *mac));
            target.filters.extend(roster.instances.iter().map(|entry| (entry.mac, entry.next_hop)));
            target.filters.drain(..target.filters.len().saturating_sub(REMEMBERED_FILTERS));
            if target.roster.is_none() {
                target.began = now();
            }
            (target.victim, target.roster, target.changed) = (victim, Some(roster.clone()), now());
        });
    }

    pub fn end(&self) {
        self.target.send_modify(|target| (target.roster, target.changed) = (None, now()));
    }

    /// The summary, with no last verdict unless that is about the filter that runs now.
    pub fn present(&self) -> proto::AuditSummary {
        let mut summary = self.summary.lock().clone();
        let target = self.target.borrow();
        summary.last.take_if(|last| target.roster.is_none() || u128::from(last.start_ms) < target.began.as_millis());
        summary
    }

    pub fn is_at(&self, places: &BTreeSet<Place>) -> bool {
        self.target.borrow().places() == *places
    }

    /// Waits until the roster has other instances, or is gone.
    pub async fn moved_from(&self, places: &BTreeSet<Place>) {
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.target.subscribe().wait_for(|target| target.places() != *places).await;
    }

    /// The rule sets that were right since a round opened. A roster follows the change that it tells of, so a
    /// neighbour waits a while for one that names the rules in the reports.
    pub async fn agreed_rules(&self, opened: Duration, reports: &[(Duration, SignedReport)]) -> Vec<Agreed> {
        if self.subject.neighbour {
            let seen: Vec<_> = reports.iter().filter_map(|(_, report)| Some(report.open().ok()?.rules)).collect();
            let knows = |target: &Target, hash: &[u8; 32]| target.rules.since(opened).any(|it| it.hash == *hash);
            let is_told = |target: &Target| target.roster.is_none() || seen.iter().all(|hash| knows(target, hash));
            let _ = timeout(GRACE, self.target.subscribe().wait_for(is_told)).await;
        }
        self.target.borrow().rules.since(opened).collect()
    }

    /// As the API shows it, without its kept reports.
    pub fn listing(&self, summary: proto::AuditSummary) -> proto::Audit {
        let target = self.target.borrow();
        proto::Audit {
            prefix: self.subject.prefix.to_string(),
            neighbour: self.subject.neighbour,
            victim: Some(target.victim.clone()),
            running: target.has_task && target.roster.is_some(),
            summary: Some(summary),
            kept: Vec::new(),
        }
    }
}
