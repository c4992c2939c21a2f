//! GoBGP, driven by `gobgp`.

use std::collections::BTreeMap;
use std::fs;
use std::net::IpAddr;
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{CUSTOMER_ASN, FALLBACK_PREFERENCE, FAMILIES, Make, Peer, Profile, RECORDING, Router, Session, family};
use crate::network::Station;
use crate::route::{Announcement, Route};

/// The type code of large communities (RFC 8092).
const LARGE_COMMUNITIES: u8 = 32;

/// GoBGP 3.
pub struct GoBgp;

impl Make for GoBgp {
    fn prepare(&self, router: &Router) -> Result<Command> {
        fs::write(router.file("gobgpd.json"), config(router).to_string())?;
        let mut command = router.host.command("gobgpd");
        command.args("--config-file gobgpd.json --config-type json --log-plain --pprof-disable".split(' '));
        command.args(["--api-hosts", "127.0.0.1:50051"]).args(router.is_restarting().then_some("--graceful-restart"));
        Ok(command)
    }

    /// Its sessions start disabled, so that no End-of-RIB goes out before its routes.
    fn complete(&self, router: &Router) -> Result<()> {
        router.announcements.values().try_for_each(|announcement| self.announce(router, announcement))?;
        router.route_servers().into_iter().try_for_each(|peer| self.switch(router, peer))
    }

    fn announce(&self, router: &Router, announcement: &Announcement) -> Result<()> {
        let Announcement { prefix, med, .. } = *announcement;
        let mut command = format!("global rib -a {} add {prefix} origin igp med {med}", family(prefix));
        let behind: Vec<_> = announcement.behind.iter().map(u32::to_string).collect();
        let (standard, large) = announcement.attached();
        let settings =
            [("aspath", behind.join(",")), ("community", standard.join(",")), ("large-community", large.join(","))];
        for (attribute, values) in settings.iter().filter(|(_, values)| !values.is_empty()) {
            command += &format!(" {attribute} {values}");
        }
        ask(router, &command).map(drop)
    }

    fn withdraw(&self, router: &Router, prefix: IpNet) -> Result<()> {
        ask(router, &format!("global rib -a {} del {prefix}", family(prefix))).map(drop)
    }

    fn switch(&self, router: &Router, peer: Peer) -> Result<()> {
        router.sessions_with(peer).iter().try_for_each(|Session { address, enabled, .. }| {
            ask(router, &format!("neighbor {address} {}", if *enabled { "enable" } else { "disable" })).map(drop)
        })
    }

    fn established(&self, router: &Router, peer: Peer) -> Result<usize> {
        let state = |session: &Session| ask(router, &format!("neighbor {}", session.address));
        router
            .sessions_with(peer)
            .iter()
            .map(|session| Ok(state(session)?.matches("state = ESTABLISHED").count()))
            .sum()
    }

    fn table(&self, router: &Router, peer: Peer) -> Result<Vec<Route>> {
        let (mut routes, addresses) = (Vec::new(), peer.station(router.host.station).addresses().map(Some));
        for family in FAMILIES {
            let listing = ask(router, &format!("--json global rib -a {family}"))?;
            let rib: BTreeMap<IpNet, Vec<Path>> =
                serde_json::from_str(&listing).with_context(|| format!("cannot read GoBGP's routes:\n{listing}"))?;
            for (prefix, paths) in rib {
                for path in paths.into_iter().filter(|path| addresses.contains(&path.neighbor_ip)) {
                    routes.push(path.into_route(prefix)?);
                }
            }
        }
        Ok(routes)
    }
}

fn ask(router: &Router, command: &str) -> Result<String> {
    router.run("gobgp", command.split(' '))
}

fn config(router: &Router) -> Value {
    let accepting = "accept-route";
    let classic = Station::CLASSIC.addresses();
    let customer = Station::HUB.addresses();
    json!({
        "global": {
            "config": {"as": router.profile.asn, "router-id": router.host.station.ipv4()},
            "apply-policy": {"config": {
                "import-policy-list": ["fallback"], "default-import-policy": accepting,
                "export-policy-list": ["no-transit"], "default-export-policy": accepting,
            }},
        },
        "defined-sets": {
            "neighbor-sets": [
                {"neighbor-set-name": "classic", "neighbor-info-list": classic},
                {"neighbor-set-name": "customer", "neighbor-info-list": customer},
            ],
            "bgp-defined-sets": {
                "as-path-sets": [{"as-path-set-name": "customer", "as-path-list": [format!("_{CUSTOMER_ASN}_")]}],
            },
        },
        "policy-definitions": [
            {"name": "fallback", "statements": [{
                "conditions": {"match-neighbor-set": {"neighbor-set": "classic"}},
                "actions": {"route-disposition": accepting, "bgp-actions": {"set-local-pref": FALLBACK_PREFERENCE}},
            }]},
            {"name": "no-transit", "statements": [{
                "conditions": {
                    "match-neighbor-set": {"neighbor-set": "customer", "match-set-options": "invert"},
                    "bgp-conditions": {
                        "route-type": "external",
                        "match-as-path-set": {"as-path-set": "customer", "match-set-options": "invert"},
                    },
                },
                "actions": {"route-disposition": "reject-route"},
            }]},
        ],
        // A relative name, because GoBGP takes digits in it for a time format.
        "mrt-dump": [{"config": {"dump-type": "updates", "file-name": RECORDING}}],
        "neighbors": router.sessions().map(|session| neighbour(&router.profile, &session)).collect::<Vec<_>>(),
    })
}

fn neighbour(profile: &Profile, Session { peer, address, families, .. }: &Session) -> Value {
    let is_server = *peer != Peer::Customer;
    let restart = json!({"config": {"enabled": is_server && profile.graceful_restart}});
    let unicast = |family| {
        json!({
            "config": {"afi-safi-name": format!("{family}-unicast")},
            "add-paths": {"config": {"receive": is_server && profile.add_path}},
            "mp-graceful-restart": restart,
        })
    };
    let password = profile.passwords.filter(|_| is_server).map_or("", |(password, _)| password);
    json!({
        "config": {
            "neighbor-address": address, "peer-as": peer.asn(), "auth-password": password, "admin-down": is_server,
        },
        "transport": {"config": {"passive-mode": !is_server}},
        "timers": {"config": {"connect-retry": 1}},
        "ttl-security": {"config": {"enabled": is_server && profile.gtsm, "ttl-min": 255}},
        "graceful-restart": restart,
        "afi-safis": families.iter().map(unicast).collect::<Vec<_>>(),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Path {
    attrs: Vec<Attribute>,
    neighbor_ip: Option<IpAddr>,
}

/// Any path attribute: each has the fields that suit its type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    r#type: u8,
    as_paths: Option<Vec<Segment>>,
    nexthop: Option<IpAddr>,
    metric: Option<u32>,
    communities: Vec<u32>,
    value: Value,
}

#[derive(Deserialize)]
struct Segment {
    asns: Vec<u32>,
}

impl Path {
    fn into_route(self, prefix: IpNet) -> Result<Route> {
        let attributes = || self.attrs.iter();
        let standard = attributes().flat_map(|attribute| &attribute.communities);
        let large = attributes().filter(|attribute| attribute.r#type == LARGE_COMMUNITIES);
        let large = large.filter_map(|attribute| attribute.value.as_array()).flatten();
        let segments = attributes().filter_map(|attribute| attribute.as_paths.as_ref()).flatten();
        Ok(Route {
            prefix,
            path: segments.flat_map(|segment| segment.asns.clone()).collect(),
            next_hop: attributes().find_map(|attribute| attribute.nexthop).context("GoBGP shows no next hop")?,
            med: attributes().find_map(|attribute| attribute.metric),
            communities: (standard.map(|value| format!("{}:{}", value >> 16, value & 0xffff)))
                .chain(large.map(|parts| format!("{}:{}:{}", parts["ASN"], parts["LocalData1"], parts["LocalData2"])))
                .collect(),
        })
    }
}
