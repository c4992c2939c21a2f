//! Links, their paths, and what the monitor reads and sets.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ixward_probing::{MAX_PATHS, Meter};
use parking_lot::Mutex;

use super::Plane;
use crate::error::require;
use crate::spans::Spans;
use crate::tables::{LinkEntry, PathEntry, PathState, Tables};
use crate::{Error, Link, LinkId, LinkStatus, MIN_MTU, Path, PathId, PathStatus, Prefixes, Sample};

impl Plane {
    /// Adds a link with no path. Where two peers have the same prefix, the link with the lower number gets its traffic.
    pub fn add_link(&self, id: LinkId, link: Link) -> Result<(), Error> {
        let Link { prefixes, sampling_rate } = link;
        require(sampling_rate.is_none_or(|rate| (0.0..=1.0).contains(&rate)), || {
            "a sampling rate must be 0 to 1".into()
        })?;
        self.change(|tables| {
            require(!tables.links.contains_key(&id), || format!("link {id} exists already"))?;
            let entry = LinkEntry {
                sides: Arc::new(Spans::new(prefixes.sides(()))),
                prefixes: Arc::new(prefixes),
                paths: Vec::new(),
                mtu: self.options.mtu.into(),
                meter: sampling_rate.map(|rate| Arc::new(Mutex::new(Meter::new(rate, rand::random())))),
                drops: Arc::default(),
            };
            tables.links.insert(id, entry);
            tables.index_destinations();
            Ok(())
        })
    }

    /// Replaces what a link carries.
    pub fn set_prefixes(&self, id: LinkId, prefixes: Prefixes) -> Result<(), Error> {
        self.change(|tables| {
            let link = tables.link_mut(id)?;
            link.sides = Arc::new(Spans::new(prefixes.sides(())));
            link.prefixes = Arc::new(prefixes);
            tables.index_destinations();
            Ok(())
        })
    }

    /// Removes a link with its paths and SAs, if it exists.
    pub fn remove_link(&self, id: LinkId) {
        self.update(|tables| {
            tables.links.remove(&id);
            tables.paths.retain(|_, path| path.link != id);
            tables.index_destinations();
        });
    }

    /// Adds a path with a weight of 1 and no SA. Its number must be unique over all links.
    pub fn add_path(&self, link: LinkId, id: PathId, path: Path) -> Result<(), Error> {
        let (mtu, most) = (path.mtu, self.options.mtu);
        require((MIN_MTU..=most).contains(&mtu), || format!("a path's MTU must be {MIN_MTU} to {most}, not {mtu}"))?;
        self.change(|tables| {
            require(!tables.paths.contains_key(&id), || format!("path {id} exists already"))?;
            require_unique(tables, path)?;
            let LinkEntry { paths, meter, .. } = tables.link_mut(link)?;
            require(paths.len() < MAX_PATHS, || format!("a link has at most {MAX_PATHS} paths"))?;
            paths.push(id);
            let meter = meter.clone();
            let state = Arc::new(PathState {
                sender: Mutex::default(),
                has_sa: false.into(),
                ike: Default::default(),
                sent: Default::default(),
                received: Default::default(),
                drops: Default::default(),
            });
            let wire = self.wire(tables, path.local, path.remote)?;
            let entry = PathEntry { id, link, path, wire, weight: 1.0, salt: rand::random(), meter, state };
            entry.measure(|meter| meter.add_path(id, self.shared.now()));
            tables.paths.insert(id, entry);
            Ok(())
        })
    }

    /// Removes a path with its SAs, if it exists.
    pub fn remove_path(&self, id: PathId) {
        self.update(|tables| {
            if let Some(entry) = tables.paths.remove(&id) {
                entry.measure(|meter| meter.remove_path(id));
            }
        });
    }

    /// Shares a link's flows in proportion. Paths that are not named keep their weights.
    pub fn set_weights(&self, link: LinkId, weights: &[(PathId, f64)]) -> Result<(), Error> {
        self.change(|tables| {
            tables.link_mut(link)?;
            for &(id, weight) in weights {
                require(weight.is_finite() && weight >= 0.0, || format!("a weight must be 0 or more, not {weight}"))?;
                let entry = tables.paths.get_mut(&id).filter(|entry| entry.link == link).ok_or(Error::NoPath(id))?;
                // Minus zero would win every flow.
                entry.weight = weight.abs();
            }
            Ok(())
        })
    }

    /// Sets the least that a measured path carries.
    pub fn set_cover(&self, id: PathId, packets_per_second: u32) -> Result<(), Error> {
        self.shared.tables().path(id)?.measure(|meter| meter.set_cover(id, packets_per_second));
        Ok(())
    }

    /// A measured path's counts, and its probes since the last call.
    pub fn sample(&self, id: PathId) -> Option<Sample> {
        self.shared.tables().paths.get(&id)?.measure(|meter| meter.sample(id, self.shared.now()))?
    }

    /// What a link and its paths have carried and dropped.
    pub fn link_status(&self, id: LinkId) -> Option<LinkStatus> {
        let tables = self.shared.tables();
        let link = tables.links.get(&id)?;
        let status = |PathEntry { id, weight, state, .. }: &PathEntry| PathStatus {
            id: *id,
            weight: *weight,
            has_sa: state.has_sa.load(Relaxed),
            sent: state.sent.read(),
            received: state.received.read(),
            drops: state.drops.read(),
        };
        Some(LinkStatus {
            mtu: link.mtu as u16,
            drops: link.drops.read(),
            paths: tables.paths_of(link).map(status).collect(),
        })
    }
}

/// IKE finds its path by these.
fn require_unique(tables: &Tables, Path { local, remote, via, .. }: Path) -> Result<(), Error> {
    let is_free = !tables.by_address.contains_key(&(local, remote, via));
    require(is_free, || format!("another path joins {local} and {remote} already"))
}
