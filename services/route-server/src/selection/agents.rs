//! The agents' selection streams, and the poll that their ballots go into. Nothing here waits for an agent.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    time::Duration,
};

use ixward_directory::{Position, PublicKey};
use ixward_proto::routes::{BallotShare, EpochAnswer, SelectResponse, select_response::Kind};
use ixward_selection::{
    Fault,
    server::{AgentId, Poll},
};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tonic::Status;
use tracing::warn;

use super::{Standing, metrics::Metrics};
use crate::members::identify;

/// The calls and answers of two epochs.
const QUEUED_RESPONSES: usize = 4;

/// Tells an agent's stream from the one that it replaced.
#[derive(Clone, Copy)]
pub struct StreamId {
    agent: AgentId,
    serial: u64,
}

/// The ends of a new stream.
pub struct Opened {
    pub id: StreamId,
    pub responses: mpsc::Receiver<Result<SelectResponse, Status>>,
    /// Ends when the stream is no longer to be read.
    pub closed: oneshot::Receiver<Infallible>,
}

struct Stream {
    serial: u64,
    key: PublicKey,
    responses: mpsc::Sender<Result<SelectResponse, Status>>,
    unanswered_calls: u64,
    _reader: oneshot::Sender<Infallible>,
}

#[derive(Default)]
struct State {
    streams: HashMap<AgentId, Stream>,
    serial: u64,
    poll: Option<Poll>,
    awaited: HashSet<AgentId>,
}

pub struct Agents {
    standing: Standing,
    metrics: Metrics,
    state: Mutex<State>,
    count: watch::Sender<usize>,
    progress: Notify,
}

impl Agents {
    pub fn new(standing: Standing, metrics: Metrics) -> Self {
        Self { standing, metrics, state: Mutex::default(), count: watch::Sender::new(0), progress: Notify::new() }
    }

    /// Follows the number of streams.
    pub fn count(&self) -> watch::Receiver<usize> {
        self.count.subscribe()
    }

    /// The member with this key, if it may take part here.
    pub fn identify(&self, key: &PublicKey) -> Result<Position, Status> {
        let member = identify(&self.standing.directory.borrow(), key)?;
        let elsewhere = || Status::failed_precondition("only the lowest-numbered pair selects");
        self.standing.partner().map(|_| member).ok_or_else(elsewhere)
    }

    pub fn open(&self, agent: AgentId, key: PublicKey) -> Opened {
        let ((sender, responses), (reader, closed)) = (mpsc::channel(QUEUED_RESPONSES), oneshot::channel());
        let state = &mut *self.state.lock();
        self.remove(state, agent, Status::aborted("another agent with this key and instance has connected"));
        state.serial += 1;
        let stream = Stream { serial: state.serial, key, responses: sender, unanswered_calls: 0, _reader: reader };
        state.streams.insert(agent, stream);
        self.recount(state);
        Opened { id: StreamId { agent, serial: state.serial }, responses, closed }
    }

    pub fn close(&self, id: StreamId, status: Status) {
        let state = &mut *self.state.lock();
        if state.streams.get(&id.agent).is_some_and(|stream| stream.serial == id.serial) {
            self.remove(state, id.agent, status);
        }
    }

    /// The status with which to end a stream that broke the protocol.
    pub fn refuse(&self, fault: Fault) -> Status {
        self.metrics.cut_offs.inc();
        Status::invalid_argument(fault.to_string())
    }

    /// Takes a ballot. A late one is dropped.
    pub fn vote(&self, id: StreamId, share: &BallotShare) -> Result<(), Fault> {
        let State { streams, poll, awaited, .. } = &mut *self.state.lock();
        let Some(stream) = streams.get_mut(&id.agent).filter(|stream| stream.serial == id.serial) else {
            return Ok(());
        };
        stream.unanswered_calls =
            stream.unanswered_calls.checked_sub(1).ok_or(Fault::Range("there were more ballots than calls"))?;
        if let Some(poll) = poll
            && poll.accept(id.agent, share)?
        {
            awaited.remove(&id.agent);
            self.progress.notify_one();
        }
        Ok(())
    }

    /// Calls every agent, and fills the poll until all have voted or the time is up.
    pub async fn collect(&self, poll: Poll, time: Duration) -> Poll {
        self.call(poll);
        let everyone = async {
            while !self.state.lock().awaited.is_empty() {
                self.progress.notified().await;
            }
        };
        let _ = tokio::time::timeout(time, everyone).await;
        self.state.lock().poll.take().expect("one epoch runs at a time")
    }

    pub fn answer(&self, agent: AgentId, answer: EpochAnswer) {
        self.send(&mut self.state.lock(), agent, Kind::Answer(answer));
    }

    fn call(&self, poll: Poll) {
        let (state, call) = (&mut *self.state.lock(), poll.call());
        state.poll = Some(poll);
        state.awaited = state.streams.keys().copied().collect();
        for agent in state.awaited.clone() {
            state.streams.entry(agent).and_modify(|stream| stream.unanswered_calls += 1);
            self.send(state, agent, Kind::Call(call));
        }
    }

    /// Sends to an agent that the directory still lists, and that is still reading.
    fn send(&self, state: &mut State, agent: AgentId, kind: Kind) {
        let Some(stream) = state.streams.get(&agent) else { return };
        match self.identify(&stream.key) {
            Err(status) => self.remove(state, agent, status),
            Ok(member) if member != agent.member => self.remove(state, agent, Status::aborted("the port has moved")),
            Ok(member) => {
                let sent = stream.responses.try_send(Ok(SelectResponse { kind: Some(kind) }));
                if let Err(mpsc::error::TrySendError::Full(_)) = sent {
                    warn!(position = member, "closing the selection stream of an agent that has stopped reading");
                    self.metrics.cut_offs.inc();
                    self.remove(state, agent, Status::resource_exhausted("the agent has stopped reading"));
                }
            }
        }
    }

    fn remove(&self, state: &mut State, agent: AgentId, status: Status) {
        if let Some(stream) = state.streams.remove(&agent) {
            // An agent that does not read misses the reason.
            let _ = stream.responses.try_send(Err(status));
            state.awaited.remove(&agent);
            self.progress.notify_one();
            self.recount(state);
        }
    }

    fn recount(&self, state: &State) {
        self.count.send_replace(state.streams.len());
        self.metrics.agents.set(state.streams.len() as i64);
    }
}
