//! Which prefixes a neighbour sends to a filter, found without hashing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;
use ixward_audit::Mac;

use crate::prefixes::Prefixes;

/// Counts packets by prefix and by filter instance. Other traffic costs it one lookup.
#[derive(Default)]
pub struct Survey {
    instances: HashSet<Mac>,
    packets: Prefixes<BTreeMap<Mac, u64>>,
}

impl Survey {
    /// Counts the prefix's packets to this instance too.
    pub fn add(&mut self, prefix: IpNet, instance: Mac) {
        self.instances.insert(instance);
        self.packets.get_or_insert(prefix, BTreeMap::new()).insert(instance, 0);
    }

    /// What was counted.
    pub fn into_packets(self) -> HashMap<IpNet, BTreeMap<Mac, u64>> {
        self.packets.into_values()
    }

    pub(crate) fn count(&mut self, peer: &Mac, destination: IpAddr) {
        if self.instances.contains(peer) {
            self.packets.visit(destination, |packets| packets.get_mut(peer).into_iter().for_each(|count| *count += 1));
        }
    }
}
