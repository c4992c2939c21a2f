//! A value for each of some prefixes, which may nest.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;

pub(crate) struct Prefixes<T> {
    values: HashMap<IpNet, T>,
    lengths: BTreeSet<u8>,
}

impl<T> Default for Prefixes<T> {
    fn default() -> Self {
        Self { values: HashMap::new(), lengths: BTreeSet::new() }
    }
}

impl<T> Prefixes<T> {
    pub fn get(&self, prefix: IpNet) -> Option<&T> {
        self.values.get(&prefix.trunc())
    }

    pub fn get_or_insert(&mut self, prefix: IpNet, value: T) -> &mut T {
        self.lengths.insert(prefix.prefix_len());
        self.values.entry(prefix.trunc()).or_insert(value)
    }

    pub fn remove(&mut self, prefix: IpNet) {
        self.values.remove(&prefix.trunc());
        self.lengths = self.values.keys().map(IpNet::prefix_len).collect();
    }

    pub fn into_values(self) -> HashMap<IpNet, T> {
        self.values
    }

    /// Visits the value of every prefix that contains the address.
    pub fn visit(&mut self, address: IpAddr, mut visit: impl FnMut(&mut T)) {
        for prefix in self.lengths.iter().filter_map(|length| IpNet::new(address, *length).ok()) {
            self.values.get_mut(&prefix.trunc()).map(&mut visit);
        }
    }
}
