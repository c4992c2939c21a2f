//! A surelink between Alder and Birch over three paths, of which one turns hostile.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::{PrefixRange, Side};
use ixward_e2e::surelink::{Conduct, DELAY_BOUND, Flows, Middlebox, Plan, Site, Sites};
use ixward_e2e::{Lab, Station, Transfer, authorisation, eventually, output};
use serde_json::json;

use crate::page::{WIDTH, checked, heading, number, say};
use crate::stage::{ALDER, BIRCH, MEMBERS};

/// Each one's site has its position as its index, and so its port's address on the fabric.
pub const ENDS: [usize; 2] = [ALDER, BIRCH];
const RATE: u64 = 10_000;
const LOSS: f64 = 0.02;
const TUNNEL_METRICS_PORT: u16 = 9185;
const MONITOR_METRICS_PORT: u16 = 9186;

/// It stays up until it is dropped.
pub struct Surelink(Sites);

impl Surelink {
    /// Gives both members a site that follows the registries under their port's key, and has each name the other.
    pub fn open(lab: &Lab) -> Result<Self> {
        let mut sites = Sites::prepare(&lab.folder, Plan { middlebox: true, ..Plan::default() })?;
        for site in &sites.sites {
            register_prefixes(lab, site)?;
            follow_registries(lab, site)?;
        }
        sites.sites.iter_mut().try_for_each(|site| site.start_tunnel().and_then(|()| site.start_monitor()))?;
        for (site, peer) in [(ALDER, BIRCH), (BIRCH, ALDER)] {
            let up = format!("up AS{} --wait 0s", MEMBERS[peer].asn);
            eventually("a tunnel to have the directory", || sites.sites[site].ask(&up))?;
        }
        sites.await_link()?;
        Ok(Self(sites))
    }

    /// Of one of [`ENDS`].
    pub fn site(&self, member: usize) -> &Site {
        &self.0.sites[member]
    }

    pub fn transit(&self) -> Result<&Middlebox> {
        self.0.middlebox.as_ref().context("the plan has a middlebox")
    }

    /// Where a member's tunnel has its metrics, and where its monitor has.
    pub fn monitoring(member: usize) -> [SocketAddr; 2] {
        [TUNNEL_METRICS_PORT, MONITOR_METRICS_PORT].map(|port| (control_link(member)[1], port).into())
    }
}

/// The hub's end, and the site's.
fn control_link(member: usize) -> [Ipv4Addr; 2] {
    [1, 2].map(|end| Ipv4Addr::new(10, 3, member as u8, end))
}

/// A link carries only prefixes that one of its ends has to itself, and the lab's members share all their others.
fn register_prefixes(lab: &Lab, site: &Site) -> Result<()> {
    let range =
        |prefix: IpNet| PrefixRange { prefix, min_length: prefix.prefix_len(), max_length: prefix.prefix_len() + 8 };
    let mut registered = authorisation(MEMBERS[site.index].asn);
    registered.prefixes.extend(site.prefixes().map(range));
    lab.import_irr(&registered)
}

fn follow_registries(lab: &Lab, site: &Site) -> Result<()> {
    let (link, [hub, own]) = (format!("site{}", site.index), control_link(site.index));
    site.host.cable(&link, "control")?;
    output(Command::new("sh").args(["-ec", &format!("ip address add {hub}/30 dev {link}; ip link set {link} up")]))?;
    site.host.run(&format!(
        "ip address add {own}/30 dev control; ip link set control up; ip route add {} via {hub}",
        Station::HUB.ipv4()
    ))?;

    let [tunnel, monitor] = Surelink::monitoring(site.index);
    let share = json!({"with": [lab.registries[Side::A].address.endpoint], "every": "5s"});
    let judging =
        json!({"monitoring": monitor, "share": share, "longest-hold-down": "20s", "delay-bound": DELAY_BOUND});
    let settings = [
        ("key", json!(lab.router(site.index).file("agent.key"))),
        ("directory", json!(lab.registries.directory_config())),
        ("monitoring", json!(tunnel)),
        ("monitor", judging),
    ];
    let usual = fs::read_to_string(site.config())?;
    let kept = usual.lines().filter(|line| !settings.iter().any(|(key, _)| line.starts_with(&format!("{key}:"))));
    let lines = kept.map(String::from).chain(settings.iter().map(|(key, value)| format!("{key}: {value}")));
    Ok(fs::write(site.config(), lines.map(|line| line + "\n").collect::<String>())?)
}

pub fn leave_a_path(lab: &Lab) -> Result<Surelink> {
    heading("10. A surelink finds a path that mistreats it, and leaves");
    say("Alder and Birch have a tunnel each, and can reach each other over the exchange's fabric, over\n\
         transit, and over an IPv6 backbone. Each names the other, and the rest comes from the directory.\n");
    say(format!("Alder$ ixward surelink up AS{}", MEMBERS[BIRCH].asn));
    say(format!("Birch$ ixward surelink up AS{}\n", MEMBERS[ALDER].asn));
    let link = Surelink::open(lab)?;
    let (alder, birch, middlebox) = (link.site(ALDER), link.site(BIRCH), link.transit()?);

    let flows = Flows::start(alder, birch, RATE)?;
    let transfer = Transfer::start(&alder.host, &birch.host, SocketAddr::new(birch.inside()[0], 443))?;
    eventually("three healthy paths", || {
        let paths = alder.paths()?;
        ensure!(paths.iter().filter(|path| path["health"]["verdict"] == "healthy").count() == 3, "{paths:#?}");
        Ok(())
    })?;
    show(alder)?;
    checked(format!("IKEv2 has keyed each path, and they share {} packets a second and an upload.", number(RATE)));

    say(format!("\nNow transit drops {}% of Alder's packets. It cannot tell which ones measure it.\n", LOSS * 100.0));
    middlebox.behave(Conduct::Drop(LOSS));
    let time = flows.time_to_leave(alder, middlebox)?;
    show(alder)?;
    let transit = alder.path("transit")?;
    ensure!(transit["health"]["alarms"][0]["direction"] == "forward", "the wrong direction is blamed: {transit:#}");
    let bytes = number(transfer.finish()?);
    checked(format!("The traffic left transit after {time:.1?}, and all {bytes} bytes of the upload arrived."));
    middlebox.behave(Conduct::Honest);
    Ok(link)
}

/// Leaves out the last columns, the packet counts, which the page is too narrow for.
fn show(site: &Site) -> Result<()> {
    let status = site.ask("status")?;
    let width = status.lines().find_map(|line| line.find("SENT")).map_or(WIDTH, |column| column.min(WIDTH));
    say("Alder$ ixward surelink status");
    status.lines().for_each(|line| say(line.get(..width).unwrap_or(line)));
    Ok(())
}
