//! The ballots that one server receives for an epoch.

use std::collections::BTreeMap;

use ixward_directory::Position;
use ixward_proto::routes::{BallotShare, EpochCall, EpochRoll, EpochRollEntry, SelectionHello};

use crate::{
    Fault,
    ballot::{Layout, Share},
    check_version,
};

/// One of a port's two agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId {
    /// The port.
    pub member: Position,
    pub(crate) instance: u32,
}

impl AgentId {
    /// The agent of `member` that sent this hello.
    pub fn greeting(member: Position, hello: SelectionHello) -> Result<Self, Fault> {
        check_version(hello.protocol_version)?;
        let agent = Self { member, instance: hello.instance };
        (hello.instance <= 1).then_some(agent).ok_or(Fault::Range("an agent's instance must be 0 or 1"))
    }
}

/// An epoch that is open for ballots.
pub struct Poll {
    call: EpochCall,
    pub(super) layout: Layout,
    pub(super) shares: BTreeMap<AgentId, Share>,
}

impl Poll {
    pub(super) fn open(call: EpochCall) -> Result<Self, Fault> {
        Ok(Self { call, layout: Layout::of(&call)?, shares: BTreeMap::new() })
    }

    /// What to send to each agent.
    pub fn call(&self) -> EpochCall {
        self.call
    }

    /// Keeps an agent's first share, and says whether this one was meant for this epoch.
    pub fn accept(&mut self, agent: AgentId, message: &BallotShare) -> Result<bool, Fault> {
        if message.epoch != self.call.epoch {
            return Ok(false);
        }
        let share = Share::check(message, self.layout)?;
        // The other server's directory may not have this member yet.
        if agent.member < self.layout.width {
            self.shares.entry(agent).or_insert(share);
        }
        Ok(true)
    }

    pub(super) fn roll(&self) -> EpochRoll {
        let entry =
            |(&AgentId { member, instance }, share): (_, &Share)| EpochRollEntry { member, instance, tag: share.tag };
        EpochRoll { entries: self.shares.iter().map(entry).collect() }
    }

    /// Drops the shares whose other half the other server lacks. Halves of different ballots would add up to random
    /// export bits, which would show this port's load to members that it does not export to.
    pub(super) fn keep_common(&mut self, other: &EpochRoll) {
        let entries = other.entries.iter();
        let tags: BTreeMap<_, _> =
            entries.map(|&EpochRollEntry { member, instance, tag }| (AgentId { member, instance }, tag)).collect();
        self.shares.retain(|agent, share| tags.get(agent) == Some(&share.tag));
    }
}
