//! What the threads share. A change makes new [`Tables`], so that a thread takes one short lock for a whole burst.

use std::collections::BTreeMap;
use std::hash::RandomState;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use ixward_probing::Meter;
use parking_lot::{Mutex, RwLock};

use crate::bucket::Bucket;
use crate::counters::{DropCounters, TrafficCounters};
use crate::ike::Gate;
use crate::kernel::{tun::Writer, wire::Wire};
use crate::relay::Relay;
use crate::sa::Inbound;
use crate::sending::Sender;
use crate::spans::{Side, Spans};
use crate::{Error, Event, LinkId, Path, PathId, Prefixes, Via};

pub struct Shared {
    pub tables: RwLock<Arc<Tables>>,
    pub start: Instant,
    pub events: Box<dyn Fn(Event) + Send + Sync>,
    /// Where every thread writes inner packets.
    pub device: Writer,
    /// Keyed SipHash, so that nobody can aim flows at a path.
    pub flow_key: RandomState,
    pub strangers: Bucket,
    pub icmp: Bucket,
    pub drops: DropCounters,
    pub relayed: TrafficCounters,
}

impl Shared {
    pub fn tables(&self) -> Arc<Tables> {
        self.tables.read().clone()
    }

    pub fn now(&self) -> Duration {
        self.start.elapsed()
    }
}

#[derive(Clone, Default)]
pub struct Tables {
    pub links: BTreeMap<LinkId, LinkEntry>,
    pub paths: BTreeMap<PathId, PathEntry>,
    pub by_address: BTreeMap<(SocketAddr, SocketAddr, Option<Via>), PathId>,
    pub inbound: BTreeMap<u32, (PathId, Arc<Mutex<Inbound>>)>,
    pub destinations: Arc<Spans<Side<LinkId>>>,
    /// One for each endpoint, for senders that have no wire of their own.
    pub listeners: Vec<Arc<Wire>>,
    /// Every wire in use, by its token.
    pub wires: BTreeMap<u64, Arc<Wire>>,
    pub relay: Arc<Relay>,
    pub position: Option<u16>,
}

#[derive(Clone)]
pub struct LinkEntry {
    pub prefixes: Arc<Prefixes>,
    pub sides: Arc<Spans<Side>>,
    pub paths: Vec<PathId>,
    /// That of its narrowest path, so that a flow can move to any.
    pub mtu: usize,
    pub meter: Option<Arc<Mutex<Meter>>>,
    pub drops: Arc<DropCounters>,
}

#[derive(Clone)]
pub struct PathEntry {
    pub id: PathId,
    pub link: LinkId,
    pub path: Path,
    pub wire: Arc<Wire>,
    pub weight: f64,
    pub salt: u64,
    /// The link's. Lock it after the sender, if both are needed.
    pub meter: Option<Arc<Mutex<Meter>>>,
    pub state: Arc<PathState>,
}

pub struct PathState {
    pub sender: Mutex<Sender>,
    /// Written only under the sender's lock.
    pub has_sa: AtomicBool,
    pub ike: Gate,
    pub sent: TrafficCounters,
    pub received: TrafficCounters,
    pub drops: DropCounters,
}

impl PathEntry {
    /// Does nothing on a link with a stock peer.
    pub fn measure<T>(&self, with: impl FnOnce(&mut Meter) -> T) -> Option<T> {
        self.meter.as_ref().map(|meter| with(&mut meter.lock()))
    }
}

impl Tables {
    pub fn path(&self, id: PathId) -> Result<&PathEntry, Error> {
        self.paths.get(&id).ok_or(Error::NoPath(id))
    }

    pub fn link_mut(&mut self, id: LinkId) -> Result<&mut LinkEntry, Error> {
        self.links.get_mut(&id).ok_or(Error::NoLink(id))
    }

    pub fn paths_of<'a>(&'a self, link: &'a LinkEntry) -> impl Iterator<Item = &'a PathEntry> {
        link.paths.iter().filter_map(|id| self.paths.get(id))
    }

    /// Follows a change of links' prefixes.
    pub fn index_destinations(&mut self) {
        self.destinations = Arc::new(Spans::new(self.links.iter().flat_map(|(&id, link)| link.prefixes.sides(id))));
    }

    /// Follows a change of paths or of the relay.
    pub fn index_paths(&mut self, device_mtu: u16) {
        let paths = &self.paths;
        self.by_address =
            paths.values().map(|entry| ((entry.path.local, entry.path.remote, entry.path.via), entry.id)).collect();
        self.inbound.retain(|_, (path, _)| paths.contains_key(path));
        for link in self.links.values_mut() {
            link.paths.retain(|id| paths.contains_key(id));
            link.mtu = link.paths.iter().map(|id| paths[id].path.inner_mtu()).min().unwrap_or(device_mtu.into());
        }
        let wires = paths.values().map(|entry| &entry.wire).chain(&self.listeners).chain(self.relay.wires());
        self.wires = wires.map(|wire| (wire.token(), wire.clone())).collect();
    }
}
