//! The workers, each with a queue of the device and a share of the sockets, and the thread that keeps time.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use ixward_probing::TICK;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::{Errno, retry_on_intr};

use crate::egress::Egress;
use crate::ingress::Ingress;
use crate::kernel::{tun::Queue, wire::Wire};
use crate::sending::Outbox;
use crate::tables::Shared;

/// Tokens that no wire has.
const STOP: u64 = u64::MAX;
const DEVICE: u64 = u64::MAX - 1;

pub struct Threads {
    stop: Arc<OwnedFd>,
    polls: Vec<Arc<OwnedFd>>,
    wires: AtomicUsize,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub fn start(shared: &Arc<Shared>, queues: Vec<Queue>) -> io::Result<Self> {
        let stop = Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?);
        let mut threads =
            Self { stop: stop.clone(), polls: Vec::new(), wires: AtomicUsize::new(0), handles: Vec::new() };
        for (number, queue) in queues.into_iter().enumerate() {
            let poll = Arc::new(epoll::create(CreateFlags::CLOEXEC)?);
            add(&poll, &stop, STOP)?;
            add(&poll, &queue, DEVICE)?;
            threads.polls.push(poll.clone());
            threads.spawn(format!("tunnel-{number}"), shared, move |shared| work(shared, &poll, &queue))?;
        }
        threads.spawn("tunnel-tick".into(), shared, move |shared| keep_time(shared, &stop))?;
        Ok(threads)
    }

    fn spawn(
        &mut self,
        name: String,
        shared: &Arc<Shared>,
        body: impl FnOnce(&Shared) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let shared = shared.clone();
        let run =
            move || body(&shared).unwrap_or_else(|error| tracing::error!(%error, "a thread of the tunnel has ended"));
        self.handles.push(thread::Builder::new().name(name).spawn(run)?);
        Ok(())
    }

    /// Gives a wire to one worker until it is closed, which keeps its packets in order.
    pub fn watch(&self, wire: &Wire) -> io::Result<()> {
        let turn = if wire.remote.is_some() { self.wires.fetch_add(1, Relaxed) } else { wire.token() as usize };
        add(&self.polls[turn % self.polls.len()], wire, wire.token())
    }

    pub fn are_running(&self) -> bool {
        !self.handles.iter().any(JoinHandle::is_finished)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if rustix::io::write(&self.stop, &1u64.to_ne_bytes()).is_ok() {
            self.handles.drain(..).for_each(|handle| _ = handle.join());
        }
    }
}

fn add(poll: &OwnedFd, source: impl AsFd, token: u64) -> io::Result<()> {
    Ok(epoll::add(poll, source, EventData::new_u64(token), EventFlags::IN)?)
}

/// Each ready source gets one bounded burst in its turn, so none can starve another.
fn work(shared: &Shared, poll: &OwnedFd, queue: &Queue) -> io::Result<()> {
    let (mut egress, mut ingress) = (Egress::new(), Ingress::new(shared));
    let mut events = [MaybeUninit::uninit(); 64];
    loop {
        let ready = match epoll::wait(poll, &mut events, None) {
            Err(Errno::INTR) => continue,
            ready => ready?.0,
        };
        let tables = shared.tables();
        for event in ready {
            match event.data.u64() {
                STOP => return Ok(()),
                DEVICE => egress.burst(shared, &tables, queue)?,
                token => match tables.wires.get(&token) {
                    Some(wire) => ingress.burst(shared, &tables, wire),
                    // It is about to be listed, or closed.
                    None => thread::yield_now(),
                },
            }
        }
    }
}

/// Sends the meters' messages, and what full sockets had refused.
fn keep_time(shared: &Shared, stop: &OwnedFd) -> io::Result<()> {
    let mut outbox = Outbox::default();
    let mut next = shared.now();
    loop {
        let now = shared.now();
        next = now.max(next + TICK);
        let wait = Timespec { tv_sec: 0, tv_nsec: (next - now).subsec_nanos().into() };
        if retry_on_intr(|| poll(&mut [PollFd::new(stop, PollFlags::IN)], Some(&wait)))? > 0 {
            return Ok(());
        }
        let tables = shared.tables();
        for meter in tables.links.values().filter_map(|link| link.meter.as_ref()) {
            let messages = meter.lock().poll(shared.now());
            messages.iter().for_each(|message| outbox.message(shared, &tables, message));
            outbox.flush(shared, &tables);
        }
        for entry in tables.paths.values() {
            // Whoever holds the lock does the same.
            entry.state.sender.try_lock().map(|mut sender| sender.catch_up(shared, entry));
        }
    }
}
