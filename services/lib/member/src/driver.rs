//! The task that carries messages between a member's state machine and its connections to one pair of servers.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use futures::future::OptionFuture;
use ixward_directory::{PairId, Side};
use ixward_proto::routes::{ExchangeRequest, Leave, exchange_request::Kind};
use ixward_routes::agent::Trouble;
use tokio::sync::{
    Notify,
    mpsc::{self, error::TrySendError},
};
use tracing::{info, warn};

use crate::{
    connection::Event,
    state::{PairState, Shared},
};

/// Rosters expire by the wall clock, which may be stepped during a sleep.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

struct Driver {
    shared: Arc<Shared>,
    pair: PairId,
    requests: [Option<mpsc::Sender<ExchangeRequest>>; 2],
    synchronised: bool,
    /// The count of forgeries at which the next is logged. It doubles, so that no member can flood this one's log.
    next_logged_forgery: u64,
}

/// Returns once the member has left this pair.
pub(crate) async fn run(
    shared: Arc<Shared>,
    pair: PairId,
    work: Arc<Notify>,
    [mut from_a, mut from_b]: [mpsc::Receiver<Event>; 2],
) {
    let requests = [None, None];
    let mut driver = Driver { shared: shared.clone(), pair, requests, synchronised: false, next_logged_forgery: 0 };
    while !*shared.leaving.borrow() {
        let ([read_a, read_b], deadline) = driver.advance();
        let sleep = OptionFuture::from(deadline.map(|deadline| tokio::time::sleep_until(deadline.into())));
        tokio::select! {
            Some(event) = from_a.recv(), if read_a => driver.handle(Side::A, event),
            Some(event) = from_b.recv(), if read_b => driver.handle(Side::B, event),
            Some(()) = sleep => {}
            () = work.notified() => {}
        }
    }
    let [to_a, to_b] = driver.requests;
    tokio::join!(leave(to_a, from_a), leave(to_b, from_b));
}

/// The server answers by closing the stream, and the connection's task then ends.
async fn leave(mut requests: Option<mpsc::Sender<ExchangeRequest>>, mut events: mpsc::Receiver<Event>) {
    let mut open = Vec::new();
    loop {
        if let Some(requests) = requests.take() {
            // If this fails, the stream is gone already.
            let _ = requests.send(ExchangeRequest { kind: Some(Kind::Leave(Leave {})) }).await;
            open.push(requests);
        }
        match events.recv().await {
            Some(Event::Up { requests: sender, .. }) => requests = Some(sender),
            Some(Event::Response(_)) => {}
            Some(Event::Down(_)) | None => return,
        }
    }
}

impl Driver {
    /// Sends what is due and publishes what has changed. Gives the servers to read from, and when to wake at latest.
    fn advance(&mut self) -> ([bool; 2], Option<Instant>) {
        let (state, pair) = (&mut *self.shared.state.lock(), self.pair);
        if state.agent.expire(Instant::now()) {
            state.wake();
        }
        let (agent, now) = (&mut state.agent, SystemTime::now());
        agent.tell_time(now);
        while let Some(requests) = agent.poll(pair, &mut rand::rng()) {
            for (side, request) in Side::BOTH.into_iter().zip(requests) {
                let queue = &mut self.requests[side.index()];
                if queue.as_ref().is_some_and(|queue| matches!(queue.try_send(request), Err(TrySendError::Full(_)))) {
                    warn!(server = %side, "closing the stream to a route server that has stopped reading");
                    *queue = None;
                    agent.disconnect(pair, side, Instant::now());
                }
            }
        }
        match (std::mem::replace(&mut self.synchronised, agent.is_synchronised_with(pair)), self.synchronised) {
            (false, true) => info!(routes = agent.counts().held_routes, "synchronised with the route servers"),
            (true, false) => {
                let routes = agent.counts().stale_routes;
                warn!(routes, "lost the session with the route servers; keeping routes as stale");
            }
            _ => {}
        }
        let until = |due: SystemTime| Instant::now() + due.duration_since(now).unwrap_or_default().min(LONGEST_SLEEP);
        let deadline = agent.next_deadline().into_iter().chain(agent.next_roster_deadline().map(until)).min();
        let next = (Side::BOTH.map(|side| agent.can_receive(pair, side)), deadline);
        self.shared.publish(state);
        next
    }

    fn handle(&mut self, side: Side, event: Event) {
        let (state, pair) = (&mut *self.shared.state.lock(), self.pair);
        let (agent, requests) = (&mut state.agent, &mut self.requests[side.index()]);
        let Some(PairState { errors, in_band, .. }) = state.pairs.get_mut(&pair) else { return };
        let error = &mut errors[side.index()];
        match event {
            Event::Up { requests: sender, in_band: is_in_band } => {
                in_band[side.index()] = is_in_band;
                if requests.replace(sender).is_some() {
                    info!(server = %side, "moved the connection to a route server back to the control address");
                    agent.disconnect(pair, side, Instant::now());
                }
            }
            Event::Down(reason) => {
                (*requests, in_band[side.index()]) = (None, false);
                agent.disconnect(pair, side, Instant::now());
                if *error != reason {
                    warn!(server = %side, reason, "cannot reach a route server; trying again");
                    *error = reason;
                }
            }
            Event::Response(_) if requests.is_none() => {}
            Event::Response(response) => {
                error.clear();
                agent.tell_time(SystemTime::now());
                match agent.receive(pair, side, response, Instant::now()) {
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
