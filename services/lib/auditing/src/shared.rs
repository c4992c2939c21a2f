//! What all of a member's audits have in common.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use ipnet::IpNet;
use ixward_audit::{Auditor, Scope, Terms};
use ixward_directory::SecretKey;
use ixward_member::{Member, Steered};
use ixward_steering::Roster;
use ixward_tap::Tap;
use parking_lot::Mutex;
use tokio::{sync::broadcast, task::JoinSet};
use tracing::{Instrument, info_span};

use crate::{
    Config, Outcome,
    audit::{Audit, Subject},
    channels::Channels,
    describe,
    metrics::Metrics,
    panel::{Failure, Panel},
    rounds,
    store::Store,
};

/// The audits whose counts are remembered after their end.
const REMEMBERED: usize = 256;

pub struct Shared {
    pub config: Config,
    pub folder: PathBuf,
    pub member: Member,
    pub key: Arc<SecretKey>,
    pub simulated: bool,
    pub channels: Channels,
    /// Of what arrives, and of what leaves.
    pub taps: [Option<Arc<Tap>>; 2],
    pub audits: Mutex<BTreeMap<Subject, Arc<Audit>>>,
    pub imported: Mutex<BTreeMap<IpNet, Steered>>,
    /// It does disk I/O, so it is locked on blocking threads only.
    pub store: Mutex<Store>,
    pub outcomes: broadcast::Sender<Outcome>,
    pub metrics: Metrics,
    /// Absent once the audits have been stopped.
    pub tasks: Mutex<Option<JoinSet<()>>>,
    /// Held while rounds are recorded.
    pub recorder: tokio::sync::Mutex<()>,
}

impl Shared {
    pub fn tap(&self, subject: Subject) -> Option<&Arc<Tap>> {
        self.taps[usize::from(subject.neighbour)].as_ref()
    }

    pub fn audit(&self, subject: Subject) -> Option<Arc<Audit>> {
        self.audits.lock().get(&subject).cloned()
    }

    /// Starts an audit or brings it up to date. Without a tap it only keeps the roster.
    pub fn follow(
        self: &Arc<Self>,
        subject: Subject,
        victim: &ixward_directory::Member,
        roster: &Roster,
    ) -> Arc<Audit> {
        let mut audits = self.audits.lock();
        if !audits.contains_key(&subject) {
            forget_oldest(&mut audits);
        }
        let audit = audits.entry(subject).or_insert_with(|| Arc::new(Audit::new(subject))).clone();
        audit.follow(describe::member(victim), roster);
        if let Some(tap) = self.tap(subject)
            && audit.target.send_if_modified(|target| !std::mem::replace(&mut target.has_task, true))
        {
            let span = info_span!("audit", prefix = %subject.prefix, role = subject.role_name());
            self.spawn(rounds::run(self.clone(), audit.clone(), tap.clone()).instrument(span));
        }
        audit
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(tasks) = &mut *self.tasks.lock() {
            while tasks.try_join_next().is_some() {}
            tasks.spawn(task);
        }
    }

    /// Attests the instances, and holds them to the configured terms. The auditor accepts no rules yet.
    pub async fn begin(&self, subject: Subject, panel: &Panel) -> Result<(Auditor, Terms), Failure> {
        let records = serde_json::to_vec(&panel.attest().await?).expect("every key is a string");
        let failed = |why| (panel.macs()[0], why);
        let neighbour =
            subject.neighbour.then(|| self.config.mac(&self.member.record())).transpose().map_err(failed)?;
        let terms = self.config.terms(Scope { prefix: subject.prefix, neighbour }, panel.instances(), records);
        let auditor = Auditor::new(terms.clone(), [0; 32]).map_err(|why| failed(why.into()))?;
        Ok((auditor, terms))
    }
}

fn forget_oldest(audits: &mut BTreeMap<Subject, Arc<Audit>>) {
    let end = |(subject, audit): (&Subject, &Arc<Audit>)| {
        let target = audit.target.borrow();
        (target.roster.is_none() && !target.has_task).then_some((target.changed, *subject))
    };
    let mut ended: Vec<_> = audits.iter().filter_map(end).collect();
    ended.sort();
    ended.iter().rev().skip(REMEMBERED).for_each(|(_, subject)| _ = audits.remove(subject));
}
