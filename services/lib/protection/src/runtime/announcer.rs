//! Sees one prefix's steering through to the route servers and to the member's own program.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ipnet::IpNet;
use tokio::process::Command;
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::Context;
use crate::machine::Event;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(5);

/// A roster or a withdrawal that the member has been given.
#[derive(Clone, Copy)]
pub struct Change {
    pub serial: u64,
    pub next_hop: Option<IpAddr>,
}

/// Ends with its sender, after one try at the last change. A change that is overtaken while it waits is left out.
pub async fn run(context: Context, prefix: IpNet, mut changes: watch::Receiver<Change>) {
    let mut set = None;
    loop {
        let Change { serial, next_hop } = *changes.borrow_and_update();
        if set != Some(next_hop) {
            set = match context.program.set(prefix, next_hop).await {
                Ok(()) => Some(next_hop),
                Err(error) => {
                    context.tell(Event::ProgramFailed(prefix, format!("{error:#}"))).await;
                    None
                }
            };
        }
        let confirm_or_retry = async {
            if set.is_none() {
                return sleep(RETRY).await;
            }
            context.member.settled().await;
            context.tell(Event::Announced(prefix, serial)).await;
            std::future::pending().await
        };
        tokio::select! {
            changed = changes.changed() => if changed.is_err() { return },
            () = confirm_or_retry => {}
        }
    }
}

/// `on-steering`. It runs once at a time, in the order of the calls.
pub struct Program(Mutex<Option<PathBuf>>);

impl Program {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self(Mutex::new(path))
    }

    async fn set(&self, prefix: IpNet, next_hop: Option<IpAddr>) -> Result<()> {
        let Some(path) = &*self.0.lock().await else { return Ok(()) };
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

    /// Sets the direct path for `prefixes`, and never runs again.
    pub async fn finish(&self, prefixes: Vec<IpNet>) {
        let last = Self::new(self.0.lock().await.take());
        for prefix in prefixes {
            if let Err(error) = last.set(prefix, None).await {
                warn!("{error:#}");
            }
        }
    }
}
