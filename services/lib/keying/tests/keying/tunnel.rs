//! A plane and its keying, on a host.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ixward_keying::{Keying, Peer, Settings, State, Status, Timers};
use ixward_sandbox::eventually;
use ixward_tunnel::{Link, Options, Path, PathId, Plane, Prefixes, Routes};

use crate::network::Host;

pub const LINK: u32 = 1;

pub struct Tunnel<'a> {
    pub keying: Keying,
    pub plane: Arc<Plane>,
    host: &'a Host,
    other: &'a Host,
}

impl<'a> Tunnel<'a> {
    /// With a link to `other` that has no paths.
    pub fn start(host: &'a Host, other: &'a Host, timers: Timers) -> Result<Self> {
        Self::with(host, other, Settings { scratch: host.folder.clone(), timers, ..Settings::default() })
    }

    pub fn with(host: &'a Host, other: &'a Host, settings: Settings) -> Result<Self> {
        let options =
            || Options { threads: 1, endpoints: [0, 1].map(|p| host.endpoint(p).into()).into(), ..Options::default() };
        let prefixes = Prefixes { own: host.prefixes()?, peer: other.prefixes()? };
        let (events, inbox) = ixward_keying::channel();
        let plane = Arc::new(host.namespace.open(|| Ok(Plane::start(options(), events)))??);
        host.namespace.open(|| Ok(Routes::new(&options(), Routes::TABLE, Routes::PRIORITY).set(&prefixes)))??;
        plane.add_link(LINK, Link { prefixes, sampling_rate: None })?;

        let keying = Keying::start(settings, &host.identity.secret, host.identity.public, plane.clone(), inbox)?;
        Ok(Self { keying, plane, host, other })
    }

    /// With path 0 to a member.
    pub fn consenting(host: &'a Host, other: &'a Host, timers: Timers) -> Result<Self> {
        let tunnel = Self::start(host, other, timers)?;
        tunnel.add_path(0, member(other, "lan"))?;
        Ok(tunnel)
    }

    /// The same, on a link that is measured.
    pub fn measuring(host: &'a Host, other: &'a Host) -> Result<Self> {
        let tunnel = Self::start(host, other, Timers::default())?;
        let prefixes = Prefixes { own: host.prefixes()?, peer: other.prefixes()? };
        tunnel.plane.remove_link(LINK);
        tunnel.plane.add_link(LINK, Link { prefixes, sampling_rate: Some(0.02) })?;
        tunnel.add_path(0, member(other, "lan"))?;
        Ok(tunnel)
    }

    pub fn add_path(&self, id: PathId, peer: Peer) -> Result<()> {
        let path = Path { local: self.host.endpoint(id), remote: self.other.endpoint(id), via: None, mtu: 1500 };
        self.host.namespace.open(|| Ok(self.plane.add_path(LINK, id, path)))??;
        self.keying.set_path(id, peer);
        Ok(())
    }

    pub fn remove_path(&self, id: PathId) {
        self.keying.remove_paths(&[id]);
        self.plane.remove_path(id);
    }

    pub fn status(&self, id: PathId) -> Result<Status> {
        self.keying.status(id).context("no such path")
    }

    pub fn has_sa(&self) -> bool {
        self.plane.link_status(LINK).is_some_and(|link| link.paths.iter().any(|path| path.has_sa))
    }

    pub fn until(&self, id: PathId, awaited: &str, holds: impl Fn(&Status) -> bool) -> Result<Status> {
        eventually(awaited, || {
            let status = self.status(id)?;
            ensure!(holds(&status), "host {} has {status:?}", self.host.number);
            Ok(status)
        })
    }

    pub fn until_in(&self, id: PathId, state: State) -> Result<Status> {
        self.until(id, &state.to_string(), |status| status.state == state)
    }

    /// Up, with no spare IKE SA.
    pub fn until_settled(&self, id: PathId) -> Result<Status> {
        self.until(id, "one IKE SA", |status| status.state == State::Up && status.sessions == 1)
    }
}

pub fn member(host: &Host, path_name: &str) -> Peer {
    Peer::Member { key: host.identity.public, path_name: path_name.into() }
}

/// Two tunnels that are up.
pub fn linked([first, second]: &[Host; 2], timers: Timers) -> Result<[Tunnel<'_>; 2]> {
    let tunnels = [Tunnel::consenting(first, second, timers)?, Tunnel::consenting(second, first, timers)?];
    tunnels.iter().try_for_each(|tunnel| tunnel.until_settled(0).map(drop))?;
    Ok(tunnels)
}
