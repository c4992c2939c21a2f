//! Telling readers which prefixes to look at again. A slow reader costs one entry for each prefix, however often
//! that prefix changes.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
};

use ipnet::IpNet;
use parking_lot::Mutex;
use tokio::sync::Notify;

struct Pending {
    prefixes: Mutex<BTreeSet<IpNet>>,
    added: Notify,
}

/// The prefixes whose routes may have changed since this reader last took them.
pub struct Changes {
    pending: Arc<Pending>,
    last: Option<IpNet>,
}

impl Changes {
    /// Waits for changes, and takes up to `limit` prefixes. Cancelling it loses none.
    pub async fn next(&mut self, limit: usize) -> Vec<IpNet> {
        while self.is_empty() {
            self.pending.added.notified().await;
        }
        // Going round from where the last call stopped keeps churn at low prefixes from starving the rest.
        let mut prefixes = self.pending.prefixes.lock();
        let mut taken: Vec<_> = match self.last {
            Some(last) => prefixes.extract_if(last.., |prefix| *prefix != last).take(limit).collect(),
            None => Vec::new(),
        };
        taken.extend(std::iter::from_fn(|| prefixes.pop_first()).take(limit - taken.len()));
        self.last = taken.last().copied();
        taken
    }

    /// Whether the reader has taken every change.
    pub fn is_empty(&self) -> bool {
        self.pending.prefixes.lock().is_empty()
    }
}

#[derive(Default)]
pub(crate) struct Subscribers(Vec<Weak<Pending>>);

impl Subscribers {
    pub fn add(&mut self, prefixes: impl Iterator<Item = IpNet>) -> Changes {
        let pending = Arc::new(Pending { prefixes: Mutex::new(prefixes.collect()), added: Notify::new() });
        self.0.retain(|subscriber| subscriber.strong_count() > 0);
        self.0.push(Arc::downgrade(&pending));
        Changes { pending, last: None }
    }

    pub fn publish(&self, changed: &[IpNet]) {
        if changed.is_empty() {
            return;
        }
        for pending in self.0.iter().filter_map(Weak::upgrade) {
            pending.prefixes.lock().extend(changed);
            pending.added.notify_one();
        }
    }
}
