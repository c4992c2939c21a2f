//! Following the directory, in a file or at the registries.

mod accepted;
mod config;
mod file;
mod registry;

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use ixward_directory::{Directory, PublicKey, SecretKey, Verifier};
use ixward_transport::ControlPath;
use tokio::{sync::watch, task::JoinSet, time::interval};

use self::{accepted::Accepted, registry::Follower};
pub use self::{
    config::{DirectoryConfig, Source},
    registry::{MAX_WATCH_BYTES, WATCH_PROTOCOL},
};

const DAY_SECONDS: u64 = 24 * 60 * 60;
/// Registries sign for 14 days and renew daily, so this is reached only when renewal has failed.
const WARNING_DAYS: u64 = 7;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(10);

/// Verifies the directory, and then follows it until the last receiver is dropped. Relative paths start at `base`.
///
/// With a file, it fails unless that or the accepted copy is good. With registries, to which it proves `key`, it waits
/// until the copy or one of them has a directory in force that lists the key.
///
/// A directory that is bad, or does not follow the newest accepted version, is logged and changes nothing, even across
/// a restart. A revocation comes as the same version again. A directory that expires with no successor stays in the
/// channel: see [`Directory::is_expired`].
pub async fn watch_directory(
    config: &DirectoryConfig,
    base: &Path,
    key: &Arc<SecretKey>,
) -> Result<watch::Receiver<Arc<Directory>>> {
    watch_directory_by(ControlPath::default(), config, base, key).await
}

/// [`watch_directory`], with the registries dialled by this path.
pub async fn watch_directory_by(
    control_path: ControlPath,
    config: &DirectoryConfig,
    base: &Path,
    key: &Arc<SecretKey>,
) -> Result<watch::Receiver<Arc<Directory>>> {
    let source = config.source(base)?;
    follow(control_path, source, Arc::new(Accepted::load(config.accepted(base), &config.operators())?), key).await
}

/// The first directory that [`watch_directory`] would give to a service with no copy. It writes nothing.
pub async fn first_directory(config: &DirectoryConfig, key: &Arc<SecretKey>) -> Result<Arc<Directory>> {
    let accepted = Arc::new(Accepted::in_memory(Verifier::new(&config.operators())));
    Ok(follow(ControlPath::default(), config.source(Path::new(""))?, accepted, key).await?.borrow().clone())
}

async fn follow(
    control_path: ControlPath,
    source: Source,
    accepted: Arc<Accepted>,
    key: &Arc<SecretKey>,
) -> Result<watch::Receiver<Arc<Directory>>> {
    let mut followers = JoinSet::new();
    let needed = match source {
        Source::File(path) => file::follow(path, &accepted).map(|()| None)?,
        Source::Registries(registries) => {
            for registry in registries {
                followers
                    .spawn(Follower { control_path, registry, key: key.clone(), accepted: accepted.clone() }.run());
            }
            Some(key.public())
        }
    };
    let mut newest = accepted.newest.subscribe();
    let first = loop {
        match usable(newest.borrow_and_update().clone(), needed) {
            Ok(directory) => break directory,
            Err(reason) => tracing::warn!(reason, key = %key.public(), "waiting for a directory that lists this key"),
        }
        newest.changed().await?;
    };
    let (sender, receiver) = watch::channel(first);
    tokio::spawn(async move {
        relay(newest, sender).await;
        drop((followers, accepted));
    });
    Ok(receiver)
}

fn usable(directory: Option<Arc<Directory>>, needed: Option<PublicKey>) -> Result<Arc<Directory>, String> {
    let directory = directory.ok_or("there is no accepted copy, and no registry has sent one yet")?;
    let Some(key) = needed else { return Ok(directory) };
    directory.check_expiry(SystemTime::now()).map_err(|error| error.to_string())?;
    if directory.lists(&key) {
        Ok(directory)
    } else if directory.revoked().contains(&key) {
        Err("the key is revoked: enrol a new one".into())
    } else {
        Err(format!("version {} does not list it", directory.version()))
    }
}

/// Passes each directory on while anybody listens.
async fn relay(mut newest: watch::Receiver<Option<Arc<Directory>>>, sender: watch::Sender<Arc<Directory>>) {
    let (mut ticks, mut warned) = (interval(EXPIRY_INTERVAL), None);
    loop {
        tokio::select! {
            Ok(()) = newest.changed() => {
                if let Some(directory) = newest.borrow_and_update().clone() {
                    sender.send_replace(directory);
                }
            }
            _ = ticks.tick() => warn_of_expiry(&sender.borrow(), &mut warned),
            () = sender.closed() => return,
        }
    }
}

/// Speaks once a day while expiry is near, and once more when it comes. `warned` is the version, and the days that it
/// had left, at the last word.
fn warn_of_expiry(directory: &Directory, warned: &mut Option<(u64, u64)>) {
    let left = directory.expires().duration_since(SystemTime::now());
    let (version, days) = (directory.version(), left.map_or(0, |left| left.as_secs() / DAY_SECONDS + 1));
    if days > WARNING_DAYS || warned.replace((version, days)) == Some((version, days)) {
        return;
    }
    let expires = humantime::format_rfc3339_seconds(directory.expires());
    if days == 0 {
        tracing::error!(version, %expires, "the directory has expired: both operators must sign a new version");
    } else {
        tracing::warn!(version, %expires, "the directory expires soon: both operators must sign a new version");
    }
}
