//! Benchmarks of the whole route server: real server processes, with every import filter on.

pub mod agent_memory;
mod bird;
pub mod console;
pub mod converge;
pub mod latency;
mod receiver;
pub mod scale;
mod speaker;
mod table;
mod testbed;

use std::time::{Duration, Instant};

use anyhow::ensure;
pub use bird::serve_bird;

/// Changes to a benchmark's size. A figure at another size says nothing about its target.
#[derive(Clone, Copy, clap::Args)]
pub struct Size {
    /// The number of members in a route server benchmark, in place of its own
    #[arg(long, value_parser = clap::value_parser!(u16).range(32..=4000))]
    members: Option<u16>,
    /// The number of routes in a route server benchmark, in place of its own
    #[arg(long, value_parser = clap::value_parser!(u32).range(30..=1_000_000))]
    routes: Option<u32>,
}

impl Size {
    pub fn members_or(self, default: usize) -> usize {
        self.members.map_or(default, usize::from)
    }

    fn routes_or(self, default: usize) -> usize {
        self.routes.map_or(default, |routes| routes as usize)
    }
}

/// Waits until `count` reaches `goal`, for as long as it keeps changing.
async fn reach(what: &str, goal: usize, mut count: impl FnMut() -> anyhow::Result<usize>) -> anyhow::Result<()> {
    const POLL_INTERVAL: Duration = Duration::from_millis(50);
    const PATIENCE: Duration = Duration::from_secs(120);
    let (mut last, mut since) = (0, Instant::now());
    loop {
        let current = count()?;
        if current >= goal {
            return Ok(());
        }
        if current != last {
            (last, since) = (current, Instant::now());
        }
        ensure!(since.elapsed() < PATIENCE, "the number of {what} is stuck at {current} of {goal}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
