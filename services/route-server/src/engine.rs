//! The task that owns the server's state. It takes one input or runs one batch at a time, and what arrives during a
//! batch makes up the next. Checking requests, TLS, OT extension and large batches run on the other cores.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, ensure};
use futures::{FutureExt, future::OptionFuture};
use ixward_directory::{Directory, PublicKey, Side};
use ixward_pair::Pair;
use ixward_proto::routes::{Halves, Plan, Report};
use ixward_routes::server::{Gate, Request, RouteServer, Seat, Table};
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
    outbox::Encoder,
    partner::Partner,
    place::Place,
    rpki::Rpki,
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
    Tick,
    /// The directory or the RPKI data is new.
    Gate,
    /// A member has room again, or the pause is over.
    MayPlan,
}

/// Everything that the engine waits on, but the link.
pub struct Sources {
    pub inputs: mpsc::Receiver<Input>,
    pub partner: Partner,
    pub directory: watch::Receiver<Arc<Directory>>,
    pub rpki: Rpki,
    pub room: Arc<Notify>,
}

/// A port, as the better of its two agents has it.
pub struct PortStanding {
    pub connected: bool,
    pub in_session: bool,
    pub routes: usize,
    pub withheld: usize,
}

pub struct Engine {
    pub place: Place,
    key: PublicKey,
    pub server: RouteServer,
    pub streams: Streams,
    /// The link, and the key of the server at its other end.
    link: Option<(Pair, PublicKey)>,
    max_backlog: usize,
    ready: watch::Sender<bool>,
    metrics: Metrics,
    /// Server A makes no plan before this.
    paused_until: Option<Instant>,
}

impl Engine {
    pub fn new(place: Place, key: PublicKey, server: RouteServer, max_backlog: usize, metrics: Metrics) -> Self {
        let (streams, ready) = (Streams::default(), watch::Sender::new(false));
        Self { place, key, server, streams, link: None, max_backlog, ready, metrics, paused_until: None }
    }

    /// Follows whether the server is paired and its table is complete.
    pub fn ready(&self) -> watch::Receiver<bool> {
        self.ready.subscribe()
    }

    pub fn directory(&self) -> &Arc<Directory> {
        &self.server.gate().directory
    }

    pub fn standing(&self, position: u32) -> PortStanding {
        let (seats, table) = (|| Seat::all_of(position), self.server.table());
        let most = |count: fn(&Table, Seat) -> usize| seats().filter_map(|seat| Some(count(table?, seat))).max();
        PortStanding {
            connected: seats().any(|seat| self.streams.get(seat).is_some()),
            in_session: seats().any(|seat| self.server.in_session(seat)),
            routes: most(Table::routes_of).unwrap_or(0),
            withheld: most(Table::withheld_of).unwrap_or(0),
        }
    }

    /// Returns only if the directory stops listing this server.
    pub async fn run(mut self, mut sources: Sources) -> anyhow::Result<()> {
        self.regate(&mut sources)?;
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
                    Some(Event::Input(input)) => {
                        // A stream's task may have admitted a member by a directory that the engine has yet to see.
                        if matches!(input, Input::Opened(_)) && sources.directory.has_changed().is_ok_and(|new| new) {
                            self.regate(&mut sources)?;
                        }
                        self.take(input);
                    }
                    Some(Event::Link(pair)) => self.pair(pair),
                    Some(Event::Note(note)) => {
                        let outcome = self.follow(note).await;
                        self.survive(outcome);
                    }
                    Some(Event::Tick) => self.tick(),
                    Some(Event::Gate) => self.regate(&mut sources)?,
                    Some(Event::MayPlan) => {}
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
        let pause = OptionFuture::from(self.paused_until.map(|end| tokio::time::sleep_until(end.into())));
        tokio::select! {
            Some(input) = sources.inputs.recv() => Event::Input(input),
            Some(pair) = sources.partner.next(paired) => Event::Link(pair),
            Some(note) = note => Event::Note(note.map_err(Into::into)),
            Ok(()) = sources.directory.changed() => Event::Gate,
            Ok(()) = sources.rpki.changed() => Event::Gate,
            _ = ticks.tick() => Event::Tick,
            Some(()) = pause => {
                self.paused_until = None;
                Event::MayPlan
            }
            () = sources.room.notified() => Event::MayPlan,
        }
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Opened(stream) => {
                let member = stream.id.member;
                if let Some(replaced) = self.streams.insert(stream) {
                    replaced
                        .outbox
                        .close(Status::aborted("another agent has connected with this member's key and instance"));
                }
                info!(member = self.name(member), "member connected");
                self.server.connect(member, Instant::now());
                self.expel(self.streams.get(member).and_then(|stream| self.objection(stream)));
            }
            Input::Request(id, Request::Leave) => {
                if let Some(stream) = self.streams.remove(id) {
                    info!(member = self.name(id.member), "member is restarting; its routes stay out");
                    self.server.cut_off(id.member, Instant::now());
                    stream.outbox.close(Status::aborted("the agent has taken its leave"));
                }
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
        let revalidating = self.server.revalidate(Instant::now());
        self.report().await?;
        if self.paused_until.is_some() {
            return Ok(revalidating);
        }
        let has_room = |member| self.streams.get(member).is_some_and(|stream| stream.outbox.has_room());
        let Some(plan) = self.server.plan(has_room, Instant::now()) else { return Ok(revalidating) };
        self.link()?.send_note(plan.encode_to_vec().into()).await?;
        let pause = self.compute(&plan).await?;
        // A timer cannot measure less.
        self.paused_until = (pause >= Duration::from_millis(1)).then(|| Instant::now() + pause);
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
        match self.place.side {
            Side::A => Ok(self.server.accept_report(Report::decode(note?)?, Instant::now())?),
            Side::B => {
                let plan = Plan::decode(note?)?;
                // Reporting first lets server A plan its next batch as soon as this one is done.
                self.report().await?;
                self.compute(&plan).await.map(drop)
            }
        }
    }

    /// Gives the pause that should follow.
    async fn compute(&mut self, plan: &Plan) -> anyhow::Result<Duration> {
        let started = Instant::now();
        let computation = self.server.execute(plan)?;
        let outputs = computation.shares.keys.len() * computation.recipients;
        let output = self.link()?.export_all(computation.agreement, computation.shares, computation.recipients).await?;
        if let Some(halves) = self.server.deliver(&output) {
            let others = self.link()?.swap(computation.agreement, halves.encode_to_vec()).await?;
            self.server.carry(Halves::decode(others)?)?;
        }
        self.metrics.record_batch(outputs, started.elapsed());
        Ok(computation.pause)
    }

    fn link(&mut self) -> anyhow::Result<&mut Pair> {
        self.link.as_mut().map(|(pair, _)| pair).context("there is no link to the other server")
    }

    fn pair(&mut self, pair: Pair) {
        let Some(key) = self.place.partner(self.directory()).map(|partner| partner.key) else { return };
        info!("paired with server {}", self.place.side.other());
        self.metrics.pairings.inc();
        self.server.pair(&pair.epoch(), Instant::now());
        self.link = Some((pair, key));
    }

    /// Any failure between the servers costs the link and nothing more.
    fn survive<T>(&mut self, outcome: anyhow::Result<T>) -> Option<T> {
        let value = outcome.inspect_err(|error| self.unpair(&ixward_transport::describe(error.as_ref()))).ok();
        self.flush();
        value
    }

    fn unpair(&mut self, reason: &str) {
        warn!(reason, "lost the link to server {}; members keep their routes as stale", self.place.side.other());
        self.link = None;
        self.server.unpair(Instant::now());
    }

    /// Takes up the newest directory and RPKI data.
    fn regate(&mut self, sources: &mut Sources) -> anyhow::Result<()> {
        let directory = sources.directory.borrow_and_update().clone();
        let (version, place) = (directory.version(), self.place);
        ensure!(
            Place::of(&directory, &self.key) == Some(place),
            "directory version {version} no longer lists this key as {place}"
        );
        let rpki = sources.rpki.borrow_and_update().clone().unwrap_or_default();
        let filters = self.server.gate().filters.clone();
        self.server.set_gate(Gate { filters, directory, roas: rpki.roas }, Instant::now());
        if let Err(error) = self.server.set_aspas(&rpki.aspas) {
            warn!("{error}");
        }
        self.enforce_directory();
        Ok(())
    }

    /// Ends whatever the directory no longer allows.
    fn enforce_directory(&mut self) {
        if self.link.as_ref().is_some_and(|(_, key)| !self.place.is_partner(self.directory(), key)) {
            self.unpair("the directory has expired, or lists another key for it");
        }
        self.expel(self.streams.iter().filter_map(|stream| self.objection(stream)).collect::<Vec<_>>());
    }

    fn objection(&self, stream: &MemberStream) -> Option<(StreamId, Status)> {
        match members::identify(self.directory(), &stream.key) {
            Ok(member) if member == stream.id.member.position() => None,
            Ok(_) => Some((stream.id, Status::aborted("the key now belongs to another position"))),
            Err(status) => Some((stream.id, status)),
        }
    }

    fn expel(&mut self, objections: impl IntoIterator<Item = (StreamId, Status)>) {
        objections.into_iter().for_each(|(id, status)| self.close(id, status));
    }

    fn tick(&mut self) {
        if self.directory().is_expired(SystemTime::now()) {
            self.enforce_directory();
        }
        self.server.tick(Instant::now());
        let complete = self.server.is_complete();
        self.ready.send_if_modified(|ready| std::mem::replace(ready, complete) != complete);
        self.metrics.record_state(self, self.link.as_ref().map(|(pair, _)| pair));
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
        let mut encoder = Encoder::default();
        for (member, message) in self.server.take_messages() {
            if let Some(stream) = self.streams.get(member)
                && stream.outbox.push(message, &mut encoder) > self.max_backlog
            {
                let reason = format!("the agent has fallen more than {} MiB behind", self.max_backlog >> 20);
                self.close(stream.id, Status::resource_exhausted(reason));
            }
        }
    }

    fn name(&self, seat: Seat) -> String {
        let member = self.directory().member(seat.position());
        let named = member.map(|member| format!("AS{} at {}", member.asn, member.address()));
        let port = named.unwrap_or_else(|| format!("position {}", seat.position()));
        if seat.instance() == 0 { port } else { format!("{port}, instance {}", seat.instance()) }
    }
}
