//! The updates that a server has received and no plan has used yet.

use std::collections::{HashMap, VecDeque};

use ixward_proto::routes::{Begin, Begun, Received};

use super::{
    Seat,
    request::{Update, Violation},
};
use crate::{half_key::HalfKey, limits::WINDOW};

const MAX_OPEN_SESSIONS: usize = 8;

struct Open {
    ticket: u64,
    session: u64,
    half_key: Option<HalfKey>,
    received: u64,
    updates: VecDeque<Update>,
}

#[derive(Default)]
struct Sessions {
    /// A session stays until a plan ends it, because server A may already have planned its updates.
    open: Vec<Open>,
    /// The ticket to which the member's next update belongs.
    current: Option<u64>,
}

#[derive(Default)]
pub(super) struct Inbox {
    members: HashMap<Seat, Sessions>,
    last_ticket: u64,
}

impl Inbox {
    pub fn begin(&mut self, member: Seat, begin: &Begin) -> Result<Begun, Violation> {
        let sessions = self.members.entry(member).or_default();
        if sessions.open.len() >= MAX_OPEN_SESSIONS {
            return Err(Violation::TooManySessions);
        }
        self.last_ticket += 1;
        let (ticket, session) = (self.last_ticket, begin.session);
        let half_key = begin.half_key.as_array().copied().map(HalfKey);
        sessions.open.push(Open { ticket, session, half_key, received: 0, updates: VecDeque::new() });
        sessions.current = Some(ticket);
        Ok(Begun { session, ticket })
    }

    /// Drops the member's updates from now until its next Begin.
    pub fn interrupt(&mut self, member: Seat) {
        self.members.entry(member).or_default().current = None;
    }

    /// Gives `None` for an update that crossed the end of its session on the way.
    pub fn push(&mut self, member: Seat, update: Update) -> Result<Option<Received>, Violation> {
        let current = self.members.get(&member).and_then(|sessions| sessions.current);
        let Some(open) = current.and_then(|ticket| self.open(member, ticket)) else { return Ok(None) };
        if update.sequence != open.received + 1 {
            return Err(Violation::Sequence { expected: open.received + 1, got: update.sequence });
        }
        if open.updates.len() >= WINDOW {
            return Err(Violation::Window);
        }
        let summary = update.summary.clone();
        open.received += 1;
        open.updates.push_back(update);
        Ok(Some(summary))
    }

    pub fn session(&mut self, member: Seat, ticket: u64) -> Option<(u64, Option<HalfKey>)> {
        self.open(member, ticket).map(|open| (open.session, open.half_key))
    }

    pub fn pop(&mut self, member: Seat, ticket: u64) -> Option<Update> {
        self.open(member, ticket)?.updates.pop_front()
    }

    /// Gives the session that the ticket stood for.
    pub fn end(&mut self, member: Seat, ticket: u64) -> Option<u64> {
        let open = &mut self.members.get_mut(&member)?.open;
        let index = open.iter().position(|open| open.ticket == ticket)?;
        Some(open.remove(index).session)
    }

    fn open(&mut self, member: Seat, ticket: u64) -> Option<&mut Open> {
        self.members.get_mut(&member)?.open.iter_mut().find(|open| open.ticket == ticket)
    }
}
