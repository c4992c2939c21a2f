//! What the control side and the packet cores share.

use std::sync::{Arc, Mutex, MutexGuard, atomic::AtomicU64};

use ixward_packet::{Family, Header};

use crate::slice::Slice;

/// Slices with disjoint prefixes, IPv4 first and each family in the order of addresses.
#[derive(Default)]
pub struct Table {
    pub slices: Vec<Arc<Slice>>,
    /// The first and last address of each.
    bounds: Vec<(u128, u128)>,
    ipv4: usize,
}

impl Table {
    pub fn new(slices: Vec<Arc<Slice>>) -> Self {
        let bits = |address| Family::split(address).1;
        let bounds = slices.iter().map(|it| (bits(it.prefix.network()), bits(it.prefix.broadcast()))).collect();
        Self { ipv4: slices.partition_point(|slice| slice.prefix.addr().is_ipv4()), bounds, slices }
    }

    /// The index of the slice that a packet is addressed into.
    #[inline]
    pub fn find(&self, header: &Header) -> Option<usize> {
        let family = match header.family {
            Family::V4 => 0..self.ipv4,
            Family::V6 => self.ipv4..self.bounds.len(),
        };
        let bounds = &self.bounds[family.clone()];
        let index = bounds.partition_point(|&(first, _)| first <= header.destination).checked_sub(1)?;
        (header.destination <= bounds[index].1).then_some(family.start + index)
    }
}

pub struct Shared {
    posts: Vec<Post>,
    pub misrouted: AtomicU64,
    pub malformed: AtomicU64,
}

/// One core's table, which it holds for a burst at a time. Aligned so that cores share no cache line.
#[derive(Default)]
#[repr(align(64))]
struct Post(Mutex<Arc<Table>>);

impl Shared {
    pub fn new(cores: usize) -> Self {
        Self { posts: (0..cores).map(|_| Post::default()).collect(), misrouted: 0.into(), malformed: 0.into() }
    }

    #[inline]
    pub fn table(&self, core: usize) -> MutexGuard<'_, Arc<Table>> {
        self.posts[core].0.lock().expect("a core that panics ends the enclave")
    }

    /// Returns once no core uses an earlier table.
    pub fn publish(&self, table: Table) {
        let table = Arc::new(table);
        for core in 0..self.posts.len() {
            let old = std::mem::replace(&mut *self.table(core), table.clone());
            // Freeing may take a while, so the core has its lock back first.
            drop(old);
        }
    }
}
