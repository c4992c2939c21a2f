//! Following the configuration's rule file.

use std::{path::Path, sync::Arc, time::Duration};

use tokio::{task::block_in_place, time::sleep};
use tracing::warn;

use super::{rules::Compiled, service::Service, store::read_rules};

/// A text counts once two readings agree, since half of a file may be a valid one that passes too much.
const READ_INTERVAL: Duration = Duration::from_millis(500);
/// With the readings, it keeps well within a party's usual quota of set-ups.
const RETRY_PAUSE: Duration = Duration::from_millis(1500);

/// The text that was last compiled, and what came of it.
type Latest = Option<(String, Result<Arc<Compiled>, String>)>;

pub async fn follow(path: &Path, service: &Service) {
    let (mut last_read, mut latest) = (None, None);
    loop {
        let read = block_in_place(|| read_rules(path)).map_err(|error| format!("{error:#}"));
        if last_read.replace(read.clone()).as_ref() == Some(&read) {
            let outcome = match read {
                Ok(text) => apply(text, &mut latest, service).await,
                Err(reason) => Err(reason),
            };
            let problem = outcome.err().map(|reason| format!("{} is not in force: {reason}", path.display()));
            let before = std::mem::replace(&mut *service.file_problem.lock(), problem.clone());
            if let Some(problem) = problem {
                if before.as_ref() != Some(&problem) {
                    warn!(problem, "the rules stay as they were");
                }
                sleep(RETRY_PAUSE).await;
            }
        }
        sleep(READ_INTERVAL).await;
    }
}

async fn apply(text: String, latest: &mut Latest, service: &Service) -> Result<(), String> {
    if service.view.borrow().rules.as_ref().is_some_and(|applied| applied.text == text) {
        *latest = None;
        return Ok(());
    }
    let compiled = match latest.take() {
        Some((known, compiled)) if known == text => compiled,
        _ => service.compile(text.clone()).await.map_err(|status| status.message().to_owned()),
    };
    *latest = Some((text, compiled.clone()));
    service.orders.place(Some(compiled?)).await.map_err(|status| status.message().to_owned())
}
