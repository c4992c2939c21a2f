//! From the ballots that both servers hold to the circuit's inputs, and from its outputs to answers.

use ixward_directory::Position;
use ixward_mpc::select_best::{Shape, Shares, Winner};
use ixward_proto::routes::{EpochAnswer, epoch_answer::Kind};
use prost::Message;
use sha2::{Digest, Sha256};

use super::{AgentId, Poll};
use crate::{
    ballot::{Layout, Share, bit, encode_winners},
    load::Class,
};

/// A preference, from the top: the member prefers the port; two bits of headroom; the port wins a tie.
const PREFERENCE_BITS: usize = 4;
const PREFERRED_SHIFT: u8 = 3;
const HEADROOM_SHIFT: u8 = 1;

/// The circuit works on this many rankings at once.
const LANES: usize = 128;
/// Rankings times positions in a slice, unless one group of lanes is more.
const SLICE_CELLS: usize = 1 << 18;

/// A port that takes part.
pub(super) struct Participant {
    /// Of a port's agents, the first whose ballot reached both servers. Only its ballot counts.
    agent: AgentId,
    standby: Option<AgentId>,
    share: Share,
    exports: Vec<u8>,
}

pub(super) struct Count {
    epoch: u64,
    layout: Layout,
    /// A hash of all that the two servers must have in common.
    pub(super) agreement: [u8; 32],
    pub(super) participants: Vec<Participant>,
}

impl Count {
    pub(super) fn new(poll: Poll) -> Self {
        let (epoch, layout) = (poll.call().epoch, poll.layout);
        let agreement = Sha256::new_with_prefix(epoch.to_le_bytes()).chain_update(poll.roll().encode_to_vec());
        let mut participants = Vec::<Participant>::new();
        for (agent, share) in poll.shares {
            match participants.last_mut().filter(|last| last.agent.member == agent.member) {
                Some(first) => first.standby = Some(agent),
                None => {
                    let exports = share.expand(layout.row_bytes());
                    participants.push(Participant { agent, standby: None, share, exports });
                }
            }
        }
        Self { epoch, layout, agreement: agreement.finalize().into(), participants }
    }

    /// The participants in the groups that are computed together.
    pub(super) fn slices(&self) -> impl Iterator<Item = &[Participant]> {
        let lanes = (SLICE_CELLS / self.layout.width as usize / LANES).max(1) * LANES;
        self.participants.chunks(lanes / self.layout.rankings as usize)
    }

    /// This server's share of a slice's queries. Only server A has `classes`; B's share of the headroom is zero.
    ///
    /// A member supplies single bits, which the server puts in their places, so no share reaches the headroom.
    pub(super) fn inputs(&self, slice: &[Participant], classes: Option<&[Class]>) -> (Shares, Shape) {
        let Layout { width, rankings } = self.layout;
        let shape = Shape {
            queries: slice.len() * rankings as usize,
            candidates: width as usize,
            preference_bits: PREFERENCE_BITS,
        };
        let headroom = |port: Position| classes.map_or(0, |classes| Class::FULL.0 - classes[port as usize].0);
        let mut shares = Shares { preferences: Vec::with_capacity(shape.queries * shape.candidates), bits: Vec::new() };
        for participant in slice {
            let exporters = self.exporters_to(participant.agent.member);
            for (preferred, wins_tie) in self.layout.ranking_rows(&participant.share.expand(self.layout.bytes())) {
                let preference = |port| {
                    (bit(preferred, port) << PREFERRED_SHIFT) | (headroom(port) << HEADROOM_SHIFT) | bit(wins_tie, port)
                };
                shares.preferences.extend((0..width).map(preference).map(u16::from));
                shares.bits.extend(&exporters);
            }
        }
        (shares, shape)
    }

    /// The share of "this port exports something to `member`" for every port. It is zero for an absent port, and for
    /// the member's own, whose known load would be a yardstick for the others.
    fn exporters_to(&self, member: Position) -> Vec<u8> {
        let mut row = vec![0; self.layout.row_bytes()];
        for announcer in self.participants.iter().filter(|announcer| announcer.agent.member != member) {
            let position = announcer.agent.member as usize;
            row[position / 8] |= bit(&announcer.exports, member) << (position % 8);
        }
        row
    }

    pub(super) fn answers(&self, slice: &[Participant], winners: &[Winner]) -> Vec<(AgentId, EpochAnswer)> {
        let answer = |kind| EpochAnswer { epoch: self.epoch, kind: Some(kind) };
        let mut answers = Vec::new();
        for (participant, winners) in slice.iter().zip(winners.chunks(self.layout.rankings as usize)) {
            answers.push((participant.agent, answer(Kind::Winners(encode_winners(winners)))));
            if let Some(standby) = participant.standby {
                answers.push((standby, answer(Kind::Counted(participant.share.to_message(self.epoch)))));
            }
        }
        answers
    }
}
