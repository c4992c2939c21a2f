//! The members that have a stream to this server, and the messages for them.

use std::collections::BTreeSet;

use ixward_proto::routes::{ExchangeResponse, Verdict, Verdicts, Withdrawal, exchange_response::Kind};

use super::Seat;
use crate::seal::Handle;

const HANDLES_PER_WITHDRAWAL: usize = 16_384;
const VERDICTS_PER_MESSAGE: usize = 4096;

#[derive(Default)]
pub(super) struct Mailroom {
    pub connected: BTreeSet<Seat>,
    pub messages: Vec<(Seat, ExchangeResponse)>,
}

impl Mailroom {
    /// What was meant for the member's earlier stream is dropped.
    pub fn connect(&mut self, member: Seat) {
        self.messages.retain(|(recipient, _)| *recipient != member);
        self.connected.insert(member);
    }

    pub fn send(&mut self, member: Seat, kind: Kind) {
        if self.connected.contains(&member) {
            self.messages.push((member, ExchangeResponse { kind: Some(kind) }));
        }
    }

    pub fn broadcast(&mut self, kind: &Kind, wanted: impl Fn(Seat) -> bool) {
        let members = self.connected.iter().copied().filter(|member| wanted(*member));
        self.messages.extend(members.map(|member| (member, ExchangeResponse { kind: Some(kind.clone()) })));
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
