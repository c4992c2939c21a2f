//! How many calls one key may have in progress, over all its connections.

use std::{collections::HashMap, sync::Arc};

use ixward_directory::PublicKey;
use parking_lot::Mutex;
use tonic::{Request, Status, service::Interceptor};

/// Refuses a call before its message is read. The place is among the request's extensions, and is free once those are
/// dropped.
#[derive(Clone)]
pub struct Places {
    most: usize,
    taken: Arc<Mutex<HashMap<PublicKey, usize>>>,
}

struct Place(Places, PublicKey);

impl Places {
    /// With `most` places for each key.
    pub fn new(most: usize) -> Self {
        Self { most, taken: Arc::default() }
    }

    fn take(&self, key: PublicKey) -> Result<Place, Status> {
        let mut taken = self.taken.lock();
        let count = taken.entry(key).or_default();
        if *count == self.most {
            return Err(Status::resource_exhausted(format!("a member may make {} calls at once", self.most)));
        }
        *count += 1;
        Ok(Place(self.clone(), key))
    }
}

impl Interceptor for Places {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let place = self.take(ixward_transport::caller(&request)?)?;
        request.extensions_mut().insert(Arc::new(place));
        Ok(request)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.0.taken.lock();
        match taken.get_mut(&self.1) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = taken.remove(&self.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use ixward_directory::SecretKey;

    use super::*;

    #[test]
    fn each_key_has_its_own_places_and_is_forgotten_with_the_last() {
        let (places, [busy, other]) = (Places::new(2), [(); 2].map(|()| SecretKey::generate().public()));
        let [first, second] = [(); 2].map(|()| places.take(busy).unwrap());
        assert!(places.take(busy).is_err() && places.take(other).is_ok());
        drop(first);
        assert!(places.take(busy).is_ok());
        drop(second);
        assert!(places.taken.lock().is_empty());
    }
}
