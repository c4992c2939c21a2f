//! The tunnel's metrics, read when they are scraped.

use std::fmt;
use std::sync::Arc;

use ixward_proto::surelink::{Link, LinkState, Path};
use ixward_tunnel::Drops;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

use super::Tunnel;
use crate::metrics::{Labels, counters, gauges};

pub struct Metrics(pub Arc<Tunnel>);

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (Tunnel { plane, keying, .. }, out) = (&*self.0, &mut encoder);
        let (status, view, whole) = (self.0.status(), self.0.view(), plane.status());
        let flag = |flag: bool| f64::from(u8::from(flag));
        let unlisted = status.endpoints.iter().filter(|endpoint| !endpoint.listed).count();
        let warnings = status.warnings.len() + status.links.iter().map(|link| link.warnings.len()).sum::<usize>();
        gauges(out, "directory_version", "The directory in use", [(vec![], status.directory_version as f64)])?;
        gauges(out, "unlisted_endpoints", "Endpoints that the directory does not list", [(vec![], unlisted as f64)])?;
        gauges(out, "warnings", "Warnings in the status", [(vec![], warnings as f64)])?;
        gauges(out, "monitored", "Whether a monitor sets the weights", [(vec![], flag(status.monitored))])?;
        counters(out, "charon_restarts", "Times that strongSwan was restarted", [(vec![], keying.daemon().restarts)])?;
        counters(out, "relayed_packets", "Packets relayed for other members", [(vec![], whole.relayed.packets)])?;
        counters(out, "relayed_bytes", "Bytes relayed for other members", [(vec![], whole.relayed.bytes)])?;

        let links = &status.links;
        let is_up = |link: &Link| flag(link.state() != LinkState::Waiting);
        gauges(out, "link_up", "Whether any of the link's paths is up", per_link(links, is_up))?;
        gauges(out, "prefixes", "Prefixes sent through the link", per_link(links, |it| it.prefix_count.into()))?;
        let withheld = per_link(links, |link| link.withheld_count.into());
        gauges(out, "withheld_prefixes", "Prefixes that are dropped, as no longer the peer's", withheld)?;
        gauges(out, "path_established", "Whether IKE is up", per_path(links, |path| flag(path.established)))?;
        gauges(out, "path_share", "The path's part of the link's flows", per_path(links, |path| path.share))?;
        counters(out, "path_sent_packets", "Inner packets sent", per_path(links, |path| path.sent_packets))?;
        counters(out, "path_sent_bytes", "Inner bytes sent", per_path(links, |path| path.sent_bytes))?;
        counters(out, "path_received_packets", "Inner packets received", per_path(links, |it| it.received_packets))?;
        counters(out, "path_received_bytes", "Inner bytes received", per_path(links, |path| path.received_bytes))?;

        let (mut dropped, mut rekeys) = (drops("", "", &whole.drops), Vec::new());
        for link in &view.links {
            let (name, Some(counts)) = (link.layout.name.as_str(), plane.link_status(link.id)) else { continue };
            dropped.extend(drops(name, "", &counts.drops));
            for (id, path) in &link.paths {
                let counts = counts.paths.iter().filter(|counts| counts.id == *id);
                dropped.extend(counts.flat_map(|counts| drops(name, &path.name, &counts.drops)));
                rekeys.extend(keying.status(*id).map(|ike| (vec![("link", name), ("path", &path.name)], ike.rekeys)));
            }
        }
        counters(out, "path_rekeys", "Times that the path's keys were replaced", rekeys)?;
        counters(out, "dropped_packets", "Packets dropped by the tunnel", dropped)
    }
}

fn per_link(links: &[Link], value: impl Fn(&Link) -> f64) -> Vec<(Labels<'_>, f64)> {
    links.iter().map(|link| (vec![("link", link.name.as_str())], value(link))).collect()
}

fn per_path<T>(links: &[Link], value: impl Fn(&Path) -> T) -> Vec<(Labels<'_>, T)> {
    let paths = links.iter().flat_map(|link| link.paths.iter().map(move |path| (link, path)));
    paths.map(|(link, path)| (vec![("link", link.name.as_str()), ("path", &path.name)], value(path))).collect()
}

/// Most reasons never apply to a given path, and are left out until they do.
fn drops<'a>(link: &'a str, path: &'a str, drops: &Drops) -> Vec<(Labels<'a>, u64)> {
    let seen = drops.iter().filter(|&(_, count)| count > 0);
    seen.map(|(reason, count)| (vec![("link", link), ("path", path), ("reason", reason.name())], count)).collect()
}
