//! Following the import policy's file.

mod api;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Context;
pub use api::add_service;
use ixward_member::Member;
use ixward_proto::agent::PolicySummary;
use ixward_ranking::ImportPolicy;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tracing::{info, warn};

use crate::metrics;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_BYTES: usize = 16 << 20;

/// A policy that has been read, and is not yet in force.
pub struct PolicyFile {
    path: PathBuf,
    contents: Option<Vec<u8>>,
    policy: ImportPolicy,
}

/// A file that is being followed. Its lock is held across reads and writes of the file, so no async task takes it.
pub struct Followed {
    path: PathBuf,
    member: Member,
    is_valid: Gauge,
    /// What the file held when it was last put in force, or refused.
    loaded: Option<Vec<u8>>,
    in_force: PolicySummary,
}

impl Followed {
    fn apply(&mut self, contents: Option<Vec<u8>>, policy: anyhow::Result<ImportPolicy>) {
        self.loaded = contents;
        self.is_valid.set(policy.is_ok().into());
        match policy {
            Ok(policy) => {
                self.in_force = summary(&policy);
                self.member.set_import_policy(policy);
                info!(rules = self.in_force.rules, "the import policy is in force");
            }
            Err(error) => warn!("keeping the import policy that is in force: {error:#}"),
        }
    }
}

impl PolicyFile {
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let contents = read(&path).ok();
        Ok(Self { policy: ixward_service::load_config(&path)?, contents, path })
    }

    /// Puts the policy in force, and then each later one: when the file has changed, and at each of `reloads`.
    pub fn follow(
        self,
        member: Member,
        reloads: Receiver<()>,
        registry: &mut Registry,
    ) -> anyhow::Result<Arc<Mutex<Followed>>> {
        let Self { path, contents, policy } = self;
        let is_valid = metrics::add(registry, "import_policy_valid", "Whether the policy's file is in force");
        let mut followed = Followed { path, member, is_valid, loaded: None, in_force: PolicySummary::default() };
        let mut previous = contents.clone();
        followed.apply(contents, Ok(policy));
        let followed = Arc::new(Mutex::new(followed));
        let shared = followed.clone();
        let poll = move || {
            while let wake @ (Ok(()) | Err(RecvTimeoutError::Timeout)) = reloads.recv_timeout(POLL_INTERVAL) {
                let mut followed = shared.lock();
                let current = read(&followed.path).ok();
                // The first half of a policy may be a valid policy, so a change counts once it has been seen twice.
                if wake.is_ok() || (current == previous && current != followed.loaded) {
                    let policy = ixward_service::load_config(&followed.path);
                    followed.apply(current.clone(), policy);
                }
                previous = current;
            }
        };
        // A thread, because a hung file system must not hold up a runtime's worker.
        thread::Builder::new().name("import-policy".into()).spawn(poll).context("cannot follow the import policy")?;
        Ok(followed)
    }
}

/// What the path leads to now. It shows a write, a rename and a swapped symbolic link alike.
fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    ixward_service::read_bounded(path, MAX_BYTES)
}

fn summary(policy: &ImportPolicy) -> PolicySummary {
    PolicySummary { rules: policy.rule_count() as u32, load_first: policy.load_first() }
}
