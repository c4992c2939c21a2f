//! Following the directory, the clock and the tunnel's own state.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ixward_directory::SecretKey;
use ixward_proto::surelink::Status;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Tunnel;
use super::links::Links;
use super::wording::progress;

const TICK: Duration = Duration::from_secs(1);
const SUPERVISION: Duration = Duration::from_millis(250);

/// A directory file that is missing or bad does not stop the tunnel, which has stock peers to carry and a status to show.
pub async fn follow_directory(tunnel: &Arc<Tunnel>, key: &Arc<SecretKey>) -> Infallible {
    let ticking = async {
        loop {
            sleep(TICK).await;
            tunnel.change(Links::tick).await;
        }
    };
    let following = async {
        loop {
            match ixward_service::watch_directory(&tunnel.config.directory, &tunnel.config.folder, key).await {
                Ok(mut directories) => {
                    directories.mark_changed();
                    while directories.changed().await.is_ok() {
                        let directory = directories.borrow_and_update().clone();
                        tunnel.change(|links| links.set_directory(Ok(directory))).await;
                    }
                }
                Err(error) => tunnel.change(move |links| links.set_directory(Err(format!("{error:#}")))).await,
            }
            sleep(TICK).await;
        }
    };
    tokio::select! {
        never = ticking => never,
        never = following => never,
    }
}

/// Logs each change of state, and keeps `ready`. It returns only if the data plane fails.
pub async fn supervise(tunnel: &Tunnel, ready: watch::Sender<bool>) -> Result<()> {
    let (mut views, mut before) = (tunnel.view.clone(), HashSet::new());
    loop {
        ensure!(tunnel.plane.status().running, "a thread of the data plane has failed");
        let status = tunnel.status();
        let is_ready = tunnel.view().own.is_some() && tunnel.keying.daemon().running;
        ready.send_if_modified(|ready| std::mem::replace(ready, is_ready) != is_ready);
        let facts = facts(&status);
        for fact in facts.iter().filter(|fact| !before.contains(*fact)) {
            let Fact { link, path, is_warning, text } = fact;
            let [link, path] = [link, path].map(|name| Some(name.as_str()).filter(|name| !name.is_empty()));
            if *is_warning { tracing::warn!(link, path, "{text}") } else { tracing::info!(link, path, "{text}") }
        }
        before = facts.into_iter().collect();
        let _ = timeout(SUPERVISION, views.changed()).await;
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Fact {
    link: String,
    path: String,
    is_warning: bool,
    text: String,
}

/// The parts of a status that are states, and not figures. The monitor logs its own verdicts.
pub fn facts(status: &Status) -> Vec<Fact> {
    let fact = |link: &str, path: &str, is_warning, text: &str| Fact {
        link: link.into(),
        path: path.into(),
        is_warning,
        text: text.into(),
    };
    let mut facts: Vec<_> = status.warnings.iter().map(|warning| fact("", "", true, warning)).collect();
    let asks = |asn| format!("AS{asn} asks for a link");
    facts.extend(status.askers.iter().map(|asker| fact("", "", false, &asks(asker.asn))));
    for link in &status.links {
        facts.extend(link.warnings.iter().map(|warning| fact(&link.name, "", true, warning)));
        facts.extend(link.paths.is_empty().then(|| fact(&link.name, "", true, &link.reason)));
        for path in &link.paths {
            facts.push(fact(&link.name, &path.name, false, progress(path)));
        }
    }
    facts
}
