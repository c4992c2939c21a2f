//! Bringing the data plane and IKE in line with a layout, and leaving alone what is the same.

use std::sync::Arc;
use std::{fmt, mem};

use anyhow::{Context, Result};
use ixward_keying::{Keying, Peer};
use ixward_tunnel::{Leg, LinkId, PathId, Plane, Prefixes, Relaying, Via};

use crate::config::Config;
use crate::layout::{Ends, Layout, Link, Path, Space};

/// How many of a link's prefixes the status shows.
const SHOWN: usize = 256;

/// A link that the plane has.
#[derive(Clone)]
pub struct Carried {
    pub id: LinkId,
    pub layout: Arc<Link>,
    pub paths: Vec<(PathId, Path)>,
    pub prefixes: Excerpt,
    pub withheld: Excerpt,
    /// Our addresses and the peer's, as the plane has them.
    checked: Arc<[Space; 2]>,
}

#[derive(Clone, Default)]
pub struct Excerpt {
    pub first: Vec<String>,
    pub count: u32,
}

impl From<&Space> for Excerpt {
    fn from(space: &Space) -> Self {
        let prefixes = space.prefixes();
        Self { first: prefixes.iter().take(SHOWN).map(ToString::to_string).collect(), count: prefixes.len() as u32 }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.first.first().map_or("nothing", String::as_str))?;
        if self.count > 1 { write!(f, " and {} more", self.count - 1) } else { Ok(()) }
    }
}

pub struct Carrier {
    config: Arc<Config>,
    pub plane: Arc<Plane>,
    pub keying: Arc<Keying>,
    links: Vec<Carried>,
    legs: Vec<(u32, Path)>,
    /// No link or path ever has the number of an earlier one.
    last_id: u32,
}

impl Carrier {
    pub fn new(config: Arc<Config>, plane: Arc<Plane>, keying: Arc<Keying>) -> Self {
        Self { config, plane, keying, links: Vec::new(), legs: Vec::new(), last_id: 0 }
    }

    pub fn links(&self) -> Vec<Carried> {
        self.links.clone()
    }

    /// Whether the path between these has an IKE SA.
    pub fn is_authenticated(&self, ends: Ends) -> bool {
        let path = self.links.iter().flat_map(|link| &link.paths).find(|(_, path)| path.ends() == Some(ends));
        path.and_then(|(id, _)| self.keying.status(*id)).is_some_and(|status| status.sessions > 0)
    }

    /// Returns what failed. One link's failure stops no other.
    pub fn carry(&mut self, layout: &Layout) -> Vec<String> {
        let mut faults = Vec::new();
        // All that goes is taken away first, since another link may be about to get it.
        let wanted_for = |link: &Carried| layout.links.iter().find(|wanted| wanted.name == link.layout.name);
        let (mut kept, mut gone) = (Vec::new(), Vec::new());
        for link in &mut self.links {
            let wanted = wanted_for(link);
            let paths = link.paths.extract_if(.., |(_, path)| wanted.is_none_or(|it| !it.paths.contains(path)));
            gone.extend(paths.map(|(id, _)| id));
        }
        self.keying.remove_paths(&gone);
        gone.into_iter().for_each(|id| self.plane.remove_path(id));
        for mut link in mem::take(&mut self.links) {
            let Some(wanted) = wanted_for(&link) else {
                self.plane.remove_link(link.id);
                continue;
            };
            let staying = [wanted.own.clone(), link.checked[1].within(&wanted.peer)];
            faults.extend(self.set_prefixes(&mut link, staying).err());
            kept.push(link);
        }
        for wanted in &layout.links {
            let known = kept.extract_if(.., |link| link.layout.name == wanted.name).next();
            match known.map_or_else(|| self.add_link(wanted), Ok) {
                Ok(link) => self.complete(link, wanted, &mut faults),
                Err(error) => faults.push(error),
            }
        }
        faults.extend(self.relay(layout).context("cannot relay").err());
        faults.iter().map(|fault| format!("{fault:#}")).collect()
    }

    fn add_link(&mut self, wanted: &Link) -> Result<Carried> {
        self.last_id += 1;
        let sampling_rate = wanted.spec.as_ref().map(|_| self.config.sampling_rate);
        let link = ixward_tunnel::Link { prefixes: Prefixes { own: Vec::new(), peer: Vec::new() }, sampling_rate };
        self.plane.add_link(self.last_id, link).with_context(|| format!("cannot add the link with {}", wanted.name))?;
        let (layout, prefixes, withheld, checked) = Default::default();
        Ok(Carried { id: self.last_id, layout, paths: Vec::new(), prefixes, withheld, checked })
    }

    fn complete(&mut self, mut link: Carried, wanted: &Link, faults: &mut Vec<anyhow::Error>) {
        link.layout = Arc::new(wanted.clone());
        (link.prefixes, link.withheld) = ((&wanted.peer).into(), (&wanted.withheld).into());
        faults.extend(self.set_prefixes(&mut link, [wanted.own.clone(), wanted.peer.clone()]).err());
        let known = mem::take(&mut link.paths);
        for path in &wanted.paths {
            let id = known.iter().find(|(_, known)| known == path).map(|(id, _)| *id);
            match id.map_or_else(|| self.add_path(link.id, path), Ok) {
                Ok(id) => link.paths.push((id, path.clone())),
                Err(error) => faults.push(error.context(format!("cannot add {} to {}", path.name, wanted.name))),
            }
        }
        if let Some(key) = wanted.key.map(|key| *key.as_bytes()) {
            for (id, path) in &link.paths {
                let peer = match wanted.spec {
                    Some(_) => Peer::Member { key, path_name: path.name.clone() },
                    None => Peer::Stock { key, own: wanted.own.prefixes(), peer: wanted.peer.prefixes() },
                };
                self.keying.set_path(*id, peer);
            }
        }
        self.links.push(link);
    }

    fn set_prefixes(&self, link: &mut Carried, spaces: [Space; 2]) -> Result<()> {
        if *link.checked != spaces {
            let prefixes = Prefixes { own: spaces[0].prefixes(), peer: spaces[1].prefixes() };
            let name = &link.layout.name;
            self.plane.set_prefixes(link.id, prefixes).with_context(|| format!("cannot set the prefixes of {name}"))?;
            link.checked = Arc::new(spaces);
        }
        Ok(())
    }

    fn add_path(&mut self, link: LinkId, &Path { local, remote, relay, .. }: &Path) -> Result<PathId> {
        self.last_id += 1;
        let mtu = self.config.endpoint_at(local).context("its endpoint is not configured")?.mtu;
        let via = match relay {
            Some(relay) => Some(Via { own: relay.own.try_into()?, peer: relay.peer.try_into()? }),
            None => None,
        };
        self.plane.add_path(link, self.last_id, ixward_tunnel::Path { local, remote, via, mtu })?;
        Ok(self.last_id)
    }

    fn relay(&mut self, layout: &Layout) -> Result<()> {
        self.plane.set_position(layout.position.map(u16::try_from).transpose()?);
        if self.legs != layout.legs {
            let leg = |&(position, Path { local, remote, .. }): &(u32, Path)| {
                Ok(Leg { position: position.try_into()?, local, remote })
            };
            let legs = layout.legs.iter().map(leg).collect::<Result<_>>()?;
            let bits_per_second = u64::from(self.config.relay.megabits_per_second) * 1_000_000;
            self.plane.set_relaying(Relaying { legs, bits_per_second })?;
            self.legs = layout.legs.clone();
        }
        Ok(())
    }
}
