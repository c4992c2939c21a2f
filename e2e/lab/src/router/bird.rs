//! BIRD, driven by rewriting its configuration and by `birdc`.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;

use super::{CUSTOMER_ASN, FAMILIES, Make, RECORDING, ROUTE_SERVER_ASN, Router, family};
use crate::network::Station;
use crate::route::{Announcement, Route, parse_path};

/// BIRD 2 or 3. Its sessions with the agent are the protocols `agent_ipv4` and `agent_ipv6`.
pub struct Bird;

impl Bird {
    /// The configuration file, in the member's folder.
    pub const CONFIG: &str = "bird.conf";
    /// The control socket, in the member's folder.
    pub const SOCKET: &str = "bird.ctl";

    /// Runs a `birdc` command.
    pub fn ask(router: &Router, command: &str) -> Result<String> {
        router.run("birdc", ["-s", Self::SOCKET, command])
    }

    /// How many withdrawals the router has counted in its current sessions, for known and unknown routes alike.
    pub fn withdrawals(router: &Router) -> Result<u32> {
        let protocols = Self::ask(router, "show protocols all \"agent_*\"")?;
        let rows = protocols.lines().filter_map(|line| line.trim().strip_prefix("Import withdraws:"));
        // The first column has all that were received.
        let counts: Vec<u32> = rows.filter_map(|row| row.split_whitespace().next()?.parse().ok()).collect();
        ensure!(counts.len() == FAMILIES.len(), "BIRD has lost a session:\n{protocols}");
        Ok(counts.iter().sum())
    }

    fn reconfigure(router: &Router) -> Result<()> {
        fs::write(router.file(Self::CONFIG), config(router)?)?;
        Self::ask(router, "configure").map(drop)
    }
}

impl Make for Bird {
    fn prepare(&self, router: &Router) -> Result<Command> {
        fs::write(router.file(Self::CONFIG), config(router)?)?;
        let mut command = router.host.command("bird");
        command.args(["-f", "-c", Self::CONFIG, "-s", Self::SOCKET]);
        Ok(command)
    }

    fn announce(&self, router: &Router, _: &Announcement) -> Result<()> {
        Self::reconfigure(router)
    }

    fn withdraw(&self, router: &Router, _: IpNet) -> Result<()> {
        Self::reconfigure(router)
    }

    fn sessions(&self, router: &Router) -> Result<usize> {
        Ok(Self::ask(router, "show protocols \"agent_*\"")?.matches("Established").count())
    }

    fn table(&self, router: &Router) -> Result<Vec<Route>> {
        let listing = Self::ask(router, "show route where proto ~ \"agent_*\" all")?;
        parse_routes(&listing).with_context(|| format!("cannot read BIRD's routes:\n{listing}"))
    }
}

fn config(router: &Router) -> Result<String> {
    let (asn, id) = (router.profile.asn, router.host.station.ipv4());
    let mut text = format!("router id {id};\nlog stderr all;\nmrtdump \"{RECORDING}\";\nprotocol device {{}}\n");

    // BIRD sends a MED to another AS only if the export filter sets it, so all attributes are set there.
    text += "\nfilter to_exchange {\n  if proto ~ \"agent_*\" then reject;\n";
    for announcement in router.announcements.values() {
        writeln!(text, "  if net = {} then {{", announcement.prefix)?;
        writeln!(text, "    bgp_med = {};", announcement.med)?;
        for asn in announcement.behind.iter().rev() {
            writeln!(text, "    bgp_path.prepend({asn});")?;
        }
        let (standard, large) = announcement.attached();
        for (attribute, communities) in [("bgp_community", standard), ("bgp_large_community", large)] {
            for community in communities {
                writeln!(text, "    {attribute}.add(({}));", community.replace(':', ", "))?;
            }
        }
        text += "  }\n";
    }
    text += "  accept;\n}\n";

    let password = router.password().map(|password| format!("  password \"{password}\";\n")).unwrap_or_default();
    let add_paths = if router.profile.add_path { "rx" } else { "off" };
    for (channel, agent) in FAMILIES.into_iter().zip(router.agent.addresses()) {
        writeln!(text, "\nprotocol static own_{channel} {{\n  {channel};")?;
        for prefix in router.announcements.keys().filter(|&&prefix| family(prefix) == channel) {
            writeln!(text, "  route {prefix} unreachable;")?;
        }
        writeln!(
            text,
            "}}

protocol bgp agent_{channel} {{
  local as {asn};
  neighbor {agent} as {ROUTE_SERVER_ASN};
{password}  connect delay time 1;
  error wait time 1, 1;
  mrtdump {{ messages }};
  {channel} {{ import all; export filter to_exchange; next hop self; add paths {add_paths}; }};
}}"
        )?;
    }
    if router.profile.customer {
        writeln!(
            text,
            "
protocol bgp from_customer {{
  local as {asn};
  neighbor {} as {CUSTOMER_ASN};
  passive;
  ipv4 {{ import all; export none; }};
  ipv6 {{ import all; export none; }};
}}",
            Station::HUB.ipv4()
        )?;
    }
    Ok(text)
}

/// Reads `show route all`: a line for each route, which starts with the prefix unless that repeats, and then its
/// attributes on lines that start with a tab.
fn parse_routes(listing: &str) -> Result<Vec<Route>> {
    let mut routes: Vec<Route> = Vec::new();
    for line in listing.lines() {
        if !line.starts_with('\t') && line.contains("[agent_") {
            let prefix = match line.split(' ').next() {
                Some("") | None => routes.last().context("the first route has no prefix")?.prefix,
                Some(prefix) => prefix.parse()?,
            };
            routes.push(Route { prefix, path: vec![], next_hop: prefix.addr(), med: None, communities: [].into() });
        } else if let (Some(route), Some((name, value))) = (routes.last_mut(), line.split_once(": ")) {
            // BIRD 2 says `BGP.med`, and BIRD 3 `bgp_med`.
            match name.trim().replace("BGP.", "bgp_").as_str() {
                "bgp_as_path" | "bgp_path" => route.path = parse_path(value)?,
                "bgp_next_hop" => route.next_hop = value.split(' ').next().unwrap_or(value).parse()?,
                "bgp_med" => route.med = Some(value.parse()?),
                "bgp_community" | "bgp_large_community" => {
                    let compact = value.replace([' ', '('], "").replace(',', ":");
                    route.communities.extend(compact.split_terminator(')').map(String::from));
                }
                _ => {}
            }
        }
    }
    Ok(routes)
}
