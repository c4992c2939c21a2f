//! A route server's side of the protocol.
//!
//! Server B reports what it receives. Server A orders what both have received into plans. For each plan, both call
//! [`RouteServer::execute`], run EXPORT-ALL together on what it gives, and hand the output to
//! [`RouteServer::deliver`].

mod batch;
mod catch_up;
mod inbox;
mod orphans;
mod replica;
mod request;
mod sequencer;
mod table;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use bytes::Bytes;
use ixward_directory::{Directory, Position, Side};
use ixward_proto::routes::{
    Event, ExchangeResponse, PairStatus, Plan, Report, Withdrawal, event, exchange_response::Kind,
};

pub use self::{
    batch::Computation,
    request::{Request, SharedRoute, Update, Violation},
    table::Table,
};
use self::{
    batch::Pending,
    orphans::Orphans,
    replica::{Effects, Replica},
    sequencer::Sequencer,
};
use crate::{PROTOCOL_VERSION, seal::Handle};

const HANDLES_PER_WITHDRAWAL: usize = 16_384;

/// The other server's note makes no sense here. The link is dropped, and a new one starts from an empty table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the other server sent {0}")]
pub struct Desync(&'static str);

/// How long server A waits for members.
#[derive(Clone, Copy, Debug)]
pub struct Timers {
    /// How long a member's routes stay out while it reaches only one server.
    pub stale_time: Duration,
    /// How long after pairing a member that reaches neither server may still be on its way back.
    pub restart_grace: Duration,
}

enum Role {
    Orders(Sequencer),
    Reports(Vec<Event>),
}

/// All that lasts only as long as one link between the servers.
struct Pairing {
    epoch: Bytes,
    replica: Replica,
    role: Role,
    pending: Option<Pending>,
}

/// One server's state.
pub struct RouteServer {
    side: Side,
    timers: Timers,
    connected: BTreeSet<Position>,
    pairing: Option<Pairing>,
    orphans: Orphans,
    /// Held back until the batch before them is delivered, so that a replacement arrives first.
    withdrawn: Vec<Handle>,
    messages: Vec<(Position, ExchangeResponse)>,
}

impl RouteServer {
    /// A server with no members and no link to the other.
    pub fn new(side: Side, timers: Timers) -> Self {
        Self {
            side,
            timers,
            connected: BTreeSet::new(),
            pairing: None,
            orphans: Orphans::default(),
            withdrawn: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// Notes a member's new stream, which replaces any earlier one.
    pub fn connect(&mut self, member: Position, now: Instant) {
        self.messages.retain(|(recipient, _)| *recipient != member);
        self.connected.insert(member);
        self.orphans.returned(member);
        self.observe(member, event::Kind::Connected(true), now);
        self.send(member, self.status());
    }

    /// Notes that a member's stream is gone. Its routes stay out while it reaches the other server.
    pub fn disconnect(&mut self, member: Position, now: Instant) {
        self.connected.remove(&member);
        self.observe(member, event::Kind::Connected(false), now);
        if self.pairing.is_none() {
            self.orphans.departed(member, now);
        }
    }

    /// Takes a member's next message. After an error the caller closes that member's stream.
    pub fn receive(&mut self, member: Position, request: Request, now: Instant) -> Result<(), Violation> {
        let event = match (request, &mut self.pairing) {
            (Request::Begin(begin), Some(pairing)) if begin.epoch == pairing.epoch => {
                Some(event::Kind::Begun(pairing.replica.inbox.begin(member, begin.session)?))
            }
            (Request::Update(update), Some(pairing)) => {
                pairing.replica.inbox.push(member, update)?.map(event::Kind::Received)
            }
            (Request::Retraction(handles), Some(_)) => Some(event::Kind::Retracted(Handle::join(&handles))),
            (Request::Retraction(handles), None) => {
                self.withdrawn.extend(handles);
                self.flush_withdrawals();
                None
            }
            // These crossed a PairStatus on the way, and the agent will begin again.
            (Request::Begin(_) | Request::Update(_), _) => None,
        };
        event.into_iter().for_each(|event| self.observe(member, event, now));
        Ok(())
    }

    fn observe(&mut self, member: Position, kind: event::Kind, now: Instant) {
        let Some(pairing) = &mut self.pairing else { return };
        if matches!(kind, event::Kind::Connected(_)) {
            pairing.replica.inbox.interrupt(member);
        }
        let event = Event { member, kind: Some(kind) };
        match &mut pairing.role {
            Role::Orders(sequencer) => sequencer.observe(self.side, event, now),
            Role::Reports(events) => events.push(event),
        }
    }

    /// Starts from an empty table on a new link to the other server. Every agent then sends its routes again.
    pub fn pair(&mut self, epoch: &[u8], now: Instant) {
        self.drop_pairing();
        let role = match self.side {
            Side::A => Role::Orders(Sequencer::new(self.timers, now)),
            Side::B => Role::Reports(Vec::new()),
        };
        let epoch = Bytes::copy_from_slice(epoch);
        self.pairing = Some(Pairing { epoch, replica: Replica::new(self.side), role, pending: None });
        for member in self.connected.clone() {
            self.observe(member, event::Kind::Connected(true), now);
        }
        self.broadcast(&self.status());
    }

    /// Notes that the link to the other server is gone. Every share is forgotten.
    pub fn unpair(&mut self) {
        self.drop_pairing();
        self.broadcast(&self.status());
    }

    fn drop_pairing(&mut self) {
        if let Some(pairing) = self.pairing.take() {
            pairing.replica.table.into_handles().for_each(|(member, handles)| self.orphans.adopt(member, handles));
        }
        self.flush_withdrawals();
    }

    /// Acts on the passing of time. Call it a few times a second, between plans.
    pub fn tick(&mut self, directory: &Directory, now: Instant) {
        self.withdrawn.extend(self.orphans.take_abandoned(now));
        self.flush_withdrawals();
        if let Some(Pairing { role: Role::Orders(sequencer), .. }) = &mut self.pairing {
            sequencer.tick(directory, now);
        }
    }

    /// What server B has to tell server A.
    pub fn report(&mut self) -> Option<Report> {
        let Role::Reports(events) = &mut self.pairing.as_mut()?.role else { return None };
        (!events.is_empty()).then(|| Report { protocol_version: PROTOCOL_VERSION, events: std::mem::take(events) })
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
    pub fn plan(&mut self, has_room: impl Fn(Position) -> bool, now: Instant) -> Option<Plan> {
        let Pairing { role: Role::Orders(sequencer), replica, .. } = self.pairing.as_mut()? else { return None };
        sequencer.plan(&replica.table, has_room, now)
    }

    /// Carries out a plan, up to the part that takes both servers.
    pub fn execute(&mut self, plan: &Plan) -> Result<Computation, Desync> {
        let pairing = self.pairing.as_mut().ok_or(Desync("a plan on a link that is gone"))?;
        let mut effects = Effects::default();
        let (computation, pending) = pairing.replica.execute(plan, &mut effects)?;
        pairing.pending = Some(pending);
        effects.settled.into_iter().for_each(|member| drop(self.orphans.take(member)));
        self.withdrawn.extend(effects.withdrawn);
        self.withdrawn.extend(effects.purged.into_iter().flat_map(|member| self.orphans.take(member)));
        effects.ended.into_iter().for_each(|(member, end)| self.send(member, Kind::SessionEnd(end)));
        Ok(computation)
    }

    /// Finishes the plan with this server's output of EXPORT-ALL.
    pub fn deliver(&mut self, output: &[u8]) {
        let pending = self.pairing.as_mut().and_then(|pairing| pairing.pending.take());
        for (member, dispatch) in pending.into_iter().flat_map(|pending| pending.finish(output)) {
            self.send(member, Kind::Dispatch(dispatch));
        }
        self.flush_withdrawals();
    }

    fn flush_withdrawals(&mut self) {
        for handles in std::mem::take(&mut self.withdrawn).chunks(HANDLES_PER_WITHDRAWAL) {
            self.broadcast(&Kind::Withdrawal(Withdrawal { handles: Handle::join(handles) }));
        }
    }

    fn status(&self) -> Kind {
        let epoch = self.pairing.as_ref().map(|pairing| pairing.epoch.clone());
        Kind::PairStatus(PairStatus { epoch: epoch.unwrap_or_default() })
    }

    fn send(&mut self, member: Position, kind: Kind) {
        if self.connected.contains(&member) {
            self.messages.push((member, ExchangeResponse { kind: Some(kind) }));
        }
    }

    fn broadcast(&mut self, kind: &Kind) {
        let copies = self.connected.iter().map(|member| (*member, ExchangeResponse { kind: Some(kind.clone()) }));
        self.messages.extend(copies);
    }

    /// The messages for members, in the order in which they must be sent.
    pub fn take_messages(&mut self) -> Vec<(Position, ExchangeResponse)> {
        std::mem::take(&mut self.messages)
    }

    /// The routes held, or `None` while there is no link to the other server.
    pub fn table(&self) -> Option<&Table> {
        self.pairing.as_ref().map(|pairing| &pairing.replica.table)
    }

    /// Whether a member has a session with both servers.
    pub fn in_session(&self, member: Position) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.replica.in_session(member))
    }
}
