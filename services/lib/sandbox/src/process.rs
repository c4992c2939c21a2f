//! Running commands and daemons, and waiting for what they do.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

/// Generous, because a loaded machine is not a failure.
const PATIENCE: Duration = Duration::from_secs(90);
/// Most attempts start processes, which must not crowd out the work that is awaited.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Repeats `attempt` until it succeeds. If it never does, returns its last error.
pub fn eventually<T>(awaited: &str, attempt: impl FnMut() -> Result<T>) -> Result<T> {
    eventually_after(Duration::ZERO, awaited, attempt)
}

/// [`eventually`], for something that a timer may put off for so long.
pub fn eventually_after<T>(timer: Duration, awaited: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let (start, patience) = (Instant::now(), timer + PATIENCE);
    loop {
        match attempt() {
            Err(_) if start.elapsed() < patience => {
                thread::sleep((start.elapsed() / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE))
            }
            outcome => return outcome.with_context(|| format!("waited {patience:?} for {awaited}")),
        }
    }
}

/// Runs a command that has to succeed, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {}{}", printed, complaint.trim_end());
    Ok(printed.into_owned())
}

/// A process that is killed when dropped.
pub struct Daemon(pub Child);

impl Daemon {
    /// Appends what it prints to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        Ok(Self(child.with_context(|| format!("cannot run {command:?}"))?))
    }

    /// Sends it a signal, and waits for it to end.
    pub fn stop(mut self, signal: Signal) -> Result<()> {
        kill_process(Pid::from_child(&self.0), signal)?;
        eventually("a daemon to end", || self.0.try_wait()?.map(drop).context("it still runs"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
