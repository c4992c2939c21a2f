//! Gathering the status.

use ixward_keying::State;
use ixward_proto::surelink::{self as proto, LinkState, Verdict};
use ixward_tunnel::PathId;

use super::askers::Asker;
use super::carrier::Carried;
use super::registries::is_listed;
use super::{Tunnel, wording};
use crate::layout::Path;

impl Tunnel {
    pub fn status(&self) -> proto::Status {
        let view = self.view();
        let askers = view.directory.iter().flat_map(|directory| self.askers.recent(directory)).collect::<Vec<_>>();
        let endpoints = self.config.endpoints.iter().map(|endpoint| proto::Endpoint {
            network: endpoint.listing.network.clone(),
            address: endpoint.listing.address.to_string(),
            listed: view.own.as_ref().is_some_and(|own| own.surelink_endpoints.contains(&endpoint.listing)),
        });
        let mut warnings = view.warnings.clone();
        if view.own.is_some() && !is_listed(&self.config, &view) {
            let why = self.registries.explain_unlisted(&self.config);
            warnings.push(format!("the directory does not list our endpoints as they are configured: {why}"));
        }
        if !self.keying.daemon().running {
            warnings.push("strongSwan has stopped, and is being started again".into());
        }
        let is_stranger = |asker: &&Asker| !view.links.iter().any(|link| link.is_with(asker));
        let strangers: Vec<_> = askers.iter().filter(is_stranger).collect();
        let strangers = strangers.chunk_by(|a, b| a.port.position == b.port.position).map(|asks| proto::Asker {
            asn: asks[0].port.asn,
            name: asks[0].port.name.clone(),
            port: asks[0].port.address().to_string(),
            seconds_ago: asks.iter().map(|ask| ask.age.as_secs_f64()).fold(f64::MAX, f64::min),
        });
        proto::Status {
            asn: view.own.as_ref().map_or(0, |own| own.asn),
            directory_version: view.directory.as_ref().map_or(0, |directory| directory.version()),
            device: view.device.clone(),
            endpoints: endpoints.collect(),
            links: view.links.iter().map(|link| self.link_status(link, &askers)).collect(),
            askers: strangers.collect(),
            relays_for: self.config.relay.members.iter().map(|asn| asn.0).collect(),
            monitored: self.verdicts.is_fresh(),
            warnings,
        }
    }

    fn link_status(&self, link: &Carried, askers: &[Asker]) -> proto::Link {
        let (layout, counts) = (&link.layout, self.plane.link_status(link.id).map(|it| it.paths).unwrap_or_default());
        let keyed = || counts.iter().filter(|path| path.has_sa);
        let total: f64 = keyed().map(|path| path.weight).sum();
        let paths = link.paths.iter().filter_map(|(id, path)| {
            let counts = counts.iter().find(|counts| counts.id == *id)?;
            let share = if total > 0.0 { counts.weight / total } else { 1.0 / keyed().count() as f64 };
            Some(proto::Path {
                share: if counts.has_sa { share } else { 0.0 },
                sent_packets: counts.sent.packets,
                sent_bytes: counts.sent.bytes,
                received_packets: counts.received.packets,
                received_bytes: counts.received.bytes,
                ..self.path_status(link, *id, path, counts.has_sa)
            })
        });
        let paths: Vec<_> = paths.collect();
        let (state, reason) = summarise(&paths, layout.obstacle.as_deref());
        let mut warnings = layout.warnings.clone();
        warnings.extend(wording::cautions(link, &self.registries.addresses(), askers));
        proto::Link {
            name: layout.name.clone(),
            spec: layout.spec.as_ref().map(Into::into),
            peer_name: layout.peer_name.clone(),
            state: state.into(),
            reason,
            prefixes: link.prefixes.first.clone(),
            prefix_count: link.prefixes.count,
            withheld: link.withheld.first.clone(),
            withheld_count: link.withheld.count,
            paths,
            warnings,
        }
    }

    fn path_status(&self, link: &Carried, id: PathId, path: &Path, has_sa: bool) -> proto::Path {
        let state = self.keying.status(id).map_or(State::Connecting, |ike| ike.state);
        let established = has_sa && state == State::Up;
        let asn = self.view.borrow().own.as_ref().map_or(0, |own| own.asn);
        proto::Path {
            name: path.name.clone(),
            local: path.local.to_string(),
            remote: path.remote.to_string(),
            relay_asn: path.relay.map_or(0, |relay| relay.asn),
            established,
            reason: if established { String::new() } else { wording::path_obstacle(&link.layout, path, state, asn) },
            health: self.verdicts.of(id).filter(|_| self.verdicts.is_fresh()),
            ..proto::Path::default()
        }
    }
}

impl Carried {
    pub fn is_with(&self, asker: &Asker) -> bool {
        self.layout.spec.as_ref().is_some_and(|spec| spec.peer.asn == asker.port.asn)
    }
}

fn summarise(paths: &[proto::Path], obstacle: Option<&str>) -> (LinkState, String) {
    let complaint = |path: &proto::Path| match &path.health {
        _ if !path.established => Some(wording::progress(path).to_owned()),
        Some(health) if !health.alarms.is_empty() || health.verdict() == Verdict::Bad => Some(health.reason.clone()),
        _ => None,
    };
    let complaints: Vec<_> = paths.iter().filter_map(|path| Some((&path.name, complaint(path)?))).collect();
    let each = || complaints.iter().map(|(name, why)| format!("{name}: {why}")).collect::<Vec<_>>().join("; ");
    match &complaints[..] {
        _ if paths.is_empty() => (LinkState::Waiting, obstacle.unwrap_or("no path could be added").to_owned()),
        [] => (LinkState::Up, String::new()),
        _ if paths.iter().any(|path| path.established) => (LinkState::Degraded, each()),
        [(_, first), rest @ ..] if rest.iter().all(|(_, why)| why == first) => (LinkState::Waiting, first.clone()),
        _ => (LinkState::Waiting, each()),
    }
}
