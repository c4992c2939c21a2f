//! One member's prefix limit in one address family.

use std::collections::{BTreeSet, HashMap, hash_map::Entry};

use ipnet::IpNet;

/// It counts prefixes and not routes, so that a second path or a second version of a route takes no room.
pub(super) struct Quota {
    /// Server A's and server B's.
    pub limits: [u32; 2],
    /// The serial numbers of accepted routes for which there was no room.
    pub waiting: BTreeSet<u64>,
    /// How many routes are out for each prefix.
    out: HashMap<IpNet, u32>,
}

impl Default for Quota {
    fn default() -> Self {
        Self { limits: [u32::MAX; 2], waiting: BTreeSet::new(), out: HashMap::new() }
    }
}

impl Quota {
    /// How many more prefixes may go out.
    pub fn room(&self) -> usize {
        (self.limits[0].min(self.limits[1]) as usize).saturating_sub(self.out.len())
    }

    pub fn admits(&self, prefix: &IpNet) -> bool {
        self.room() > 0 || self.out.contains_key(prefix)
    }

    pub fn take(&mut self, prefix: IpNet) {
        *self.out.entry(prefix).or_default() += 1;
    }

    pub fn give_back(&mut self, prefix: IpNet) {
        if let Entry::Occupied(mut routes) = self.out.entry(prefix) {
            *routes.get_mut() -= 1;
            if *routes.get() == 0 {
                routes.remove();
            }
        }
    }
}
