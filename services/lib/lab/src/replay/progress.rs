//! Progress on standard error: a bar on a terminal, and otherwise a line every few seconds.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use tokio::sync::watch;

const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(3);

/// How far a replay has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// What it is doing, such as "replaying".
    pub stage: &'static str,
    /// How much of that is done, from 0 to 1, if that is known.
    pub fraction: Option<f64>,
}

/// Runs `work` and shows the progress that it reports.
pub async fn show_progress<T>(
    work: impl AsyncFnOnce(&watch::Sender<Progress>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let style = ProgressStyle::with_template("{msg:<26} {wide_bar} {elapsed:>4}")?;
    let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
    let progress = watch::Sender::default();
    let started = Instant::now();
    let mut work = std::pin::pin!(work(&progress));
    loop {
        let interval = if bar.is_hidden() { LINE_INTERVAL } else { BAR_INTERVAL };
        if let Ok(outcome) = tokio::time::timeout(interval, &mut work).await {
            return outcome;
        }
        let Progress { stage, fraction } = *progress.borrow();
        let percent = fraction.map(|fraction| (fraction * 100.0) as u64);
        let message = percent.map_or_else(|| stage.into(), |percent| format!("{stage}: {percent}%"));
        if bar.is_hidden() {
            let _ = writeln!(io::stderr(), "[{} s] {message}", started.elapsed().as_secs());
        } else {
            percent.into_iter().for_each(|percent| bar.set_position(percent));
            bar.set_message(message);
        }
    }
}
