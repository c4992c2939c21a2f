//! Which state a set of rules needs.

use std::collections::HashSet;

use ixward_firewall::{Treatment, Verdict};
use ixward_packet::Family;

pub enum Needs {
    /// The connections to these sorted addresses, to which rules rewrite. One that is not rewritten counts too, or its
    /// replies could be taken for another's.
    Targets(Vec<u128>),
    /// Every connection, in both directions.
    Everything,
}

impl Needs {
    pub fn of(verdicts: &[&Verdict]) -> Self {
        let rewrites_only_port = |treatment: &Treatment| treatment.pool.is_empty() && treatment.port.is_some();
        if verdicts.iter().any(|verdict| asks_state(verdict) || rewrites_only_port(&verdict.new)) {
            return Self::Everything;
        }
        // Many verdicts share each pool.
        let mut seen = HashSet::new();
        let pools = verdicts.iter().map(|verdict| &verdict.new.pool).filter(|pool| seen.insert(pool.as_ptr()));
        let addresses = pools.flat_map(|pool| pool.iter());
        let mut targets: Vec<_> = addresses.map(|&address| Family::split(address).1).collect();
        targets.sort_unstable();
        targets.dedup();
        Self::Targets(targets)
    }

    #[inline]
    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Targets(targets) if targets.is_empty())
    }

    /// Whether inbound connections to this address are tracked, whatever their verdict.
    pub fn covers(&self, address: u128) -> bool {
        match self {
            Self::Targets(targets) => targets.binary_search(&address).is_ok(),
            Self::Everything => true,
        }
    }
}

/// Whether a rule with `established` has a part in the verdict.
#[inline]
pub fn asks_state(verdict: &Verdict) -> bool {
    verdict.new.rules != verdict.established.rules
}

#[inline]
pub fn rewrites(treatment: &Treatment) -> bool {
    !treatment.pool.is_empty() || treatment.port.is_some()
}
