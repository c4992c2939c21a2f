//! BIRD, driven by rewriting its configuration and by `birdc`.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;

use super::{FALLBACK_PREFERENCE, FAMILIES, Make, Peer, RECORDING, Router, Session, family};
use crate::route::{Announcement, Route, parse_path};

/// The LAN's own routes resolve the next hops from an agent on the same host.
const FORWARDING: &str = r#"
protocol direct { ipv4; ipv6; interface "eth0"; }
protocol kernel { ipv4 { export where source = RTS_BGP; }; }
protocol kernel { ipv6 { export where source = RTS_BGP; }; }
"#;
const TO_BILATERAL: &str = r#"
filter to_bilateral {
  if source != RTS_STATIC then reject;
  include "*.next-hop";
  accept;
}
"#;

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
        command.args(["-f", "-c", Self::CONFIG, "-s", Self::SOCKET]).args(router.is_restarting().then_some("-R"));
        Ok(command)
    }

    fn announce(&self, router: &Router, _: &Announcement) -> Result<()> {
        Self::reconfigure(router)
    }

    fn withdraw(&self, router: &Router, _: IpNet) -> Result<()> {
        Self::reconfigure(router)
    }

    fn switch(&self, router: &Router, _: Peer) -> Result<()> {
        Self::reconfigure(router)
    }

    fn established(&self, router: &Router, peer: Peer) -> Result<usize> {
        Ok(Self::ask(router, &format!("show protocols \"{}_*\"", peer.name()))?.matches("Established").count())
    }

    fn table(&self, router: &Router, peer: Peer) -> Result<Vec<Route>> {
        let listing = Self::ask(router, &format!("show route where proto ~ \"{}_*\" all", peer.name()))?;
        parse_routes(&listing).with_context(|| format!("cannot read BIRD's routes:\n{listing}"))
    }
}

fn config(router: &Router) -> Result<String> {
    let id = router.host.station.ipv4();
    let mut text = format!("router id {id};\nlog stderr all;\nmrtdump \"{RECORDING}\";\nprotocol device {{}}\n");

    if router.profile.forwards {
        text += FORWARDING;
    }
    if router.profile.bilateral.is_some() {
        text += TO_BILATERAL;
    }

    // BIRD sends a MED to another AS only if the export filter sets it, so all attributes are set there.
    text += "\nfilter to_exchange {\n  if source != RTS_STATIC && proto !~ \"customer_*\" then reject;\n";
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

    for channel in FAMILIES {
        writeln!(text, "\nprotocol static own_{channel} {{\n  {channel};")?;
        for prefix in router.announcements.keys().filter(|&&prefix| family(prefix) == channel) {
            writeln!(text, "  route {prefix} unreachable;")?;
        }
        text += "}\n";
    }
    text.extend(router.sessions().map(|session| protocol(router, &session)));
    Ok(text)
}

fn protocol(Router { profile, host, .. }: &Router, Session { peer, address, families, enabled }: &Session) -> String {
    let mut lines = vec![format!("local as {};", profile.asn), format!("neighbor {address} as {};", peer.asn())];
    let mut channel = vec!["next hop self;".to_owned()];
    if profile.forwards {
        // The agent has port 179 of another address of this host.
        lines.push(format!("local {}; strict bind;", host.station.address_for((*address).into())));
        lines.extend((*peer == Peer::Agent).then(|| "multihop;".into()));
    }
    if let Peer::Bilateral(..) = peer {
        lines.push("connect delay time 1; error wait time 1, 1;".into());
        channel = vec!["import all; export filter to_bilateral;".into()];
    } else if *peer == Peer::Customer {
        lines.push("passive;".into());
        channel.push("import all; export all;".into());
    } else {
        lines.extend(["connect delay time 1;", "error wait time 1, 1;", "mrtdump { messages };"].map(String::from));
        lines.extend(profile.passwords.map(|(password, _)| format!("password \"{password}\";")));
        lines.extend(profile.role.map(|role| format!("local role {}; require roles on;", role.replace('-', "_"))));
        lines.extend(profile.graceful_restart.then(|| "graceful restart on;".into()));
        lines.extend(profile.gtsm.then(|| "ttl security on;".into()));
        lines.extend((*peer == Peer::Classic).then(|| format!("default bgp_local_pref {FALLBACK_PREFERENCE};")));
        channel.push("import all; export filter to_exchange;".into());
        channel.extend(profile.add_path.then(|| "add paths rx;".into()));
    }
    lines.extend((!enabled).then(|| "disabled;".into()));
    for family in *families {
        let extended = if address.is_ipv6() && *family == "ipv4" { " extended next hop on;" } else { "" };
        lines.push(format!("{family} {{ {}{extended} }};", channel.join(" ")));
    }
    let transport = family((*address).into());
    format!("\nprotocol bgp {}_{transport} {{\n  {}\n}}\n", peer.name(), lines.join("\n  "))
}

/// Reads `show route all`: a line for each route, which starts with the prefix unless that repeats, and then its
/// attributes on lines that start with a tab.
fn parse_routes(listing: &str) -> Result<Vec<Route>> {
    let mut routes: Vec<Route> = Vec::new();
    for line in listing.lines() {
        if !line.starts_with('\t') && line.contains(" [") {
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
