//! Runs a member's audits of the filter: of its own prefixes as their victim, and of what it sends to others' as their
//! neighbour. See docs/auditing.md.

mod audit;
mod channels;
mod config;
mod describe;
mod findings;
mod metrics;
mod neighbour;
mod panel;
mod recording;
mod report;
mod rounds;
mod rules;
mod service;
mod shared;
mod store;
mod turns;

use std::{panic, path::Path, sync::Arc};

use anyhow::{Context, Result};
pub use config::Config;
use ipnet::IpNet;
use ixward_attest::Policy;
use ixward_audit::{Instance, Role, Verdict};
use ixward_directory::SecretKey;
use ixward_member::Member;
use ixward_proto::agent::{AuditSummary, audit_service_server::AuditServiceServer};
use ixward_steering::Roster;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
pub use report::{Checked, MAX_REPORT_BYTES, check};
use tokio::{sync::broadcast, task::JoinSet};
use tonic::service::Routes;

use self::{audit::Subject, channels::Channels, metrics::Metrics, service::Service, shared::Shared, store::Store};

const QUEUED_OUTCOMES: usize = 1024;

/// One round of the audit of an own prefix.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The protected prefix.
    pub prefix: IpNet,
    /// Those that it is about. After a move they are no longer the roster's.
    pub instances: Vec<Instance>,
    /// What it found.
    pub verdict: Verdict,
}

/// A member's audits. They stop when the last clone is dropped.
#[derive(Clone)]
pub struct Audits(Arc<Running>);

struct Running(Arc<Shared>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.tasks.lock().take();
    }
}

impl Audits {
    /// Opens the taps, and audits as a neighbour from now on. Reports are kept in `folder`.
    pub fn start(
        config: Config,
        folder: &Path,
        member: Member,
        key: Arc<SecretKey>,
        policy: Policy,
        registry: &mut Registry,
    ) -> Result<Self> {
        config.check()?;
        let open = |role| config.open_tap(role, &member.record()).context("the filter cannot be audited");
        let taps = [open(Role::Victim)?, open(Role::Neighbour)?].map(|tap| tap.map(Arc::new));
        let (store, metrics) = (Store::open(folder.into(), config.retention), Metrics::new(registry));
        metrics.kept_bytes.set(store.bytes() as i64);
        let shared = Arc::new(Shared {
            config,
            folder: folder.into(),
            simulated: policy.test_root.is_some(),
            channels: Channels::new(member.clone(), key.clone(), policy),
            member,
            key,
            taps,
            audits: Mutex::default(),
            imported: Mutex::default(),
            store: Mutex::new(store),
            outcomes: broadcast::Sender::new(QUEUED_OUTCOMES),
            metrics,
            tasks: Mutex::new(Some(JoinSet::new())),
            recorder: ().into(),
        });
        if let [_, Some(tap)] = &shared.taps {
            shared.spawn(neighbour::run(shared.clone(), tap.clone()));
        }
        Ok(Self(Arc::new(Running(shared))))
    }

    /// The MAC that the taps watch, and so the one that instances must deliver to.
    pub fn mac(&self) -> Result<[u8; 6]> {
        self.shared().config.mac(&self.shared().member.record())
    }

    /// Audits an own prefix against a roster whose instances all have its rules, or ends that audit.
    pub fn follow(&self, prefix: IpNet, roster: Option<&Roster>) {
        let (shared, subject) = (self.shared(), Subject::own(prefix));
        match roster {
            Some(roster) => _ = shared.follow(subject, &shared.member.record(), roster),
            None => _ = shared.audit(subject).inspect(|audit| audit.end()),
        }
    }

    /// Forgets what an own prefix's audit found under an earlier contract. Its kept reports stay.
    pub fn start_afresh(&self, prefix: IpNet) {
        if let Some(audit) = self.shared().audit(Subject::own(prefix)) {
            *audit.summary.lock() = AuditSummary::default();
        }
    }

    /// Says that these rules are about to be sent, or to be kept after all. The old ones stay right for a few seconds, or
    /// until a roster names the new.
    pub fn expect_rules(&self, prefix: IpNet, hash: [u8; 32]) {
        if let Some(audit) = self.shared().audit(Subject::own(prefix)) {
            audit.target.send_modify(|target| target.rules.expect(hash, ixward_tap::now()));
        }
    }

    /// The rounds of the own prefixes. Those of a neighbour's audits are passed on to nobody.
    pub fn outcomes(&self) -> broadcast::Receiver<Outcome> {
        self.shared().outcomes.subscribe()
    }

    /// What the audit of an own prefix has found under its contract. Absent without a tap.
    pub fn summary(&self, prefix: IpNet) -> Option<AuditSummary> {
        let (shared, subject) = (self.shared(), Subject::own(prefix));
        shared.tap(subject)?;
        let summary = shared.audit(subject).map(|audit| audit.present());
        Some(AuditSummary { simulated: shared.simulated, ..summary.unwrap_or_default() })
    }

    /// Adds `AuditService`.
    pub fn add_service(&self, routes: Routes) -> Routes {
        routes.add_service(AuditServiceServer::new(Service(self.shared().clone())))
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }
}

/// Keeps the disk, the tap's lock and signatures off the threads that serve BGP.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(payload)) => panic::resume_unwind(payload),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
