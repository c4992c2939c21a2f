//! The threads that move packets.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{net::IpAddr, sync::Arc, thread};

use anyhow::{Context, Result, ensure};
use ixward_enclave::Mac;
use ixward_forwarder::{Announcements, Forwarder};
use ixward_packetio::Queue;
use ixward_rings::Ring;

use crate::metrics::Metrics;

/// How long a stop waits for the enclave, which may be gone.
const DRAIN: Duration = Duration::from_secs(1);
/// The polls between two looks at the clock. They take 40 ms if there is no traffic.
const POLLS: usize = 256;

/// Dropping it forwards what the enclave still has, and waits for the threads.
#[derive(Default)]
pub struct Forwarding {
    stop: Arc<AtomicBool>,
    threads: Vec<thread::JoinHandle<()>>,
}

impl Forwarding {
    pub fn start(
        queues: Vec<Queue>,
        rings: &'static [Ring],
        mac: Mac,
        addresses: &[IpAddr],
        metrics: &Metrics,
    ) -> Result<Self> {
        let mut forwarding = Self::default();
        for (index, (queue, ring)) in queues.into_iter().zip(rings).enumerate() {
            let (stop, addresses, count) = (forwarding.stop.clone(), addresses.to_vec(), metrics.of_queue(index));
            let work = move || {
                let mut forwarder = Forwarder::new(queue, ring, mac, &addresses);
                let mut announcements = (index == 0).then(Announcements::default);
                while !stop.load(Relaxed) {
                    if announcements.as_mut().is_some_and(|it| it.is_due(Instant::now())) {
                        forwarder.announce();
                    }
                    for _ in 0..POLLS {
                        let worked = count(forwarder.poll());
                        forwarder.pause(worked);
                    }
                }
                let deadline = Instant::now() + DRAIN;
                while forwarder.is_waiting() && Instant::now() < deadline {
                    let worked = count(forwarder.forward());
                    forwarder.pause(worked);
                }
            };
            let thread = thread::Builder::new().name(format!("queue-{index}")).spawn(work);
            forwarding.threads.push(thread.context("cannot start a thread for packets")?);
        }
        Ok(forwarding)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.threads.iter().any(thread::JoinHandle::is_finished), "a thread for packets has failed");
        Ok(())
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
