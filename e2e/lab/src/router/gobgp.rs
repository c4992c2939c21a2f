//! GoBGP, driven by `gobgp`.

use std::collections::BTreeMap;
use std::fs;
use std::net::IpAddr;
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{CUSTOMER_ASN, FAMILIES, Make, RECORDING, ROUTE_SERVER_ASN, Router, family};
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
        command.args(["--api-hosts", "127.0.0.1:50051"]);
        Ok(command)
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

    fn sessions(&self, router: &Router) -> Result<usize> {
        let state = |agent| Ok(usize::from(ask(router, &format!("neighbor {agent}"))?.contains("state = ESTABLISHED")));
        router.agent.addresses().map(state).into_iter().sum()
    }

    fn table(&self, router: &Router) -> Result<Vec<Route>> {
        let mut routes = Vec::new();
        for (family, agent) in FAMILIES.into_iter().zip(router.agent.addresses()) {
            let listing = ask(router, &format!("--json global rib -a {family}"))?;
            let rib: BTreeMap<IpNet, Vec<Path>> =
                serde_json::from_str(&listing).with_context(|| format!("cannot read GoBGP's routes:\n{listing}"))?;
            for (prefix, paths) in rib {
                for path in paths.into_iter().filter(|path| path.neighbor_ip == Some(agent)) {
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
    let unicast = |family: &str, add_path: bool| {
        json!({
            "config": {"afi-safi-name": format!("{family}-unicast")},
            "add-paths": {"config": {"receive": add_path}},
        })
    };
    let password = router.password().unwrap_or_default();
    let sessions = FAMILIES.into_iter().zip(router.agent.addresses()).map(|(family, agent)| {
        json!({
            "config": {"neighbor-address": agent, "peer-as": ROUTE_SERVER_ASN, "auth-password": password},
            "timers": {"config": {"connect-retry": 1}},
            "afi-safis": [unicast(family, router.profile.add_path)],
        })
    });
    let customer = router.profile.customer.then(|| {
        json!({
            "config": {"neighbor-address": Station::HUB.ipv4(), "peer-as": CUSTOMER_ASN},
            "transport": {"config": {"passive-mode": true}},
            "afi-safis": FAMILIES.map(|family| unicast(family, false)),
        })
    });
    json!({
        "global": {"config": {"as": router.profile.asn, "router-id": router.host.station.ipv4()}},
        // A relative name, because GoBGP takes digits in it for a time format.
        "mrt-dump": [{"config": {"dump-type": "updates", "file-name": RECORDING}}],
        "neighbors": sessions.chain(customer).collect::<Vec<_>>(),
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
