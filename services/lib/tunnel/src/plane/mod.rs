//! The calls that steer the threads.

mod keys;
mod links;

use std::hash::RandomState;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use crate::bucket::Bucket;
use crate::error::{cannot, require};
use crate::kernel::{tun, wire::Wire};
use crate::relay::Relay;
use crate::tables::{Shared, Tables};
use crate::threads::Threads;
use crate::{Endpoint, Error, Event, Options, Relaying, Status, ike};

const ICMP_RATE: f64 = 1000.0;

/// A running data plane. To drop it stops the threads, and leaves the device and its routes.
pub struct Plane {
    options: Options,
    shared: Arc<Shared>,
    threads: Threads,
    /// Held while the tables are being changed.
    changing: Mutex<()>,
}

impl Plane {
    /// Binds the endpoints, and makes the device or attaches to the one that an earlier plane left.
    ///
    /// `events` is called by threads that carry packets. It must neither block nor call the plane.
    pub fn start(options: Options, events: impl Fn(Event) + Send + Sync + 'static) -> Result<Self, Error> {
        options.check()?;
        let listen = |endpoint: &Endpoint| {
            Wire::listen(endpoint, options.mark)
                .map(Arc::new)
                .map_err(cannot(format!("listen on {}", endpoint.address)))
        };
        let listeners = options.endpoints.iter().map(listen).collect::<Result<Vec<_>, _>>()?;
        let (device, queues) = tun::open(&options)?;
        let mut tables = Tables { listeners: listeners.clone(), ..Tables::default() };
        tables.index_paths(options.mtu);
        let shared = Arc::new(Shared {
            tables: RwLock::new(Arc::new(tables)),
            start: Instant::now(),
            events: Box::new(events),
            device,
            flow_key: RandomState::new(),
            strangers: Bucket::new(ike::RATE, ike::RATE),
            icmp: Bucket::new(ICMP_RATE, ICMP_RATE),
            drops: Default::default(),
            relayed: Default::default(),
        });
        let threads = Threads::start(&shared, queues).map_err(cannot("start the tunnel's threads"))?;
        listeners.iter().try_for_each(|wire| threads.watch(wire)).map_err(cannot("watch an endpoint"))?;
        Ok(Self { options, shared, threads, changing: Mutex::new(()) })
    }

    /// Replaces the members for which it relays. At first there are none.
    pub fn set_relaying(&self, relaying: Relaying) -> Result<(), Error> {
        self.change(|tables| {
            tables.relay = Arc::new(Relay::new(&relaying, |leg| self.wire(tables, leg.local, leg.remote))?);
            Ok(())
        })
    }

    /// Names this member's position, so that IKE which a relay brings for it is reported even if it matches no path.
    pub fn set_position(&self, position: Option<u16>) {
        self.update(|tables| tables.position = position);
    }

    /// What belongs to no link.
    pub fn status(&self) -> Status {
        Status {
            drops: self.shared.drops.read(),
            relayed: self.shared.relayed.read(),
            running: self.threads.are_running(),
        }
    }

    /// Puts changed tables in force, unless the change fails.
    fn change(&self, edit: impl FnOnce(&mut Tables) -> Result<(), Error>) -> Result<(), Error> {
        let _changing = self.changing.lock();
        let before = self.shared.tables();
        let mut tables = Tables::clone(&before);
        edit(&mut tables)?;
        tables.index_paths(self.options.mtu);
        *self.shared.tables.write() = Arc::new(tables);
        Ok(())
    }

    fn update(&self, edit: impl FnOnce(&mut Tables)) {
        let _always_ok = self.change(|tables| {
            edit(tables);
            Ok(())
        });
    }

    /// The wire between two addresses, which paths through one relay share.
    fn wire(&self, tables: &mut Tables, local: SocketAddr, remote: SocketAddr) -> Result<Arc<Wire>, Error> {
        if let Some(wire) = tables.wires.values().find(|wire| wire.local == local && wire.remote == Some(remote)) {
            return Ok(wire.clone());
        }
        let endpoint = self.options.endpoints.iter().find(|endpoint| endpoint.address == local);
        let endpoint = endpoint.ok_or(Error::NoEndpoint(local))?;
        require(local.is_ipv4() == remote.is_ipv4(), || format!("{local} and {remote} are of different families"))?;
        let wire = Wire::between(endpoint, remote, self.options.mark);
        let wire = wire.and_then(|wire| self.threads.watch(&wire).map(|()| Arc::new(wire)));
        let wire = wire.map_err(cannot(format!("open a socket from {local} to {remote}")))?;
        tables.wires.insert(wire.token(), wire.clone());
        Ok(wire)
    }
}
