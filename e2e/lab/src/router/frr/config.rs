//! What `bgpd` is told.

use std::fmt::Write;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;

use crate::route::Announcement;
use crate::router::{FALLBACK_PREFERENCE, Peer, Profile, Router, Session, family};

static ROUTE_MAPS: AtomicU32 = AtomicU32::new(0);

pub(super) fn config(router: &Router) -> Result<String> {
    // The tag keeps a route server's routes from being sent to a route server.
    let mut text = format!(
        "dump bgp updates {}
route-map any permit 1
route-map from-agent permit 1
 set tag 1
route-map from-classic permit 1
 set tag 1
 set local-preference {FALLBACK_PREFERENCE}
route-map to-exchange deny 1
 match tag 1
route-map to-exchange permit 2
router bgp {}
 bgp router-id {}
 no bgp default ipv4-unicast
 no bgp network import-check
 coalesce-time 0
",
        router.recording().display(),
        router.profile.asn,
        router.host.station.ipv4(),
    );
    if router.profile.graceful_restart {
        text += " bgp graceful-restart\n bgp graceful-restart preserve-fw-state\n";
    }
    text.extend(router.sessions().map(|session| neighbour(&router.profile, &session)));
    text += "exit\n";
    for announcement in router.announcements.values() {
        text += &network(router, announcement)?;
    }
    Ok(text)
}

fn neighbour(profile: &Profile, Session { peer, address, families, .. }: &Session) -> String {
    let mut options = vec![format!("remote-as {}", peer.asn()), "timers connect 1".into()];
    let mut in_family = vec!["activate", "next-hop-self"];
    if *peer == Peer::Customer {
        options.push("passive".into());
        in_family.extend(["route-map any in", "route-map any out"]);
    } else {
        options.push("shutdown".into());
        options.extend(profile.passwords.map(|(password, _)| format!("password {password}")));
        options.extend(profile.role.map(|role| format!("local-role {role} strict-mode")));
        options.extend(profile.gtsm.then(|| "ttl-security hops 1".into()));
        options.extend(profile.ipv6_only.then(|| "capability extended-nexthop".into()));
        let import = if *peer == Peer::Classic { "route-map from-classic in" } else { "route-map from-agent in" };
        in_family.extend([import, "route-map to-exchange out"]);
        in_family.extend((!profile.add_path).then_some("disable-addpath-rx"));
    }
    let mut text: String = options.iter().map(|option| format!(" neighbor {address} {option}\n")).collect();
    text += &format!(" no neighbor {address} enforce-first-as\n");
    let in_family: String = in_family.iter().map(|option| format!("  neighbor {address} {option}\n")).collect();
    text.extend(
        families.iter().map(|name| format!(" address-family {name} unicast\n{in_family} exit-address-family\n")),
    );
    text
}

/// The configuration that announces a route.
pub(super) fn network(router: &Router, announcement: &Announcement) -> Result<String> {
    // A route map that is edited in place could be applied half done.
    let map = format!("own{}", ROUTE_MAPS.fetch_add(1, Ordering::Relaxed));
    let mut text = format!("route-map {map} permit 1\nset metric {}\n", announcement.med);
    let behind: Vec<_> = announcement.behind.iter().map(u32::to_string).collect();
    let (standard, large) = announcement.attached();
    let settings = [
        ("as-path prepend", behind.join(" ")),
        ("community", standard.join(" ")),
        ("large-community", large.join(" ")),
    ];
    for (attribute, values) in settings.iter().filter(|(_, values)| !values.is_empty()) {
        writeln!(text, "set {attribute} {values}")?;
    }
    let (asn, prefix) = (router.profile.asn, announcement.prefix);
    writeln!(text, "exit\nrouter bgp {asn}\naddress-family {}\nnetwork {prefix} route-map {map}", family(prefix))?;
    Ok(text + "exit\nexit\n")
}
