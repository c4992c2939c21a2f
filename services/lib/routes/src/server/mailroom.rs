//! The members that have a stream to this server, and the messages for them.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use ixward_proto::routes::{Dispatch, ExchangeResponse, Verdict, Verdicts, Withdrawal, exchange_response::Kind};

use super::Seat;
use crate::{half_key::HalfKey, seal::Handle};

const HANDLES_PER_WITHDRAWAL: usize = 16_384;
const VERDICTS_PER_MESSAGE: usize = 4096;

/// A dispatch that was the last thing said to a member.
struct Latest {
    session: u64,
    id: u64,
    is_handed_over: bool,
}

#[derive(Default)]
pub(super) struct Mailroom {
    pub connected: BTreeSet<Seat>,
    pub messages: Vec<(Seat, ExchangeResponse)>,
    latest: HashMap<Seat, Latest>,
}

impl Mailroom {
    /// What was meant for the member's earlier stream is dropped.
    pub fn connect(&mut self, member: Seat) {
        self.messages.retain(|(recipient, _)| *recipient != member);
        self.latest.remove(&member);
        self.connected.insert(member);
    }

    pub fn send(&mut self, member: Seat, kind: Kind) {
        if !self.connected.contains(&member) {
            return;
        }
        if let Kind::Dispatch(Dispatch { session, id, .. }) = kind {
            self.latest.insert(member, Latest { session, id, is_handed_over: false });
        } else if let Some(Latest { session, id, is_handed_over: true }) = self.latest.remove(&member) {
            // The agent stops at this until it has that dispatch, so a withdrawal cannot overtake its route.
            let stand_in = Kind::Dispatch(Dispatch { session, id, ..Dispatch::default() });
            self.messages.push((member, ExchangeResponse { kind: Some(stand_in) }));
        }
        self.messages.push((member, ExchangeResponse { kind: Some(kind) }));
    }

    /// Seals a half for the other server to carry. It is sent instead, and nothing is given, unless it follows another
    /// dispatch: only then has the agent read all before it.
    pub fn hand_over(&mut self, member: Seat, key: Option<HalfKey>, half: Dispatch) -> Bytes {
        let follows = |latest: &&mut Latest| latest.session == half.session && self.connected.contains(&member);
        let Some((key, latest)) = key.zip(self.latest.get_mut(&member).filter(follows)) else {
            self.send(member, Kind::Dispatch(half));
            return Bytes::new();
        };
        latest.is_handed_over = true;
        key.seal(&half, std::mem::replace(&mut latest.id, half.id))
    }

    pub fn broadcast(&mut self, kind: &Kind, wanted: impl Fn(Seat) -> bool) {
        let members: Vec<_> = self.connected.iter().copied().filter(|member| wanted(*member)).collect();
        members.into_iter().for_each(|member| self.send(member, kind.clone()));
    }

    pub fn tell_verdicts(&mut self, member: Seat, verdicts: &[Verdict]) {
        for verdicts in verdicts.chunks(VERDICTS_PER_MESSAGE) {
            self.send(member, Kind::Verdicts(Verdicts { verdicts: verdicts.to_vec() }));
        }
    }

    pub fn withdraw(&mut self, mut handles: Vec<Handle>, wanted: impl Fn(Seat) -> bool) {
        // In the announcer's order, the handles that a member knows would tell it the prefixes of those between them.
        handles.sort_unstable();
        for handles in handles.chunks(HANDLES_PER_WITHDRAWAL) {
            self.broadcast(&Kind::Withdrawal(Withdrawal { handles: Handle::join(handles) }), &wanted);
        }
    }
}
