//! Keeps the filter and SplitBox off each other's prefixes.

use std::sync::Arc;

use ipnet::IpNet;
use parking_lot::{Mutex, MutexGuard};

/// What each of the two steers. Each holds the lock from its check until its rosters are given out.
#[derive(Clone, Default)]
pub struct Claims(Arc<Mutex<Held>>);

#[derive(Default)]
pub(crate) struct Held {
    pub filter: Vec<IpNet>,
    pub splitbox: Vec<IpNet>,
}

impl Claims {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Held> {
        self.0.lock()
    }
}
