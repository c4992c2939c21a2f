//! What SplitBox's client does with a verdict. See docs/splitbox-functions.md.
//!
//! [`Functions`] holds the state that outlives epochs and rule changes. Nothing here does I/O or reads a clock.

mod buckets;
mod connection;
mod flow;
mod fragments;
mod inbound;
mod layout;
mod needs;
mod outbound;
mod pool;
mod rewrite;
mod table;

use std::{sync::Arc, time::Instant};

use ixward_firewall::Verdict;
use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

pub use crate::needs::Needs;
use crate::{
    buckets::Buckets,
    fragments::Fragments,
    needs::{JointNeeds, asks_state, rewrites},
    table::Table,
};

/// How many connections are remembered. Neither kind takes the other's room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Those opened from outside.
    pub inbound_connections: u32,
    /// Those opened from inside.
    pub outbound_connections: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { inbound_connections: 1 << 18, outbound_connections: 1 << 18 }
    }
}

/// What became of an inbound packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// What to do with it.
    pub fate: Fate,
    /// Whether it got [`Verdict::established`]. It is not looked into where both treatments are the same.
    pub established: bool,
}

/// What to do with an inbound packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Discard it. It is unchanged.
    Drop(Cause),
    /// Send it to the destination that it now has.
    Forward {
        /// In this VLAN.
        vlan: Option<u16>,
    },
}

/// Why a packet is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A rule or a default says so.
    Rule,
    /// It exceeds a rule's rate.
    OverLimit,
    /// Its replies could not be translated: it opens no connection, or they would look like another's.
    Untranslatable,
    /// Its IP headers cannot be read.
    Malformed,
}

/// Totals since the start, and the connections now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Inbound packets that were forwarded.
    pub passed: u64,
    /// For [`Cause::Rule`].
    pub dropped_by_rule: u64,
    /// For [`Cause::OverLimit`].
    pub dropped_over_limit: u64,
    /// For [`Cause::Untranslatable`], and outbound packets that were withheld.
    pub dropped_untranslatable: u64,
    /// For [`Cause::Malformed`].
    pub dropped_malformed: u64,
    /// Outbound packets.
    pub outbound: u64,
    /// Connections that gave way to a new one.
    pub evicted: u64,
    /// Packets that were forwarded, but whose connection found no room.
    pub untracked: u64,
    /// The connections in the table.
    pub connections: u64,
}

/// A member's connections, fragments and token buckets. Time must not go back between calls.
pub struct Functions {
    needs: JointNeeds,
    sees_replies: bool,
    /// Picks from pools.
    hasher: SipHasher13,
    table: Table,
    fragments: Fragments,
    buckets: Buckets,
    counts: Counts,
}

impl Functions {
    /// With no state. Under the same secret `seed`, a flow gets the same address of a pool after a restart.
    pub fn new(limits: Limits, seed: &[u8; 32]) -> Self {
        let keys = Sha256::new_with_prefix("ixward splitbox functions").chain_update(seed).finalize();
        let [pools, table] = [0, 1].map(|half| SipHasher13::new_with_key(&keys.0.as_chunks().0[half]));
        Self {
            needs: JointNeeds::unknown(),
            sees_replies: true,
            hasher: pools,
            table: Table::new(limits, table),
            fragments: Fragments::default(),
            buckets: Buckets::default(),
            counts: Counts::default(),
        }
    }

    /// For a capture of inbound packets alone. With no replies to recognise or tell apart, it keeps no connections.
    pub fn one_way(seed: &[u8; 32]) -> Self {
        Self { sees_replies: false, ..Self::new(Limits { inbound_connections: 0, outbound_connections: 0 }, seed) }
    }

    /// From now on it keeps only the state that these verdicts need.
    pub fn prepare(&mut self, verdicts: &[Verdict]) {
        self.provide_for(vec![Needs::of(verdicts).into()]);
    }

    /// The same for every set of rules that is in use, in a time that does not grow with their verdicts.
    pub fn provide_for(&mut self, needs: Vec<Arc<Needs>>) {
        self.needs = JointNeeds::new(needs);
        self.buckets.retain(|id| self.needs.has_bucket(id));
    }

    /// Applies a verdict to an IP packet, of which a capture may have kept only the start.
    #[inline]
    pub fn inbound(&mut self, verdict: &Verdict, ip: &mut [u8], now: Instant) -> Outcome {
        let (new, is_stateless) = (&verdict.new, !asks_state(verdict));
        let outcome = if is_stateless && new.drops {
            Outcome { fate: Fate::Drop(Cause::Rule), established: false }
        } else if is_stateless && self.needs.is_nothing() && !rewrites(new) && new.buckets.is_empty() {
            Outcome { fate: Fate::Forward { vlan: new.vlan }, established: false }
        } else {
            self.inspect(verdict, ip, now)
        };
        *match outcome.fate {
            Fate::Forward { .. } => &mut self.counts.passed,
            Fate::Drop(Cause::Rule) => &mut self.counts.dropped_by_rule,
            Fate::Drop(Cause::OverLimit) => &mut self.counts.dropped_over_limit,
            Fate::Drop(Cause::Untranslatable) => &mut self.counts.dropped_untranslatable,
            Fate::Drop(Cause::Malformed) => &mut self.counts.dropped_malformed,
        } += 1;
        outcome
    }

    /// Learns from an IP packet that came from inside in `vlan`, reverses NAT on it, and says whether to forward it.
    /// One that would show what a rule rewrites to is withheld.
    #[inline]
    pub fn outbound(&mut self, ip: &mut [u8], vlan: Option<u16>, now: Instant) -> bool {
        self.counts.outbound += 1;
        let may_leave = self.needs.is_nothing() || self.reverse(ip, vlan, now);
        self.counts.dropped_untranslatable += u64::from(!may_leave);
        may_leave
    }

    /// Frees a bounded number of connections that have timed out. They match no packet even before that.
    pub fn expire(&mut self, now: Instant) {
        self.table.expire(now);
    }

    /// What has happened so far.
    pub fn counts(&self) -> Counts {
        Counts { evicted: self.table.evicted(), connections: self.table.len() as u64, ..self.counts }
    }
}
