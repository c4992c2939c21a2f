//! What the control side and the packet cores share.

use std::sync::{Arc, Mutex, MutexGuard, atomic::AtomicU64};

use ipnet::IpNet;
use ixward_packet::{Family, Header};

use crate::slice::Slice;

/// Slices with disjoint prefixes, IPv4 first and each family in the order of addresses.
#[derive(Default)]
pub struct Table {
    slices: Vec<Arc<Slice>>,
    bounds: Vec<Bounds>,
}

/// The addresses of a slice's prefix.
#[derive(Clone, Copy)]
pub struct Bounds {
    family: Family,
    first: u128,
    mask: u128,
}

impl Bounds {
    fn of(prefix: IpNet) -> Self {
        let (family, first) = Family::split(prefix.network());
        Self { family, first, mask: !Family::split(prefix.hostmask()).1 }
    }

    /// Whether a packet is addressed into the prefix.
    #[inline]
    pub fn hold(&self, header: &Header) -> bool {
        (header.family == self.family) & (header.destination & self.mask == self.first)
    }
}

impl Table {
    pub fn new(slices: Vec<Arc<Slice>>) -> Self {
        Self { bounds: slices.iter().map(|slice| Bounds::of(slice.prefix)).collect(), slices }
    }

    /// The slice that a packet is addressed into.
    #[inline]
    pub fn find(&self, header: &Header) -> Option<(Bounds, &Slice)> {
        let place = (header.family as u8, header.destination);
        let index = self.bounds.partition_point(|it| (it.family as u8, it.first) <= place).checked_sub(1)?;
        self.bounds[index].hold(header).then(|| (self.bounds[index], &*self.slices[index]))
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
