//! One member's prefix limit in one address family.

use std::collections::{BTreeSet, HashMap, hash_map::Entry};

use ipnet::IpNet;

/// It counts prefixes and not routes, so that a second path or a second version of a route takes no room.
pub(super) struct Quota {
    /// Server A's and server B's.
    pub limits: [u32; 2],
    /// How many routes are out for each prefix.
    out: HashMap<IpNet, u32>,
    /// The serial numbers of accepted routes for which there was no room.
    waiting: BTreeSet<(IpNet, u64)>,
    /// Those whose prefix has gone out since.
    due: BTreeSet<u64>,
}

impl Default for Quota {
    fn default() -> Self {
        Self { limits: [u32::MAX; 2], out: HashMap::new(), waiting: BTreeSet::new(), due: BTreeSet::new() }
    }
}

impl Quota {
    fn limit(&self) -> usize {
        self.limits[0].min(self.limits[1]) as usize
    }

    /// How many prefixes are out beyond a limit that has been lowered.
    pub fn excess(&self) -> usize {
        self.out.len().saturating_sub(self.limit())
    }

    /// Whether nothing waits, and nothing has to be taken back.
    pub fn is_settled(&self) -> bool {
        self.waiting.is_empty() && self.due.is_empty() && self.excess() == 0
    }

    pub fn admits(&self, prefix: &IpNet) -> bool {
        self.out.len() < self.limit() || self.out.contains_key(prefix)
    }

    /// Waiting routes for which there is room now.
    pub fn promotable(&self) -> impl Iterator<Item = u64> {
        let room = self.limit().saturating_sub(self.out.len());
        self.due.iter().chain(self.waiting.iter().take(room).map(|(_, serial)| serial)).copied()
    }

    pub fn take(&mut self, prefix: IpNet) {
        let routes = self.out.entry(prefix).or_default();
        *routes += 1;
        if *routes == 1 {
            let other_paths = self.waiting.extract_if((prefix, 0)..=(prefix, u64::MAX), |_| true);
            self.due.extend(other_paths.map(|(_, serial)| serial));
        }
    }

    pub fn give_back(&mut self, prefix: IpNet) {
        if let Entry::Occupied(mut routes) = self.out.entry(prefix) {
            *routes.get_mut() -= 1;
            if *routes.get() == 0 {
                routes.remove();
            }
        }
    }

    pub fn wait(&mut self, prefix: IpNet, serial: u64) {
        self.waiting.insert((prefix, serial));
    }

    pub fn stop_waiting(&mut self, prefix: IpNet, serial: u64) {
        self.waiting.remove(&(prefix, serial));
        self.due.remove(&serial);
    }
}
