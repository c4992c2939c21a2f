//! A route server's side of the protocol.
//!
//! Server B reports what it receives. Server A orders what both have received into plans. For each plan, both call
//! [`RouteServer::execute`], run EXPORT-ALL together on what it gives, and hand the output to
//! [`RouteServer::deliver`]. If that gives halves, each hands the other's to [`RouteServer::carry`].

mod batch;
mod budget;
mod catch_up;
mod delivery;
mod gate;
mod inbox;
mod judgements;
mod mailroom;
mod orphans;
mod quota;
mod replica;
mod request;
mod revalidation;
mod seat;
mod sequencer;
mod table;

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use bytes::Bytes;
use ixward_directory::Side;
use ixward_proto::routes::{
    Dispatch, Event, ExchangeResponse, PairStatus, Plan, Report, event, exchange_response::Kind,
};
use prost::Message;

pub use self::{
    batch::Computation,
    gate::Gate,
    request::{Request, SharedRoute, Update, Violation},
    revalidation::TooManyAspas,
    seat::Seat,
    table::{Entry, Table},
};
use self::{
    batch::Pending,
    budget::Budget,
    mailroom::Mailroom,
    orphans::Orphans,
    replica::{Effects, Replica},
    revalidation::Revalidation,
    sequencer::Sequencer,
};
use crate::{PROTOCOL_VERSION, seal::Handle};

/// The other server's note makes no sense here. The link is dropped, and a new one starts from an empty table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the other server sent {0}")]
pub struct Desync(&'static str);

/// How long server A waits for members.
#[derive(Clone, Copy, Debug)]
pub struct Timers {
    /// How long a member's routes stay out while it reaches only one server.
    pub stale_time: Duration,
    /// How long a member may take to come back after a restart, after it was cut off, or while the servers are apart.
    pub restart_grace: Duration,
}

enum Role {
    Orders(Box<Sequencer>),
    Reports(VecDeque<Event>),
}

/// All that lasts only as long as one link between the servers.
struct Pairing {
    epoch: Bytes,
    replica: Replica,
    role: Role,
    revalidation: Revalidation,
    pending: Option<Pending>,
    /// Own halves that await the other server's.
    to_carry: Vec<(Seat, Dispatch)>,
    /// What the last batch withdrew. If the link breaks, that may have reached its announcer and not everyone else.
    last_outdated: Vec<Handle>,
}

/// One server's state.
pub struct RouteServer {
    side: Side,
    timers: Timers,
    gate: Gate,
    /// The encoded ASPA records that members are given.
    aspas: Bytes,
    selecting: bool,
    mail: Mailroom,
    /// Until when each member that was cut off still counts as connected.
    expected_back: HashMap<Seat, Instant>,
    pairing: Option<Pairing>,
    orphans: Orphans,
    /// Held back until the batch before them is delivered, so that a replacement arrives first.
    withdrawn: Vec<Handle>,
}

impl RouteServer {
    /// A server with no members and no link to the other.
    pub fn new(side: Side, timers: Timers, gate: Gate) -> Self {
        Self {
            side,
            timers,
            gate,
            aspas: Bytes::new(),
            selecting: false,
            mail: Mailroom::default(),
            expected_back: HashMap::new(),
            pairing: None,
            orphans: Orphans::default(),
            withdrawn: Vec::new(),
        }
    }

    /// Notes a member's new stream, which replaces any earlier one.
    pub fn connect(&mut self, member: Seat, now: Instant) {
        self.mail.connect(member);
        self.expected_back.remove(&member);
        self.orphans.returned(member);
        self.observe(member, event::Kind::Connected(true), now);
        self.mail.send(member, self.status());
        self.mail.send(member, Kind::Aspas(self.aspas.clone()));
    }

    /// Notes that a member's stream is gone. Its routes stay out while it reaches the other server.
    pub fn disconnect(&mut self, member: Seat, now: Instant) {
        self.depart(member, now, now + self.timers.restart_grace);
    }

    /// The deadline counts only while there is no other server to ask.
    fn depart(&mut self, member: Seat, now: Instant, deadline: Instant) {
        self.mail.connected.remove(&member);
        self.observe(member, event::Kind::Connected(false), now);
        if self.pairing.is_none() {
            self.orphans.await_return(member, deadline);
        }
    }

    /// Notes that this server has closed the stream of a member that is restarting, or that fell behind, which may
    /// be another member's doing. Its routes stay out while it reconnects.
    pub fn cut_off(&mut self, member: Seat, now: Instant) {
        self.mail.connected.remove(&member);
        self.expected_back.insert(member, now + self.timers.restart_grace);
        self.observe(member, event::Kind::Connected(true), now);
    }

    /// Takes a member's next message. After an error the caller closes that member's stream.
    pub fn receive(&mut self, member: Seat, request: Request, now: Instant) -> Result<(), Violation> {
        if matches!(request, Request::Begin(_)) {
            self.state_limits(member, now);
        }
        let event = match (request, &mut self.pairing) {
            (Request::Begin(begin), Some(pairing)) if begin.epoch == pairing.epoch => {
                Some(event::Kind::Begun(pairing.replica.inbox.begin(member, &begin)?))
            }
            (Request::Update(mut update), Some(pairing)) => {
                update.summary.verdicts = self.gate.verdicts(&update.announced);
                pairing.replica.inbox.push(member, update)?.map(event::Kind::Received)
            }
            (Request::Retraction(handles), Some(_)) => Some(event::Kind::Retracted(Handle::join(&handles))),
            (Request::Retraction(handles), None) => {
                self.withdrawn.extend(handles);
                self.flush_withdrawals();
                None
            }
            (Request::Leave, _) => {
                self.cut_off(member, now);
                None
            }
            // These crossed a PairStatus on the way, and the agent will begin again.
            (Request::Begin(_) | Request::Update(_), _) => None,
        };
        event.into_iter().for_each(|event| self.observe(member, event, now));
        Ok(())
    }

    fn observe(&mut self, member: Seat, kind: event::Kind, now: Instant) {
        let Some(pairing) = &mut self.pairing else { return };
        if matches!(kind, event::Kind::Connected(_)) {
            pairing.replica.inbox.interrupt(member);
        }
        let event = Event { member: member.number(), kind: Some(kind) };
        match &mut pairing.role {
            Role::Orders(sequencer) => sequencer.observe(self.side, event, now),
            Role::Reports(events) => events.push_back(event),
        }
    }

    /// Starts from an empty table on a new link to the other server. Every agent then sends its routes again.
    pub fn pair(&mut self, epoch: &[u8], now: Instant) {
        self.drop_pairing(now);
        self.orphans.forget_departures();
        let role = match self.side {
            Side::A => Role::Orders(Box::new(Sequencer::new(self.timers, now))),
            Side::B => Role::Reports(VecDeque::new()),
        };
        let epoch = Bytes::copy_from_slice(epoch);
        let (replica, revalidation) = (Replica::new(self.side), Revalidation::default());
        self.pairing = Some(Pairing {
            epoch,
            replica,
            role,
            revalidation,
            pending: None,
            to_carry: Vec::new(),
            last_outdated: Vec::new(),
        });
        for member in self.mail.connected.clone() {
            self.observe(member, event::Kind::Connected(true), now);
        }
        self.mail.broadcast(&self.status(), |_| true);
    }

    /// Notes that the link to the other server is gone. Every share is forgotten.
    pub fn unpair(&mut self, now: Instant) {
        self.drop_pairing(now);
        self.mail.broadcast(&self.status(), |_| true);
    }

    fn drop_pairing(&mut self, now: Instant) {
        if let Some(pairing) = self.pairing.take() {
            self.withdrawn.extend(pairing.last_outdated);
            for (member, handles) in pairing.replica.table.into_handles() {
                self.orphans.adopt(member, handles);
                if !self.mail.connected.contains(&member) && !self.expected_back.contains_key(&member) {
                    self.orphans.await_return(member, now + self.timers.restart_grace);
                }
            }
        }
        self.flush_withdrawals();
    }

    /// Acts on the passing of time. Call it a few times a second, between plans.
    pub fn tick(&mut self, now: Instant) {
        for (member, _) in self.expected_back.extract_if(|_, deadline| *deadline <= now).collect::<Vec<_>>() {
            self.depart(member, now, now);
        }
        self.withdrawn.extend(self.orphans.take_abandoned(now));
        self.flush_withdrawals();
        if let Some(Pairing { role: Role::Orders(sequencer), .. }) = &mut self.pairing {
            sequencer.tick(&self.gate.directory, now);
        }
    }

    /// What server B has to tell server A next.
    pub fn report(&mut self) -> Option<Report> {
        let Role::Reports(events) = &mut self.pairing.as_mut()?.role else { return None };
        let mut budget = Budget::new(1);
        let events: Vec<_> =
            std::iter::from_fn(|| events.pop_front_if(|event| budget.spend(1, event.encoded_len()))).collect();
        (!events.is_empty()).then_some(Report { protocol_version: PROTOCOL_VERSION, events })
    }

    /// Takes server B's report, at server A.
    pub fn accept_report(&mut self, report: Report, now: Instant) -> Result<(), Desync> {
        if report.protocol_version != PROTOCOL_VERSION {
            return Err(Desync("a report in another protocol version"));
        }
        if let Some(Pairing { role: Role::Orders(sequencer), .. }) = &mut self.pairing {
            report.events.into_iter().for_each(|event| sequencer.observe(Side::B, event, now));
        }
        Ok(())
    }

    /// The next plan, at server A. `has_room` says whether a member's backlog is short enough to add to.
    pub fn plan(&mut self, has_room: impl Fn(Seat) -> bool, now: Instant) -> Option<Plan> {
        let Pairing { role: Role::Orders(sequencer), replica, .. } = self.pairing.as_mut()? else { return None };
        sequencer.plan(&replica.table, has_room, now)
    }

    /// Carries out a plan, up to the part that takes both servers.
    pub fn execute(&mut self, plan: &Plan) -> Result<Computation, Desync> {
        let pairing = self.pairing.as_mut().ok_or(Desync("a plan on a link that is gone"))?;
        let mut effects = Effects::default();
        let (computation, pending) = pairing.replica.execute(plan, &self.gate.directory, &mut effects)?;
        pairing.revalidation.look_again(effects.judged);
        effects.verdicts.iter().for_each(|(member, verdicts)| self.mail.tell_verdicts(*member, verdicts));
        pairing.pending = Some(pending);
        self.mail.withdraw(effects.outdated, |member| !pairing.replica.in_session(member));
        effects.settled.into_iter().for_each(|member| drop(self.orphans.take(member)));
        self.withdrawn.extend(effects.withdrawn);
        self.withdrawn.extend(effects.purged.into_iter().flat_map(|member| self.orphans.take(member)));
        effects.ended.into_iter().for_each(|(member, end)| self.mail.send(member, Kind::SessionEnd(end)));
        Ok(computation)
    }

    fn flush_withdrawals(&mut self) {
        self.mail.withdraw(std::mem::take(&mut self.withdrawn), |_| true);
    }

    fn status(&self) -> Kind {
        let epoch = self.pairing.as_ref().map(|pairing| pairing.epoch.clone());
        Kind::PairStatus(PairStatus { epoch: epoch.unwrap_or_default(), selecting: self.selecting })
    }

    /// Sets whether members are told that this server holds SELECT-BEST epochs. It counts for later streams.
    pub fn set_selecting(&mut self, selecting: bool) {
        self.selecting = selecting;
    }

    /// The messages for members, in the order in which they must be sent.
    pub fn take_messages(&mut self) -> Vec<(Seat, ExchangeResponse)> {
        std::mem::take(&mut self.mail.messages)
    }

    /// The routes held, or `None` while there is no link to the other server.
    pub fn table(&self) -> Option<&Table> {
        self.pairing.as_ref().map(|pairing| &pairing.replica.table)
    }

    /// Whether the table holds the routes of every member that server A waits for.
    pub fn is_complete(&self) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.replica.complete)
    }

    /// Whether a member has a session with both servers.
    pub fn in_session(&self, member: Seat) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.replica.in_session(member))
    }
}
