//! Following the directory file as the operators publish new versions.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use ixward_directory::{Directory, Operators, PublicKey, SignedDirectory};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{accepted::Accepted, read_directory};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const DAY_SECONDS: u64 = 24 * 60 * 60;
const WARNING_DAYS: u64 = 14;

/// The `directory` section of a service's configuration.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct DirectoryConfig {
    /// The signed directory.
    pub file: PathBuf,
    /// The key with which the exchange signs.
    pub exchange_key: PublicKey,
    /// The key with which the partner signs.
    pub partner_key: PublicKey,
    /// Where to keep the newest accepted version. By default `directory.accepted`, beside the configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<PathBuf>,
}

/// Verifies the directory, and then follows its file until the last receiver is dropped. Relative paths start at
/// `base`.
///
/// A file that is bad, or does not follow the newest accepted version, is logged and changes nothing, even across a
/// restart. A directory that expires with no successor stays in the channel: see [`Directory::is_expired`].
pub fn watch_directory(config: &DirectoryConfig, base: &Path) -> Result<watch::Receiver<Arc<Directory>>> {
    let file = base.join(&config.file);
    let accepted = Accepted {
        path: base.join(config.accepted.as_deref().unwrap_or(Path::new("directory.accepted"))),
        operators: Operators { exchange: config.exchange_key, partner: config.partner_key },
    };
    let mut watcher = Watcher { seen: stamp(&file), file, accepted, warned: None };
    let (sender, receiver) = watch::channel(Arc::new(watcher.start()?));
    // A thread, because a hung file system must not hold up a runtime's worker.
    let follow = move || {
        while !sender.is_closed() {
            watcher.poll(&sender);
            thread::sleep(POLL_INTERVAL);
        }
    };
    thread::Builder::new().name("directory".into()).spawn(follow).context("cannot start following the directory")?;
    Ok(receiver)
}

struct Watcher {
    file: PathBuf,
    accepted: Accepted,
    seen: Option<Stamp>,
    /// The version, and the days that it had left, at the last word about expiry.
    warned: Option<(u64, u64)>,
}

impl Watcher {
    fn start(&self) -> Result<Directory> {
        let copy = self.accepted.load()?;
        match (self.read(copy.as_ref()), copy) {
            (Ok((signed, directory)), _) => self.accepted.keep(&signed, directory.version()).map(|()| directory),
            (Err(error), Some(copy)) if !copy.is_expired(SystemTime::now()) => {
                let (error, path) = (format!("{error:#}"), self.accepted.path.display());
                tracing::warn!(error, copy = %path, version = copy.version(), "starting with the accepted directory");
                Ok(copy)
            }
            (Err(error), _) => Err(error),
        }
    }

    fn poll(&mut self, sender: &watch::Sender<Arc<Directory>>) {
        let current = sender.borrow().clone();
        self.warn_of_expiry(&current);
        let stamp = stamp(&self.file);
        if std::mem::replace(&mut self.seen, stamp) == stamp {
            return;
        }
        match self.read(Some(&current)) {
            Ok((_, next)) if next.version() == current.version() => {}
            Ok((signed, next)) => {
                // A full disk must not keep a removed key alive, so the new version counts even without its copy.
                if let Err(error) = self.accepted.keep(&signed, next.version()) {
                    tracing::error!(error = format!("{error:#}"), "a restart could go back to an older directory");
                }
                tracing::info!(version = next.version(), members = next.members().len(), "accepted a new directory");
                sender.send_replace(Arc::new(next));
            }
            Err(error) => {
                tracing::warn!(
                    error = format!("{error:#}"),
                    version = current.version(),
                    "keeping the current directory"
                );
            }
        }
    }

    fn read(&self, previous: Option<&Directory>) -> Result<(SignedDirectory, Directory)> {
        let signed = read_directory(&self.file)?;
        let name = || self.file.display().to_string();
        let directory = signed.verify(&self.accepted.operators, SystemTime::now()).with_context(name)?;
        previous.map_or(Ok(()), |previous| directory.follows(previous)).with_context(name)?;
        Ok((signed, directory))
    }

    /// Speaks once a day while expiry is near, and once more when it comes.
    fn warn_of_expiry(&mut self, directory: &Directory) {
        let left = directory.expires().duration_since(SystemTime::now());
        let (version, days) = (directory.version(), left.map_or(0, |left| left.as_secs() / DAY_SECONDS + 1));
        if days > WARNING_DAYS || self.warned.replace((version, days)) == Some((version, days)) {
            return;
        }
        let expires = humantime::format_rfc3339_seconds(directory.expires());
        if days == 0 {
            tracing::error!(version, %expires, "the directory has expired: both operators must sign a new version");
        } else {
            tracing::warn!(version, %expires, "the directory expires soon: both operators must sign a new version");
        }
    }
}

/// Device, inode, size and change time. Following links, it differs after a write, a rename or a swapped link.
type Stamp = (u64, u64, u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
