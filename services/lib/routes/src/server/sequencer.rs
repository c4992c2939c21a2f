//! Server A's ordering of what both servers have received.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Instant,
};

use bytes::Bytes;
use ixward_directory::{Directory, Side};
use ixward_proto::routes::{
    Apply, Begun, Complete, End, EndReason, Event, Plan, Purge, Received, Stage, Step, Steps, Tickets, event, plan,
    step,
};

use super::{
    Seat, Timers,
    budget::{self, Budget},
    catch_up::CatchUps,
    judgements::Judgements,
    table::Table,
};
use crate::limits::{MAX_ANNOUNCED, MAX_ROUTES, MAX_SEALED_BYTES, WINDOW};

/// What one server has from a member.
#[derive(Default)]
struct View {
    connected: bool,
    begun: Option<Begun>,
    received: VecDeque<Received>,
}

#[derive(Default)]
struct Peer {
    views: [View; 2],
    /// `Some` while the member is in session.
    stage: Option<Stage>,
    /// Since when the member has had routes out and no session to maintain them.
    absent_since: Option<Instant>,
    /// Whether all its routes, or the fact that it is gone, have been dispatched in this epoch.
    accounted_for: bool,
    /// Whether it is in the queue of members with updates.
    queued: bool,
}

impl Peer {
    fn is_connected(&self) -> bool {
        self.views.iter().any(|view| view.connected)
    }

    fn next_update(&self) -> Option<(&Received, &Received)> {
        self.stage?;
        self.views[0].received.front().zip(self.views[1].received.front())
    }
}

pub(super) struct Sequencer {
    timers: Timers,
    started: Instant,
    peers: BTreeMap<Seat, Peer>,
    /// Members with an update at both servers, in turn.
    queue: VecDeque<Seat>,
    steps: Vec<Step>,
    /// Apart from the steps, whose order matters, because there can be more than one plan holds.
    retractions: VecDeque<(Seat, Bytes)>,
    judgements: Judgements,
    catch_ups: CatchUps,
    catch_up_next: bool,
    carried_bytes: u32,
    /// Whether the table holds all routes that members may have kept from before this epoch and still need.
    complete: bool,
}

impl Sequencer {
    pub fn new(timers: Timers, now: Instant) -> Self {
        Self {
            timers,
            started: now,
            peers: BTreeMap::new(),
            queue: VecDeque::new(),
            steps: Vec::new(),
            retractions: VecDeque::new(),
            judgements: Judgements::default(),
            catch_ups: CatchUps::default(),
            catch_up_next: false,
            carried_bytes: 0,
            complete: false,
        }
    }

    pub fn observe(&mut self, side: Side, Event { member, kind }: Event, now: Instant) {
        let member = Seat::from_number(member);
        let peer = self.peers.entry(member).or_default();
        let view = &mut peer.views[side.index()];
        let earlier = view.begun;
        match kind {
            Some(event::Kind::Connected(connected)) => {
                view.connected = connected;
                let gone = !peer.is_connected();
                self.end(member, earlier, EndReason::Interrupted, now);
                if gone {
                    self.purge(member);
                }
            }
            Some(event::Kind::Begun(begun)) => {
                self.end(member, earlier, EndReason::Interrupted, now);
                self.begin(side, member, begun);
            }
            Some(event::Kind::Received(received)) if earlier.is_some() => {
                view.received.push_back(received);
                self.enqueue(member);
            }
            Some(event::Kind::Retracted(handles)) => self.retractions.push_back((member, handles)),
            Some(event::Kind::Judged(judgement)) => self.judgements.add(member, side, judgement),
            Some(event::Kind::Limited(limits)) if side == Side::A => self.push(member, step::Kind::LimitA(limits)),
            Some(event::Kind::Limited(limits)) => self.push(member, step::Kind::LimitB(limits)),
            Some(event::Kind::Received(_)) | None => {}
        }
    }

    fn peer(&mut self, member: Seat) -> &mut Peer {
        self.peers.entry(member).or_default()
    }

    fn push(&mut self, member: Seat, kind: step::Kind) {
        self.steps.push(Step { member: member.number(), kind: Some(kind) });
    }

    fn begin(&mut self, side: Side, member: Seat, begun: Begun) {
        let peer = self.peer(member);
        peer.views[side.index()].begun = Some(begun);
        if let [View { begun: Some(a), .. }, View { begun: Some(b), .. }] = peer.views
            && a.session == b.session
        {
            peer.stage = Some(Stage::Unspecified);
            peer.absent_since = None;
            self.push(member, step::Kind::Join(Tickets { a: a.ticket, b: b.ticket }));
        }
    }

    fn end(&mut self, member: Seat, begun: Option<Begun>, reason: EndReason, now: Instant) {
        let Some(Begun { session, .. }) = begun else { return };
        let peer = self.peer(member);
        let [a, b] = peer.views.each_mut().map(|view| {
            let ended = view.begun.take_if(|begun| begun.session == session);
            ended.inspect(|_| view.received.clear()).map_or(0, |begun| begun.ticket)
        });
        if peer.stage.take().is_some() {
            peer.absent_since = Some(now);
        }
        self.catch_ups.cancel(member);
        self.push(member, step::Kind::End(End { tickets: Some(Tickets { a, b }), reason: reason.into() }));
    }

    fn purge(&mut self, member: Seat) {
        let peer = self.peer(member);
        peer.absent_since = None;
        peer.accounted_for = true;
        self.push(member, step::Kind::Purge(Purge {}));
    }

    fn advance(&mut self, member: Seat) {
        let stage = if self.complete { Stage::Complete } else { Stage::CaughtUp };
        self.peer(member).stage = Some(stage);
        self.push(member, step::Kind::Advance(stage.into()));
    }

    fn enqueue(&mut self, member: Seat) {
        let peer = self.peer(member);
        if !peer.queued && peer.next_update().is_some() {
            peer.queued = true;
            self.queue.push_back(member);
        }
    }

    fn members_where(&self, wanted: impl Fn(&Peer) -> bool) -> Vec<Seat> {
        self.peers.iter().filter(|(_, peer)| wanted(peer)).map(|(member, _)| *member).collect()
    }

    pub fn tick(&mut self, directory: &Directory, now: Instant) {
        let Timers { stale_time, restart_grace } = self.timers;
        for member in self.members_where(|peer| peer.absent_since.is_some_and(|since| now >= since + stale_time)) {
            self.purge(member);
        }
        let age = now - self.started;
        let accounted_for = |seat| self.peers.get(&seat).is_some_and(|peer: &Peer| peer.accounted_for);
        let none_is_awaited = || {
            let mut members = directory.members().iter();
            self.peers.values().all(|peer| peer.accounted_for || !peer.is_connected())
                && (age >= restart_grace || members.all(|member| Seat::all_of(member.position).any(accounted_for)))
        };
        if !self.complete && (age >= stale_time || none_is_awaited()) {
            self.complete = true;
            self.push(Seat::default(), step::Kind::Complete(Complete {}));
            for member in self.members_where(|peer| peer.stage == Some(Stage::CaughtUp)) {
                self.advance(member);
            }
        }
    }

    /// Changes and catching up take turns, so that neither starves the other.
    pub fn plan(&mut self, table: &Table, has_room: impl Fn(Seat) -> bool, now: Instant) -> Option<Plan> {
        let first = if self.catch_up_next { self.plan_catch_up(table, &has_room) } else { None };
        let kind = first.or_else(|| self.plan_steps(table, &has_room, now));
        let kind = kind.or_else(|| self.plan_catch_up(table, &has_room))?;
        self.catch_up_next = matches!(kind, plan::Kind::Steps(_));
        Some(Plan { kind: Some(kind), carried_bytes: self.carried_bytes })
    }

    fn plan_catch_up(&mut self, table: &Table, has_room: impl Fn(Seat) -> bool) -> Option<plan::Kind> {
        let (catch_up, finished) = self.catch_ups.next(table, has_room)?;
        finished.into_iter().for_each(|member| self.advance(member));
        Some(plan::Kind::CatchUp(catch_up))
    }

    fn plan_steps(&mut self, table: &Table, has_room: impl Fn(Seat) -> bool, now: Instant) -> Option<plan::Kind> {
        // Catching up starts only here, so that no catch-up is planned before its member's Join.
        let joins = self.steps.iter().filter(|step| matches!(step.kind, Some(step::Kind::Join(_))));
        for member in joins.map(|step| Seat::from_number(step.member)) {
            if self.peers.get(&member).is_some_and(|peer| peer.stage.is_some()) {
                self.catch_ups.start(member, table.next_serial());
            }
        }
        if !self.queue.is_empty() || self.judgements.has_work(table) {
            let recipients = self.members_where(|peer| peer.stage.is_some());
            let behind = recipients.iter().filter(|member| !has_room(**member)).count();
            self.carried_bytes = budget::carried_bytes(recipients.len(), behind);
            if budget::may_run_ahead(recipients.len(), behind) {
                // Each has a budget of its own, so that revalidating a large table holds up no update.
                self.judgements.plan(table, Budget::new(recipients.len()), &mut self.steps, now);
                self.admit_updates(table, Budget::new(recipients.len()), now);
            }
        }
        let mut budget = Budget::new(1);
        while let Some((member, handles)) = self.retractions.pop_front_if(|(_, handles)| budget.spend(1, handles.len()))
        {
            self.push(member, step::Kind::Retract(handles));
        }
        let steps = std::mem::take(&mut self.steps);
        (!steps.is_empty()).then_some(plan::Kind::Steps(Steps { steps }))
    }

    fn admit_updates(&mut self, table: &Table, mut budget: Budget, now: Instant) {
        while let Some(&member) = self.queue.front() {
            let peer = self.peers.entry(member).or_default();
            let next = peer.next_update().map(|(a, b)| (a.clone(), b.clone()));
            if next.as_ref().is_some_and(|(a, _)| !budget.spend(a.routes as usize, a.batch_bytes as usize)) {
                return;
            }
            self.queue.pop_front();
            peer.queued = false;
            let begun = peer.views[0].begun;
            match next {
                None => {}
                Some((a, b)) if a.digest != b.digest => self.end(member, begun, EndReason::UpdatesDiffer, now),
                Some(_) if is_over_limit(table, member) => {
                    self.end(member, begun, EndReason::TooManyRoutes, now);
                    self.purge(member);
                }
                Some((a, b)) => {
                    peer.views.iter_mut().for_each(|view| drop(view.received.pop_front()));
                    peer.accounted_for |= a.end_of_routes;
                    self.push(member, step::Kind::Apply(Apply { verdicts_a: a.verdicts, verdicts_b: b.verdicts }));
                    self.enqueue(member);
                }
            }
        }
    }
}

/// An agent at its own limit may have announced a window of new routes before withdrawing the old ones.
fn is_over_limit(table: &Table, member: Seat) -> bool {
    table.routes_of(member) > MAX_ROUTES + WINDOW * MAX_ANNOUNCED || table.sealed_bytes_of(member) > MAX_SEALED_BYTES
}
