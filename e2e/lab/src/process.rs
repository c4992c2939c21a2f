//! Running commands and daemons, and waiting for what they do.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Generous, because a loaded machine is not a failure.
const PATIENCE: Duration = Duration::from_secs(90);
/// Most attempts start processes, which must not crowd out the work that is awaited.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Repeats `attempt` until it succeeds. If it never does, returns its last error.
pub fn eventually<T>(awaited: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(_) if start.elapsed() < PATIENCE => {
                thread::sleep((start.elapsed() / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE))
            }
            outcome => return outcome.with_context(|| format!("waited {PATIENCE:?} for {awaited}")),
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
pub(crate) struct Daemon(pub(crate) Child);

impl Daemon {
    pub(crate) fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        Ok(Self(child.with_context(|| format!("cannot run {command:?}"))?))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
