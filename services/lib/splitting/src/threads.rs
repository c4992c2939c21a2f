//! Polling threads that take orders between bursts.

use std::sync::mpsc::{self, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ixward_packetio::Frame;

use crate::Error;

const TICK: Duration = Duration::from_millis(100);
/// The longest that a datagram waits to fill while the port never runs dry.
const LINGER: Duration = Duration::from_micros(200);
/// How long a thread polls on after its last frame. Where roles share a core, the next one waits for that.
const SPIN: Duration = Duration::from_micros(20);
/// At the line rate of 10 GbE, a receive queue of 4,096 frames takes 275 µs to fill.
const NAP: Duration = Duration::from_micros(100);

/// A role's state on one thread.
pub trait Worker: Send + 'static {
    /// Handles a burst, for which `frames` is the room, and says whether there was one.
    fn poll(&mut self, frames: &mut Vec<Frame>, now: Instant) -> bool;
    /// Sends the datagrams that wait to fill.
    fn flush(&mut self);
    /// Comes every 100 ms.
    fn tick(&mut self, now: Instant);
}

type Order<W> = Box<dyn FnOnce(&mut W) + Send>;

pub struct Threads<W> {
    orders: Vec<mpsc::Sender<Order<W>>>,
    handles: Vec<JoinHandle<()>>,
}

impl<W: Worker> Threads<W> {
    pub fn start(name: &str, workers: impl IntoIterator<Item = W>) -> Result<Self, Error> {
        let mut threads = Self { orders: Vec::new(), handles: Vec::new() };
        for (index, worker) in workers.into_iter().enumerate() {
            let (sender, orders) = mpsc::channel();
            let thread = thread::Builder::new().name(format!("{name}-{index}"));
            threads.handles.push(thread.spawn(move || run(worker, &orders)).map_err(Error::Spawn)?);
            threads.orders.push(sender);
        }
        Ok(threads)
    }

    pub fn count(&self) -> usize {
        self.handles.len()
    }

    /// Has each thread run one of `orders`, and waits. What they return is freed here, where no packet waits for that.
    pub fn each<T: Send + 'static>(
        &self,
        orders: impl IntoIterator<Item = impl FnOnce(&mut W) -> T + Send + 'static>,
    ) -> Result<Vec<T>, Error> {
        let (answer, answers) = mpsc::channel();
        for (thread, order) in self.orders.iter().zip(orders) {
            let answer = answer.clone();
            _ = thread.send(Box::new(move |worker| _ = answer.send(order(worker))));
        }
        // A thread that has failed drops its order, and with it the sender.
        drop(answer);
        Some(answers.iter().collect::<Vec<_>>()).filter(|answers| answers.len() == self.count()).ok_or(Error::Failed)
    }

    /// Has every thread run `order`.
    pub fn all<T: Send + 'static>(
        &self,
        order: impl FnOnce(&mut W) -> T + Clone + Send + 'static,
    ) -> Result<Vec<T>, Error> {
        self.each(std::iter::repeat(order))
    }
}

impl<W> Drop for Threads<W> {
    fn drop(&mut self) {
        self.orders.clear();
        self.handles.drain(..).for_each(|handle| _ = handle.join());
    }
}

fn run<W: Worker>(mut worker: W, orders: &mpsc::Receiver<Order<W>>) {
    let (mut frames, mut last_work) = (Vec::new(), Instant::now());
    let (mut next_tick, mut next_flush) = (Instant::now(), Instant::now());
    loop {
        match orders.try_recv() {
            Ok(order) => order(&mut worker),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return worker.flush(),
        }
        let now = Instant::now();
        let worked = worker.poll(&mut frames, now);
        if now >= next_tick {
            next_tick = now + TICK;
            worker.tick(now);
        }
        if !worked || now >= next_flush {
            next_flush = now + LINGER;
            worker.flush();
        }
        if worked {
            last_work = Instant::now();
        } else if now >= last_work + SPIN {
            thread::sleep(NAP);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Idle(u8);

    impl Worker for Idle {
        fn poll(&mut self, _: &mut Vec<Frame>, _: Instant) -> bool {
            false
        }
        fn flush(&mut self) {}
        fn tick(&mut self, _: Instant) {}
    }

    #[test]
    fn a_thread_that_fails_is_noticed_and_nobody_waits_for_it() {
        let threads = Threads::start("idle", [Idle(1), Idle(2)]).unwrap();
        assert_eq!(threads.all(|idle| idle.0).unwrap().iter().sum::<u8>(), 3);
        assert!(matches!(threads.all(|idle| assert_eq!(idle.0, 1)), Err(Error::Failed)));
        assert!(matches!(threads.all(|_| ()), Err(Error::Failed)));
    }
}
