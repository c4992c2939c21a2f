//! One pass over an MRT file, decoded on a thread of its own.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Context, ensure};
use ixward_mrt::{Event, Reader};
use tokio::sync::{mpsc, watch};

use super::Progress;

const BATCH_EVENTS: usize = 512;
const QUEUED_BATCHES: usize = 4;

struct Batch {
    events: Vec<Event>,
    /// How much of the file has been read, from 0 to 1.
    fraction: f64,
}

/// Reading stops when this is dropped.
pub(super) struct Pass<'a> {
    batches: mpsc::Receiver<anyhow::Result<Batch>>,
    stage: &'static str,
    progress: &'a watch::Sender<Progress>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(path: &Path, stage: &'static str, progress: &'a watch::Sender<Progress>) -> Self {
        let (sender, batches) = mpsc::channel(QUEUED_BATCHES);
        let path = path.to_owned();
        tokio::task::spawn_blocking(move || {
            let last = send_batches(&path, &sender).with_context(|| format!("cannot replay {}", path.display()));
            let _ = sender.blocking_send(last.map(|()| Batch { events: Vec::new(), fraction: 1.0 }));
        });
        Self { batches, stage, progress }
    }

    /// The next few events, or `None` at the end of the file.
    pub(super) async fn next(&mut self) -> anyhow::Result<Option<Vec<Event>>> {
        let Batch { events, fraction } = self.batches.recv().await.context("the file's reader has failed")??;
        self.progress.send_replace(Progress { stage: self.stage, fraction: Some(fraction) });
        Ok(Some(events).filter(|events| !events.is_empty()))
    }
}

fn send_batches(path: &Path, sender: &mpsc::Sender<anyhow::Result<Batch>>) -> anyhow::Result<()> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is read twice, so it must be a regular file");
    let file = File::open(path)?;
    let mut reader = Reader::new(&file)?;
    loop {
        let events: Vec<_> = reader.by_ref().take(BATCH_EVENTS).collect::<Result<_, _>>()?;
        let fraction = (&file).stream_position()? as f64 / metadata.len() as f64;
        if events.is_empty() || sender.blocking_send(Ok(Batch { events, fraction })).is_err() {
            return Ok(());
        }
    }
}
