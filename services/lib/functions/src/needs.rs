//! Which state a set of rules needs.

use std::{collections::HashSet, sync::Arc};

use ixward_firewall::{Treatment, Verdict};
use ixward_packet::Family;

/// What is to be kept for one set of rules. Working it out takes a walk through every verdict.
#[derive(Default)]
pub struct Needs {
    /// Every connection, in both directions.
    everything: bool,
    /// The addresses to which rules rewrite, sorted. A connection to one counts even if it is not rewritten, or its
    /// replies could be taken for another's.
    targets: Vec<u128>,
    /// The ports to which rules rewrite, sorted.
    ports: Vec<u16>,
    /// Those of rules that leave the address.
    lone_ports: Vec<u16>,
    /// Sorted.
    buckets: Vec<u128>,
}

impl Needs {
    /// Of a program's verdicts.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let treatments = || verdicts.iter().flat_map(|verdict| [&verdict.new, &verdict.established]);
        // Many verdicts share each pool.
        let mut seen = HashSet::new();
        let pools = treatments().map(|treatment| &treatment.pool).filter(|pool| seen.insert(pool.as_ptr()));
        let lone_ports = sorted(treatments().filter(|it| it.pool.is_empty()).filter_map(|it| it.port));
        Self {
            everything: !lone_ports.is_empty() || verdicts.iter().any(asks_state),
            targets: sorted(pools.flat_map(|pool| pool.iter()).map(|&address| Family::split(address).1)),
            ports: sorted(treatments().filter_map(|treatment| treatment.port)),
            lone_ports,
            buckets: sorted(treatments().flat_map(|treatment| &treatment.buckets).map(|bucket| bucket.id)),
        }
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// The needs of all the rules in use.
pub struct JointNeeds {
    each: Vec<Arc<Needs>>,
    everything: bool,
    nothing: bool,
}

impl JointNeeds {
    pub fn new(each: Vec<Arc<Needs>>) -> Self {
        let everything = each.iter().any(|needs| needs.everything);
        Self { everything, nothing: !everything && each.iter().all(|needs| needs.targets.is_empty()), each }
    }

    /// For as long as the rules are unknown.
    pub fn unknown() -> Self {
        Self { each: Vec::new(), everything: true, nothing: false }
    }

    #[inline]
    pub fn is_nothing(&self) -> bool {
        self.nothing
    }

    pub fn is_everything(&self) -> bool {
        self.everything
    }

    /// Whether inbound connections to this address are tracked, whatever their verdict.
    pub fn covers(&self, address: u128) -> bool {
        self.everything || self.is_target(address)
    }

    pub fn is_target(&self, address: u128) -> bool {
        self.each.iter().any(|needs| needs.targets.binary_search(&address).is_ok())
    }

    pub fn is_target_port(&self, port: u16) -> bool {
        self.each.iter().any(|needs| needs.ports.binary_search(&port).is_ok())
    }

    pub fn is_lone_port(&self, port: u16) -> bool {
        self.each.iter().any(|needs| needs.lone_ports.binary_search(&port).is_ok())
    }

    pub fn has_bucket(&self, id: u128) -> bool {
        self.each.iter().any(|needs| needs.buckets.binary_search(&id).is_ok())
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
