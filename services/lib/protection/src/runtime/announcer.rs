//! Sees one prefix's steering through to the route servers and to the member's own program.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ipnet::IpNet;
use ixward_member::Member;
use tokio::process::Command;
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};
use tracing::warn;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(5);

/// A roster or a withdrawal that the member has been given.
#[derive(Clone, Copy)]
pub struct Change {
    pub serial: u64,
    pub next_hop: Option<IpAddr>,
}

/// The serial of a change that has been seen through, or why the program has not set it.
pub type Outcome = Result<u64, String>;

/// Ends with its sender, after one try at the last change. A change that is overtaken while it waits is left out.
pub async fn run<Told: Future<Output = ()>>(
    member: Member,
    program: Arc<Program>,
    prefix: IpNet,
    mut changes: watch::Receiver<Change>,
    tell: impl Fn(Outcome) -> Told,
) {
    let mut set = None;
    loop {
        let Change { serial, next_hop } = *changes.borrow_and_update();
        if set != Some(next_hop) {
            set = match program.set(prefix, next_hop).await {
                Ok(()) => Some(next_hop),
                Err(error) => {
                    tell(Err(format!("{error:#}"))).await;
                    None
                }
            };
        }
        let confirm_or_retry = async {
            if set.is_none() {
                return sleep(RETRY).await;
            }
            member.settled().await;
            tell(Ok(serial)).await;
            std::future::pending().await
        };
        tokio::select! {
            changed = changes.changed() => if changed.is_err() { return },
            () = confirm_or_retry => {}
        }
    }
}

/// `on-steering`. It runs once at a time, in the order of the calls.
pub struct Program(Mutex<Option<Calls>>);

struct Calls {
    path: PathBuf,
    /// The prefixes that are not direct.
    next_hops: BTreeMap<IpNet, IpAddr>,
}

impl Program {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self(Mutex::new(path.map(|path| Calls { path, next_hops: BTreeMap::new() })))
    }

    async fn set(&self, prefix: IpNet, next_hop: Option<IpAddr>) -> Result<()> {
        let Some(Calls { path, next_hops }) = &mut *self.0.lock().await else { return Ok(()) };
        if let Some(next_hop) = next_hop {
            next_hops.insert(prefix, next_hop);
            return call(path, prefix, Some(next_hop)).await;
        }
        next_hops.remove(&prefix);
        call(path, prefix, None).await?;
        // A call is for a prefix and all inside it, so this one has undone part of any contract that it overlaps.
        for (&other, &next_hop) in
            next_hops.iter().filter(|(other, _)| other.contains(&prefix) || prefix.contains(*other))
        {
            call(path, other, Some(next_hop)).await?;
        }
        Ok(())
    }

    /// Sets the direct path for `prefixes`, and never runs again.
    pub async fn finish(&self, prefixes: Vec<IpNet>) {
        let Some(Calls { path, .. }) = self.0.lock().await.take() else { return };
        for prefix in prefixes {
            if let Err(error) = call(&path, prefix, None).await {
                warn!("{error:#}");
            }
        }
    }
}

async fn call(path: &Path, prefix: IpNet, next_hop: Option<IpAddr>) -> Result<()> {
    let next_hop = next_hop.map_or("direct".into(), |address| address.to_string());
    let mut command = Command::new(path);
    command.args([&prefix.to_string(), &next_hop]).stdin(Stdio::null()).kill_on_drop(true);
    let running = async {
        let ending = timeout(TIME_LIMIT, command.status()).await;
        let status = ending.ok().with_context(|| format!("it was killed after {TIME_LIMIT:?}"))??;
        ensure!(status.success(), "{status}");
        Ok(())
    };
    running.await.with_context(|| format!("`{} {prefix} {next_hop}` failed", path.display()))
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[tokio::test]
    async fn a_wider_contract_is_set_again_when_one_inside_it_ends() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("set-next-hop");
        fs::write(&path, "#!/bin/sh\necho \"$@\" >>\"$0.log\"\n").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        let (program, filter) = (Program::new(Some(path.clone())), Some([192, 0, 2, 200].into()));
        for (prefix, next_hop) in [("10.0.1.0/24", filter), ("10.0.0.0/22", filter), ("10.0.1.0/24", None)] {
            program.set(prefix.parse().unwrap(), next_hop).await.unwrap();
        }
        let calls = fs::read_to_string(path.with_extension("log")).unwrap();
        assert!(calls.ends_with("10.0.1.0/24 direct\n10.0.0.0/22 192.0.2.200\n"), "{calls}");
    }
}
