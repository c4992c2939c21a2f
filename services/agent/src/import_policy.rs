//! Following the import policy's file.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use ixward_member::Member;
use ixward_ranking::ImportPolicy;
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

impl PolicyFile {
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let contents = contents(&path);
        Ok(Self { policy: ixward_service::load_config(&path)?, contents, path })
    }

    /// Puts the policy in force, and then each later one: when the file has changed, and at each of `reloads`.
    pub fn follow(self, member: Member, reloads: Receiver<()>, registry: &mut Registry) -> anyhow::Result<()> {
        let Self { path, contents: mut loaded, policy } = self;
        let is_valid: Gauge = metrics::add(registry, "import_policy_valid", "Whether the policy's file is in force");
        let apply = move |policy: anyhow::Result<ImportPolicy>| {
            is_valid.set(policy.is_ok().into());
            match policy {
                Ok(policy) => {
                    let rules = policy.rule_count();
                    member.set_import_policy(policy);
                    info!(rules, "the import policy is in force");
                }
                Err(error) => warn!("keeping the import policy that is in force: {error:#}"),
            }
        };
        apply(Ok(policy));
        let mut previous = loaded.clone();
        let poll = move || {
            while let wake @ (Ok(()) | Err(RecvTimeoutError::Timeout)) = reloads.recv_timeout(POLL_INTERVAL) {
                let current = contents(&path);
                // The first half of a policy may be a valid policy, so a change counts once it has been seen twice.
                if wake.is_ok() || (current == previous && current != loaded) {
                    loaded.clone_from(&current);
                    apply(ixward_service::load_config(&path));
                }
                previous = current;
            }
        };
        // A thread, because a hung file system must not hold up a runtime's worker.
        thread::Builder::new()
            .name("import-policy".into())
            .spawn(poll)
            .map(drop)
            .context("cannot follow the import policy")
    }
}

/// What the path leads to now. It shows a write, a rename and a swapped symbolic link alike.
fn contents(path: &Path) -> Option<Vec<u8>> {
    ixward_service::read_bounded(path, MAX_BYTES).ok()
}
