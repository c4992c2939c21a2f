//! Traffic between the lab's hosts. Each host routes it by its own table, which has no way out of the sandbox.

mod numbered;
mod packets;
mod stream;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use parking_lot::{Mutex, MutexGuard};

pub use self::numbered::Numbered;
pub use self::packets::{captured, later_fragments, syn_flows, udp_flows};
pub use self::stream::Stream;
pub use self::transfer::Transfer;

const TICK: Duration = Duration::from_millis(20);
const LONGEST_RUN: Duration = Duration::from_secs(600);

/// A thread that sends a little at each tick, until it is dropped. It never catches up in a burst.
pub(crate) struct Pacer {
    state: Arc<State>,
    thread: Option<JoinHandle<Result<()>>>,
}

#[derive(Default)]
struct State {
    stopped: AtomicBool,
    paused: AtomicBool,
    /// Beyond [`LONGEST_RUN`].
    extension: Mutex<Duration>,
    sent: Mutex<u64>,
    failure: Mutex<Option<String>>,
}

impl Pacer {
    /// `send` is told how much has been sent, and returns how much more it sent.
    pub(crate) fn start(mut send: impl FnMut(u64) -> Result<u64> + Send + 'static) -> Self {
        let (state, start) = (Arc::new(State::default()), Instant::now());
        let shared = state.clone();
        let thread = thread::spawn(move || {
            while !shared.stopped.load(Relaxed) {
                let limit = LONGEST_RUN + *shared.extension.lock();
                ensure!(start.elapsed() < limit, "the traffic ended after {limit:?}");
                if !shared.paused.load(Relaxed) {
                    let mut sent = shared.sent.lock();
                    *sent += send(*sent).inspect_err(|error| *shared.failure.lock() = Some(format!("{error:#}")))?;
                }
                thread::sleep(TICK);
            }
            Ok(())
        });
        Self { state, thread: Some(thread) }
    }

    /// Nothing more is sent while this is held.
    pub(crate) fn sent(&self) -> MutexGuard<'_, u64> {
        self.state.sent.lock()
    }

    fn check(&self) -> Result<()> {
        let failure = self.state.failure.lock();
        failure.as_ref().map_or(Ok(()), |failure| Err(anyhow!("the traffic has ended: {failure}")))
    }

    /// Returns how much was sent in all.
    pub(crate) fn stop(&mut self) -> Result<u64> {
        self.state.stopped.store(true, Relaxed);
        self.thread.take().map_or(Ok(()), join)?;
        Ok(*self.sent())
    }
}

impl Drop for Pacer {
    fn drop(&mut self) {
        self.state.stopped.store(true, Relaxed);
    }
}

fn join<T>(thread: JoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread of the traffic panicked"))?
}
