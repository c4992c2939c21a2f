//! The task that carries messages between a member's state machine and its two connections.

use std::{sync::Arc, time::Instant};

use futures::future::OptionFuture;
use ixward_directory::{Directory, Side};
use ixward_proto::routes::ExchangeRequest;
use ixward_routes::agent::Trouble;
use tokio::sync::{
    mpsc::{self, error::TrySendError},
    watch,
};
use tracing::{info, warn};

use crate::{Shared, State, connection::Event};

struct Driver {
    shared: Arc<Shared>,
    requests: [Option<mpsc::Sender<ExchangeRequest>>; 2],
    /// The count of forgeries at which the next is logged. It doubles, so that no member can flood this one's log.
    next_logged_forgery: u64,
}

pub(crate) async fn run(
    shared: Arc<Shared>,
    [mut from_a, mut from_b]: [mpsc::Receiver<Event>; 2],
    mut directory: watch::Receiver<Arc<Directory>>,
) {
    let mut driver = Driver { shared: shared.clone(), requests: [None, None], next_logged_forgery: 0 };
    loop {
        let ([read_a, read_b], deadline) = driver.advance();
        let sleep = OptionFuture::from(deadline.map(|deadline| tokio::time::sleep_until(deadline.into())));
        tokio::select! {
            Some(event) = from_a.recv(), if read_a => driver.handle(Side::A, event),
            Some(event) = from_b.recv(), if read_b => driver.handle(Side::B, event),
            Ok(()) = directory.changed() => shared.state.lock().set_directory(directory.borrow_and_update().clone()),
            Some(()) = sleep => {}
            () = shared.work.notified() => {}
        }
    }
}

impl Driver {
    /// Sends what is due and publishes what has changed. Gives the servers to read from, and when to wake at latest.
    fn advance(&mut self) -> ([bool; 2], Option<Instant>) {
        let State { agent, subscribers, .. } = &mut *self.shared.state.lock();
        agent.expire(Instant::now());
        while let Some(requests) = agent.poll(&mut rand::rng()) {
            for (side, request) in Side::BOTH.into_iter().zip(requests) {
                let queue = &mut self.requests[side.index()];
                if let Some(Err(TrySendError::Full(_))) = queue.as_ref().map(|queue| queue.try_send(request)) {
                    warn!(server = %side, "closing the stream to a route server that has stopped reading");
                    *queue = None;
                    agent.disconnect(side, Instant::now());
                }
            }
        }
        subscribers.publish(&agent.take_changed());
        if replace(&self.shared.synchronised, agent.is_synchronised()) {
            let counts = agent.counts();
            if agent.is_synchronised() {
                info!(routes = counts.held_routes, "synchronised with the route servers");
            } else {
                warn!(routes = counts.stale_routes, "lost the session with the route servers; keeping routes as stale");
            }
        }
        replace(&self.shared.passed_barrier, agent.passed_barrier());
        (Side::BOTH.map(|side| agent.can_receive(side)), agent.next_deadline())
    }

    fn handle(&mut self, side: Side, event: Event) {
        let State { agent, errors, .. } = &mut *self.shared.state.lock();
        let (requests, error) = (&mut self.requests[side.index()], &mut errors[side.index()]);
        match event {
            Event::Up(sender) => *requests = Some(sender),
            Event::Down(reason) => {
                *requests = None;
                agent.disconnect(side, Instant::now());
                if *error != reason {
                    warn!(server = %side, reason, "cannot reach a route server; trying again");
                    *error = reason;
                }
            }
            Event::Response(_) if requests.is_none() => {}
            Event::Response(response) => {
                error.clear();
                match agent.receive(side, response, Instant::now()) {
                    Ok(()) => {}
                    Err(Trouble::Forgery(_)) if agent.counts().forgeries < self.next_logged_forgery => {}
                    Err(trouble) => {
                        self.next_logged_forgery = agent.counts().forgeries * 2;
                        warn!("{trouble}");
                    }
                }
            }
        }
    }
}

/// Wakes the watchers only if the value is new, and says whether it was.
fn replace<T: Copy + PartialEq>(sender: &watch::Sender<T>, value: T) -> bool {
    sender.send_if_modified(|current| std::mem::replace(current, value) != value)
}
