//! FRR's `bgpd` and `zebra`, driven by `vtysh`.

mod config;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::iter::repeat;
use std::net::IpAddr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_sandbox::eventually;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use self::config::{config, network};
use super::{FAMILIES, Make, Peer, Router, Session, family};
use crate::route::{Announcement, Route, parse_path};

/// FRR keeps state in system folders whatever its options say, so it gets private ones. It also insists that its user
/// is in the group frrvty, and a user namespace has no group but root's. Without zebra, bgpd would refuse routes that
/// have a link-local next hop.
const PRIVATE_START: &str = r#"
for folder in /run /var/tmp /var/lib; do mount -t tmpfs tmpfs $folder; done
printf 'root:x:0:\nfrrvty:x:0:root\n' >/run/group
mount --bind /run/group /etc/group
zebra --daemon --user root --group root --vty_port 0 --config_file /dev/null
exec bgpd --user root --group root --vty_port 0 --no_kernel --log stdout --config_file "$PWD/bgpd.conf" \
  --vty_socket "$PWD""#;

/// The communities that FRR shows by name.
const NAMED: [(&str, &str); 4] = [
    ("graceful-shutdown", "65535:0"),
    ("blackhole", "65535:666"),
    ("no-export", "65535:65281"),
    ("no-advertise", "65535:65282"),
];

/// FRR's `bgpd`.
pub struct Frr;

impl Frr {
    /// Runs `vtysh` commands, one on each line.
    pub fn ask(router: &Router, commands: &str) -> Result<String> {
        router.run("vtysh", ["--vty_socket", ".", "--config_dir", ".", "--daemon", "bgpd", "--command", commands])
    }

    /// One answer for each subject, from one run of `vtysh`, which is slow to start.
    fn show<T: DeserializeOwned>(router: &Router, subjects: impl IntoIterator<Item: Display>) -> Result<Vec<T>> {
        let commands: String = subjects.into_iter().map(|subject| format!("show bgp {subject} json\n")).collect();
        let answer = Self::ask(router, &commands)?;
        let answers = serde_json::Deserializer::from_str(&answer).into_iter();
        answers.collect::<Result<_, _>>().with_context(|| format!("cannot read FRR's answer to {commands}{answer}"))
    }
}

impl Make for Frr {
    fn prepare(&self, router: &Router) -> Result<Command> {
        fs::write(router.file("bgpd.conf"), config(router)?)?;
        fs::write(router.file("vtysh.conf"), "")?;
        let mut command = router.host.command("unshare");
        // The PID namespace makes both daemons end with this one process.
        command.args(["--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", PRIVATE_START]);
        Ok(command)
    }

    /// Its sessions start disabled, because it would send End-of-RIB before it has selected its own routes.
    fn complete(&self, router: &Router) -> Result<()> {
        eventually("FRR to select its own routes", || {
            let tables = Self::ask(router, "show bgp ipv4 unicast json\nshow bgp ipv6 unicast json")?;
            ensure!(tables.matches("\"bestpath\"").count() >= router.announcements.len(), "{tables}");
            Ok(())
        })?;
        router.route_servers().into_iter().try_for_each(|peer| self.switch(router, peer))
    }

    fn announce(&self, router: &Router, announcement: &Announcement) -> Result<()> {
        Self::ask(router, &format!("configure\n{}", network(router, announcement)?)).map(drop)
    }

    fn withdraw(&self, router: &Router, prefix: IpNet) -> Result<()> {
        let commands = format!("configure\nrouter bgp\naddress-family {}\nno network {prefix}", family(prefix));
        Self::ask(router, &commands).map(drop)
    }

    fn switch(&self, router: &Router, peer: Peer) -> Result<()> {
        let command = |Session { address, enabled, .. }| {
            format!("{}neighbor {address} shutdown\n", if enabled { "no " } else { "" })
        };
        let commands: String = router.sessions_with(peer).into_iter().map(command).collect();
        Self::ask(router, &format!("configure\nrouter bgp\n{commands}")).map(drop)
    }

    fn established(&self, router: &Router, peer: Peer) -> Result<usize> {
        let neighbours: BTreeMap<IpAddr, Neighbour> = Self::show(router, ["neighbors"])?.pop().unwrap_or_default();
        let state = |session: &Session| neighbours.get(&session.address).context("FRR is still starting");
        router
            .sessions_with(peer)
            .iter()
            .map(|session| Ok(usize::from(state(session)?.bgp_state == "Established")))
            .sum()
    }

    fn table(&self, router: &Router, peer: Peer) -> Result<Vec<Route>> {
        // Only the view of a single prefix has its communities, in a form that all versions share.
        let summaries: Vec<Summary> = Self::show(router, FAMILIES.map(|family| format!("{family} unicast")))?;
        let prefixes: Vec<_> = summaries.into_iter().flat_map(|summary| summary.routes.into_keys()).collect();
        let details: Vec<Detail> =
            Self::show(router, prefixes.iter().map(|&prefix| format!("{} unicast {prefix}", family(prefix))))?;
        let paths = prefixes.into_iter().zip(details).flat_map(|(prefix, detail)| repeat(prefix).zip(detail.paths));
        let addresses = peer.station(router.host.station).addresses();
        let learned = paths.filter(|(_, path)| addresses.contains(&path.peer.peer_id));
        learned.map(|(prefix, path)| path.into_route(prefix)).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Neighbour {
    bgp_state: String,
}

#[derive(Deserialize)]
struct Summary {
    #[serde(default)]
    routes: BTreeMap<IpNet, IgnoredAny>,
}

#[derive(Deserialize)]
struct Detail {
    #[serde(default)]
    paths: Vec<Path>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Path {
    aspath: Text,
    metric: Option<u32>,
    community: Option<Text>,
    large_community: Option<Text>,
    nexthops: Vec<NextHop>,
    peer: Source,
}

#[derive(Deserialize)]
struct Text {
    string: String,
}

#[derive(Deserialize)]
struct NextHop {
    ip: IpAddr,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    peer_id: IpAddr,
}

impl Path {
    fn into_route(self, prefix: IpNet) -> Result<Route> {
        let lists = self.community.iter().chain(&self.large_community);
        let numeric = |word: &str| NAMED.iter().find(|(name, _)| *name == word).map_or(word, |named| named.1).into();
        Ok(Route {
            prefix,
            path: parse_path(&self.aspath.string)?,
            next_hop: self.nexthops.first().context("FRR shows no next hop")?.ip,
            med: self.metric,
            communities: lists.flat_map(|list| list.string.split(' ')).map(numeric).collect(),
        })
    }
}
