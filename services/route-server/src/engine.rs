//! The task that owns the server's state. It takes one input or runs one batch at a time, and what arrives during a
//! batch makes up the next. Checking requests, TLS, OT extension and large batches run on the other cores.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures::{FutureExt, future::OptionFuture};
use ixward_directory::{Directory, PublicKey, Side};
use ixward_pair::Pair;
use ixward_proto::routes::{Plan, Report};
use ixward_routes::server::{Request, RouteServer, Timers};
use prost::{Message, bytes::Bytes};
use tokio::{
    sync::{Notify, mpsc, watch},
    time::{Interval, MissedTickBehavior},
};
use tonic::{Code, Status};
use tracing::{info, warn};

use crate::{
    members,
    metrics::Metrics,
    outbox::MAX_BACKLOG_BYTES,
    partner::{self, Partner},
    streams::{MemberStream, StreamId, Streams},
};

const TICK: Duration = Duration::from_millis(250);
/// Inputs taken between two batches, at most.
const INPUTS_PER_TURN: usize = 4096;

/// What the other tasks tell the engine.
pub enum Input {
    Opened(MemberStream),
    Request(StreamId, Request),
    Closed(StreamId, Status),
    Query(Box<dyn FnOnce(&Engine) + Send>),
}

enum Event {
    Input(Input),
    Link(Pair),
    Note(anyhow::Result<Bytes>),
    /// Time has passed, or the directory is new.
    Review,
    Room,
}

/// Everything that the engine waits on, but the link.
pub struct Sources {
    pub inputs: mpsc::Receiver<Input>,
    pub partner: Partner,
    pub directory: watch::Receiver<Arc<Directory>>,
    pub room: Arc<Notify>,
}

pub struct Engine {
    pub side: Side,
    pub directory: Arc<Directory>,
    pub server: RouteServer,
    pub streams: Streams,
    /// The link, and the key of the server at its other end.
    link: Option<(Pair, PublicKey)>,
    metrics: Metrics,
}

impl Engine {
    pub fn new(side: Side, directory: Arc<Directory>, timers: Timers, metrics: Metrics) -> Self {
        Self {
            side,
            directory,
            server: RouteServer::new(side, timers),
            streams: Streams::default(),
            link: None,
            metrics,
        }
    }

    /// Returns only if the directory stops listing this server.
    pub async fn run(mut self, mut sources: Sources) -> anyhow::Result<()> {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let outcome = self.lead().await;
            let mut event = match self.survive(outcome) {
                Some(true) => self.next(&mut sources, &mut ticks).now_or_never(),
                _ => Some(self.next(&mut sources, &mut ticks).await),
            };
            for remaining in (0..INPUTS_PER_TURN).rev() {
                match event {
                    None => break,
                    Some(Event::Input(input)) => self.take(input),
                    Some(Event::Link(pair)) => self.pair(pair),
                    Some(Event::Note(note)) => {
                        let outcome = self.follow(note).await;
                        self.survive(outcome);
                    }
                    Some(Event::Review) => self.review(sources.directory.borrow_and_update().clone())?,
                    Some(Event::Room) => {}
                }
                self.flush();
                event = (remaining > 0).then(|| self.next(&mut sources, &mut ticks).now_or_never()).flatten();
            }
            // Taking only what is ready never yields, and would keep the tasks that this one woke from running.
            tokio::task::yield_now().await;
        }
    }

    async fn next(&mut self, sources: &mut Sources, ticks: &mut Interval) -> Event {
        let paired = self.link.is_some();
        let note = OptionFuture::from(self.link.as_mut().map(|(pair, _)| pair.next_note()));
        tokio::select! {
            Some(input) = sources.inputs.recv() => Event::Input(input),
            Some(pair) = sources.partner.next(paired) => Event::Link(pair),
            Some(note) = note => Event::Note(note.map_err(Into::into)),
            Ok(()) = sources.directory.changed() => Event::Review,
            _ = ticks.tick() => Event::Review,
            () = sources.room.notified() => Event::Room,
        }
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Opened(stream) => {
                let member = stream.id.member;
                if let Some(replaced) = self.streams.insert(stream) {
                    replaced.outbox.close(Status::aborted("another agent has connected with this member's key"));
                }
                info!(member = self.name(member), "member connected");
                self.server.connect(member, Instant::now());
            }
            Input::Request(id, request) if self.streams.is_current(id) => {
                if let Err(violation) = self.server.receive(id.member, request, Instant::now()) {
                    self.close(id, members::refusal(violation));
                }
            }
            Input::Request(..) => {}
            Input::Closed(id, status) => self.close(id, status),
            Input::Query(query) => query(self),
        }
    }

    /// Sends this server's next note, and runs the batch if it is a plan. Says whether there may be another.
    async fn lead(&mut self) -> anyhow::Result<bool> {
        self.report().await?;
        let has_room = |member| self.streams.get(member).is_some_and(|stream| stream.outbox.has_room());
        let Some(plan) = self.server.plan(has_room, Instant::now()) else { return Ok(false) };
        self.link()?.send_note(plan.encode_to_vec().into()).await?;
        self.compute(&plan).await?;
        Ok(true)
    }

    async fn report(&mut self) -> anyhow::Result<()> {
        while let Some(report) = self.server.report() {
            self.link()?.send_note(report.encode_to_vec().into()).await?;
        }
        Ok(())
    }

    /// Acts on the other server's note.
    async fn follow(&mut self, note: anyhow::Result<Bytes>) -> anyhow::Result<()> {
        match self.side {
            Side::A => Ok(self.server.accept_report(Report::decode(note?)?, Instant::now())?),
            Side::B => {
                let plan = Plan::decode(note?)?;
                // Reporting first lets server A plan its next batch as soon as this one is done.
                self.report().await?;
                self.compute(&plan).await
            }
        }
    }

    async fn compute(&mut self, plan: &Plan) -> anyhow::Result<()> {
        let started = Instant::now();
        let computation = self.server.execute(plan)?;
        let outputs = computation.shares.keys.len() * computation.recipients;
        let output = self.link()?.export_all(computation.agreement, computation.shares, computation.recipients).await?;
        self.server.deliver(&output);
        self.metrics.record_batch(outputs, started.elapsed());
        Ok(())
    }

    fn link(&mut self) -> anyhow::Result<&mut Pair> {
        self.link.as_mut().map(|(pair, _)| pair).context("there is no link to the other server")
    }

    fn pair(&mut self, pair: Pair) {
        info!("paired with server {}", self.side.other());
        self.metrics.pairings.inc();
        self.server.pair(&pair.epoch(), Instant::now());
        self.link = Some((pair, self.directory.server(self.side.other()).key));
    }

    /// Any failure between the servers costs the link and nothing more.
    fn survive<T>(&mut self, outcome: anyhow::Result<T>) -> Option<T> {
        let value = outcome.inspect_err(|error| self.unpair(&ixward_transport::describe(error.as_ref()))).ok();
        self.flush();
        value
    }

    fn unpair(&mut self, reason: &str) {
        warn!(reason, "lost the link to server {}; members keep their routes as stale", self.side.other());
        self.link = None;
        self.server.unpair(Instant::now());
    }

    /// Ends whatever the directory no longer allows, and lets the timers run.
    fn review(&mut self, directory: Arc<Directory>) -> anyhow::Result<()> {
        ensure!(
            directory.server(self.side).key == self.directory.server(self.side).key,
            "directory version {} lists another key for server {}",
            directory.version(),
            self.side
        );
        self.directory = directory;
        if self.link.as_ref().is_some_and(|(_, key)| partner::key(&self.directory, self.side) != Some(*key)) {
            self.unpair("the directory has expired, or lists another key for it");
        }
        let revoked = |stream: &MemberStream| match members::identify(&self.directory, &stream.key) {
            Ok(member) if member == stream.id.member => None,
            Ok(_) => Some((stream.id, Status::aborted("the key now belongs to another position"))),
            Err(status) => Some((stream.id, status)),
        };
        for (id, status) in self.streams.iter().filter_map(revoked).collect::<Vec<_>>() {
            self.close(id, status);
        }
        self.server.tick(&self.directory, Instant::now());
        self.metrics.record_state(self, self.link.as_ref().map(|(pair, _)| pair));
        Ok(())
    }

    fn close(&mut self, id: StreamId, status: Status) {
        let Some(stream) = self.streams.remove(id) else { return };
        let (member, reason) = (self.name(id.member), status.message());
        if matches!(status.code(), Code::InvalidArgument | Code::OutOfRange | Code::ResourceExhausted) {
            self.metrics.cut_offs.inc();
            warn!(member, reason, "member cut off");
        } else {
            info!(member, reason, "member disconnected");
        }
        match status.code() {
            Code::ResourceExhausted => self.server.cut_off(id.member, Instant::now()),
            _ => self.server.disconnect(id.member, Instant::now()),
        }
        stream.outbox.close(status);
    }

    fn flush(&mut self) {
        for (member, message) in self.server.take_messages() {
            if let Some(stream) = self.streams.get(member)
                && !stream.outbox.push(message)
            {
                let reason = format!("the agent has fallen more than {} MiB behind", MAX_BACKLOG_BYTES >> 20);
                self.close(stream.id, Status::resource_exhausted(reason));
            }
        }
    }

    fn name(&self, member: ixward_directory::Position) -> String {
        let named = self.directory.member(member).map(|member| format!("AS{} at {}", member.asn, member.address()));
        named.unwrap_or_else(|| format!("position {member}"))
    }
}
