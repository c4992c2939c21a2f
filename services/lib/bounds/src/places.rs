//! How many calls may be in progress, over all connections.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use ixward_directory::PublicKey;
use parking_lot::Mutex;
use tonic::{Request, Status, service::Interceptor};

/// The calls in progress under each key. Clones share the counts.
#[derive(Clone)]
pub struct Places<K>(Arc<Mutex<HashMap<K, usize>>>);

/// A call counts until this is dropped.
pub struct Place<K: Eq + Hash>(Places<K>, K);

impl<K> Default for Places<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash> Places<K> {
    /// `None` if `key` has `most` already. It is shared, so that work which outlives its call can keep it.
    pub fn take(&self, key: K, most: usize) -> Option<Arc<Place<K>>> {
        let mut taken = self.0.lock();
        let count = taken.entry(key.clone()).or_default();
        (*count < most).then(|| {
            *count += 1;
            Arc::new(Place(self.clone(), key))
        })
    }
}

impl<K: Eq + Hash> Drop for Place<K> {
    fn drop(&mut self) {
        let mut taken = self.0.0.lock();
        match taken.get_mut(&self.1) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = taken.remove(&self.1),
        }
    }
}

/// Refuses a member's call before its message is read. The place is among the request's extensions, and is free once
/// those are dropped.
#[derive(Clone)]
pub struct MemberCalls {
    most: usize,
    places: Places<PublicKey>,
}

impl MemberCalls {
    /// With `most` places for each key.
    pub fn new(most: usize) -> Self {
        Self { most, places: Places::default() }
    }
}

impl Interceptor for MemberCalls {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let is_full = || Status::resource_exhausted(format!("a member may make {} calls at once", self.most));
        let place = self.places.take(ixward_transport::caller(&request)?, self.most).ok_or_else(is_full)?;
        request.extensions_mut().insert(place);
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_its_own_places_and_is_forgotten_with_the_last() {
        let places = Places::default();
        let [first, second] = [(); 2].map(|()| places.take("busy", 2).unwrap());
        assert!(places.take("busy", 2).is_none() && places.take("other", 2).is_some());
        drop(first);
        assert!(places.take("busy", 2).is_some());
        drop(second);
        assert!(places.0.lock().is_empty());
    }
}
