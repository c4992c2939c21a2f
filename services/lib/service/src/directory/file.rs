//! Following a directory file as the operators publish new versions.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};

use super::accepted::Accepted;
use crate::read_directory;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Offers the file now, and again after each change for as long as `accepted` has other owners. It fails if that
/// leaves no directory in force.
pub(super) fn follow(file: PathBuf, accepted: &Arc<Accepted>) -> Result<()> {
    let mut seen = stamp(&file);
    if let Err(error) = offer(&file, accepted) {
        if accepted.newest.borrow().as_ref().is_none_or(|copy| copy.is_expired(SystemTime::now())) {
            return Err(error);
        }
        let error = format!("{error:#}");
        tracing::warn!(error, version = accepted.version(), "starting with the accepted directory");
    }
    let accepted = Arc::downgrade(accepted);
    let poll = move || {
        loop {
            thread::sleep(POLL_INTERVAL);
            let Some(accepted) = accepted.upgrade() else { break };
            let now = stamp(&file);
            if std::mem::replace(&mut seen, now) != now
                && let Err(error) = offer(&file, &accepted)
            {
                let (error, version) = (format!("{error:#}"), accepted.version());
                tracing::warn!(error, version, "keeping the current directory");
            }
        }
    };
    // A thread, because a hung file system must not hold up a runtime's worker.
    thread::Builder::new()
        .name("directory".into())
        .spawn(poll)
        .map(drop)
        .context("cannot start following the directory")
}

fn offer(file: &Path, accepted: &Accepted) -> Result<()> {
    accepted.offer(&read_directory(file)?).with_context(|| file.display().to_string())
}

/// Device, inode, size and change time. Following links, it differs after a write, a rename or a swapped link.
fn stamp(path: &Path) -> Option<(u64, u64, u64, i64, i64)> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
