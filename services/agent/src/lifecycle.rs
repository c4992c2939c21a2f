//! Starting and stopping without losing a route (RFC 4724).

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ixward_member::Member;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::timeout;
use tracing::warn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The agent is expected back, so both sides keep its routes.
    Restart,
    /// Its routes are withdrawn on both sides.
    ForGood,
}

/// Catches SIGTERM, which is how a supervisor restarts or replaces a process, and SIGINT, from this call on.
pub fn stop_signal() -> io::Result<impl Future<Output = Stop>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => Stop::Restart,
            _ = interrupt.recv() => Stop::ForGood,
        }
    })
}

/// Catches SIGHUP from this call on, whether or not anyone listens.
pub fn reload_signal() -> io::Result<mpsc::Receiver<()>> {
    let (mut hangup, (sender, receiver)) = (signal(SignalKind::hangup())?, mpsc::sync_channel(1));
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            // One that is already waiting stands for this one too.
            let _ = sender.try_send(());
        }
    });
    Ok(receiver)
}

/// How much a starting agent may tell its neighbours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Nothing: a part of the table would move the router off the better routes that it has kept (RFC 4724 4.1).
    Deferring,
    /// The routes that there are, but no End-of-RIB, at which the router would drop the others.
    Partial,
    /// Everything.
    Whole,
}

/// Follows the agent's start, for as long as the future runs. Without the servers it moves on by timers, since a router
/// may keep stale routes for ever if no End-of-RIB comes.
pub fn progress(
    mut synchronised: watch::Receiver<bool>,
    restart_time: Duration,
    stale_time: Duration,
) -> (watch::Receiver<Progress>, impl Future<Output = ()>) {
    let (sender, receiver) = watch::channel(Progress::Deferring);
    let starting = async move {
        if timeout(restart_time, synchronised.wait_for(|&is| is)).await.is_err() {
            sender.send_replace(Progress::Partial);
            if timeout(stale_time.saturating_sub(restart_time), synchronised.wait_for(|&is| is)).await.is_err() {
                warn!("not synchronised within the stale time, so neighbours are told to drop an earlier run's routes");
            }
        }
        sender.send_replace(Progress::Whole);
    };
    (receiver, starting)
}

/// A share in the wait for every neighbour's first table. Until the last is released, the servers keep the routes of
/// the agent's earlier run. To drop a share is not to release it, so a second restart loses nothing either.
pub struct FirstTables {
    member: Member,
    unreleased: Arc<AtomicUsize>,
}

impl FirstTables {
    pub fn new(member: Member) -> Self {
        Self { member, unreleased: Arc::new(AtomicUsize::new(1)) }
    }

    pub fn share(&self) -> Self {
        self.unreleased.fetch_add(1, SeqCst);
        Self { member: self.member.clone(), unreleased: self.unreleased.clone() }
    }

    pub fn release(self) {
        if self.unreleased.fetch_sub(1, SeqCst) == 1 {
            self.member.router_is_complete();
        }
    }
}
