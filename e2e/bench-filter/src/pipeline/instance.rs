//! One queue of an instance: the forwarder on this thread, and the enclave's core on another.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs::File, os::fd::AsRawFd, panic::resume_unwind, thread, time::Instant};

use anyhow::{Result, anyhow, ensure};
use ixward_enclave::{Core, Mac};
use ixward_forwarder::Forwarder;
use ixward_packetio::Queue;
use ixward_rings::{Backoff, EnclaveSide, Ring};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::{
    busy::Busy,
    port::{Port, Watcher},
    tape::Record,
};

pub struct Instance {
    forwarder: Forwarder<'static>,
    ring: Apart<EnclaveSide<'static>>,
}

/// In cache lines of its own, since the enclave's thread is really in another process.
#[repr(align(128))]
struct Apart<T>(T);

/// Nanoseconds for each frame.
#[derive(Clone, Copy)]
pub struct Times {
    pub host: f64,
    pub enclave: f64,
    /// By the clock on the wall.
    pub elapsed: f64,
}

impl Times {
    pub fn cpu(&self) -> f64 {
        self.host + self.enclave
    }
}

impl Instance {
    pub fn new(queue: Queue, mac: Mac) -> Result<Self> {
        let memory = File::from(memfd_create("rings", MemfdFlags::CLOEXEC)?);
        memory.set_len(size_of::<Ring>() as u64)?;
        let ring = &ixward_rings::map(format!("/proc/self/fd/{}", memory.as_raw_fd()).as_ref())?[0];
        Ok(Self { forwarder: Forwarder::new(queue, ring, mac, &[]), ring: Apart(EnclaveSide::new(ring)) })
    }

    /// Filters the tape once, with each thread on a processor of its own.
    pub fn pass(&mut self, core: &mut Core, port: &Port, tape: &[Record], watcher: Option<Watcher>) -> Result<Times> {
        let allowed = sched_getaffinity(None)?;
        let processors: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&processor| allowed.is_set(processor)).collect();
        let [first, second, ..] = processors[..] else { return Err(anyhow!("an instance needs two processors")) };
        let (Self { forwarder, ring }, stop) = (self, Apart(AtomicBool::new(false)));
        let times = thread::scope(|scope| {
            let enclave = scope.spawn(|| pin(second).map(|()| judge(&mut ring.0, core, &stop.0)));
            let pinned = pin(first);
            let start = Instant::now();
            let host = port.play(tape, watcher, || forward(forwarder, tape.len(), || enclave.is_finished()));
            let elapsed = start.elapsed().as_nanos() as f64 / tape.len() as f64;
            stop.0.store(true, Relaxed);
            pinned?;
            let enclave = enclave.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            Ok(Times {
                host: host?.nanoseconds_each(tape.len()),
                enclave: enclave.nanoseconds_each(tape.len()),
                elapsed,
            })
        });
        sched_setaffinity(None, &allowed)?;
        times
    }
}

fn pin(processor: usize) -> Result<()> {
    let mut only = CpuSet::new();
    only.set(processor);
    Ok(sched_setaffinity(None, &only)?)
}

fn forward(forwarder: &mut Forwarder, frames: usize, enclave_failed: impl Fn() -> bool) -> Result<Busy> {
    let (mut busy, mut received) = (Busy::start(), 0);
    while received < frames || forwarder.is_waiting() {
        let counts = forwarder.poll();
        let worked = counts != Default::default();
        received += counts.received;
        ensure!(worked || !enclave_failed(), "the enclave has stopped");
        forwarder.pause(worked);
        busy.after(worked);
    }
    Ok(busy)
}

fn judge(ring: &mut EnclaveSide, core: &mut Core, stop: &AtomicBool) -> Busy {
    let (mut busy, mut backoff) = (Busy::start(), Backoff::default());
    while !stop.load(Relaxed) {
        let worked = ring.serve(|frames, verdicts| core.judge(frames, verdicts));
        backoff.after(worked);
        busy.after(worked);
    }
    busy
}
