//! The `bgp` section of the configuration, and its checks.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::{NonZeroU8, NonZeroU16};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use ixward_bgp::{Families, Family};
use serde::Deserialize;

use super::neighbour::{Entry, Flowspec, NeighbourConfig, RoleUse};
use crate::duty::Duty;

const BGP_PORT: u16 = 179;
/// As RFC 4271 10 suggests.
const DEFAULT_HOLD_TIME: Duration = Duration::from_secs(90);
/// As in BIRD and FRR.
const DEFAULT_RESTART_TIME: Duration = Duration::from_secs(120);
/// Long enough for the filter to clear the port, and for a router that backs off to return.
const DEFAULT_FLOWSPEC_STALE_TIME: Duration = Duration::from_secs(15 * 60);
const LONGEST_FLOWSPEC_STALE_TIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Section {
    #[serde(default)]
    listen: Vec<Endpoint>,
    router_id: Option<Ipv4Addr>,
    #[serde(default, with = "humantime_serde")]
    hold_time: Option<Duration>,
    graceful_restart: Option<bool>,
    #[serde(default, with = "humantime_serde")]
    restart_time: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    flowspec_stale_time: Option<Duration>,
    role: Option<RoleUse>,
    gtsm: Option<bool>,
    #[serde(alias = "neighbors")]
    neighbours: Vec<Entry>,
}

/// An address with BGP's port, unless it names another.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Endpoint(SocketAddr);

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let address = text.parse().or_else(|_| text.parse().map(|address| SocketAddr::new(address, BGP_PORT)));
        address.map(Self).map_err(|_| format!("{text:?} is not an address such as 192.0.2.1 or [2001:db8::1]:179"))
    }
}

impl Section {
    pub fn listen(&self) -> Vec<SocketAddr> {
        self.listen.iter().map(|endpoint| endpoint.0).collect()
    }

    /// The section's own neighbours, and then the classic route servers of shadow mode.
    pub fn neighbours(&self, shadowed: Option<&[Entry]>, folder: &Path) -> anyhow::Result<Vec<NeighbourConfig>> {
        ensure!(!self.neighbours.is_empty(), "bgp.neighbours is empty: list the member's router");
        ensure!(
            shadowed.is_none_or(|servers| !servers.is_empty()),
            "shadow.classic-servers is empty: list the classic route server, or leave `shadow` out"
        );
        let own_duty = if shadowed.is_some() { Duty::Listen } else { Duty::Serve };
        let mut checked: Vec<NeighbourConfig> = Vec::new();
        for (entries, duty) in [(&self.neighbours[..], own_duty), (shadowed.unwrap_or_default(), Duty::Shadow)] {
            let routers = entries.iter().filter(|entry| !entry.is_detector());
            let versions: Families = routers.map(|entry| Family::of_address(entry.address.to_canonical())).collect();
            for entry in entries {
                let neighbour = self.check(entry, duty, versions == Families::BOTH, folder);
                let neighbour = neighbour.with_context(|| format!("neighbour {}", entry.address))?;
                let address = neighbour.address;
                ensure!(checked.iter().all(|other| other.address != address), "neighbour {address} is listed twice");
                checked.push(neighbour);
            }
        }
        Ok(checked)
    }

    fn check(&self, entry: &Entry, duty: Duty, is_dual: bool, folder: &Path) -> anyhow::Result<NeighbourConfig> {
        let address = entry.address.to_canonical();
        let own_family = Family::of_address(address);
        ensure!(!address.is_unspecified() && !address.is_multicast(), "that is not the address of a router");
        // A family is left out only where a neighbour of its own IP version is there to carry it.
        let families = entry.families().unwrap_or(if is_dual { own_family.into() } else { Families::BOTH });
        let flowspec = self.flowspec(entry, duty)?;
        let duty = if entry.is_detector() { Duty::Detect } else { duty };

        let dials = entry.dial.unwrap_or(duty == Duty::Shadow);
        let is_alike = |other: &IpAddr| Family::of_address(*other) == own_family;
        let mut local = self.local_addresses().filter(is_alike).peekable();
        ensure!(
            dials || local.peek().is_some(),
            "bgp.listen has no {own_family} address: add one, or set `dial: true`"
        );
        ensure!(dials || entry.port.is_none(), "`port` is the port to dial, so it needs `dial: true`");
        ensure!(dials || entry.source.is_none(), "`source` is the address to dial from, so it needs `dial: true`");
        ensure!(entry.source.iter().all(is_alike), "`source` must be an {own_family} address, as `address` is");

        // What the section says of the router's role and distance is not true of a classic route server.
        let section = (duty != Duty::Shadow).then_some(self);
        let gtsm = entry.gtsm.or(section.and_then(|section| section.gtsm)).unwrap_or(false);
        ensure!(gtsm || entry.hops.is_none(), "`hops` is the distance that GTSM allows, so it needs `gtsm: true`");
        Ok(NeighbourConfig {
            duty,
            address,
            password: entry.password(folder)?,
            families,
            flowspec,
            asn: entry.asn.map(|asn| asn.0),
            router_id: self.router_id()?,
            hold_time: self.hold_time()?,
            dial: dials.then(|| entry.port.map_or(BGP_PORT, NonZeroU16::get)),
            source: entry.source.or_else(|| local.find(|local| address.is_loopback() || !local.is_loopback())),
            graceful_restart: duty != Duty::Detect && entry.graceful_restart.or(self.graceful_restart).unwrap_or(true),
            restart_time: self.restart_time()?,
            role: entry.role.or(section.and_then(|section| section.role)).unwrap_or_default(),
            least_ttl: if gtsm { u8::MAX - (entry.hops.map_or(1, NonZeroU8::get) - 1) } else { 0 },
        })
    }

    fn flowspec(&self, entry: &Entry, duty: Duty) -> anyhow::Result<Option<Flowspec>> {
        if entry.is_detector() {
            ensure!(
                entry.flowspec,
                "`families` is empty: list ipv4, ipv6 or both, or set `flowspec: true` for a detector"
            );
            ensure!(
                entry.role.is_none() && entry.graceful_restart != Some(true),
                "a detector has no `role` or `graceful-restart`: its flows are kept for bgp.flowspec-stale-time"
            );
        } else {
            ensure!(
                entry.asn.is_none() && entry.ibgp.is_none(),
                "`asn` and `ibgp` are for a detector, which has `families: []`: the directory gives a router's AS"
            );
        }
        ensure!(!entry.flowspec || duty != Duty::Shadow, "FlowSpec is not taken from a classic route server");
        let stale_time = self.flowspec_stale_time.unwrap_or(DEFAULT_FLOWSPEC_STALE_TIME);
        ensure!(stale_time <= LONGEST_FLOWSPEC_STALE_TIME, "bgp.flowspec-stale-time must be from 0s to 24h");
        Ok(entry.flowspec.then_some(Flowspec { stale_time, is_internal: entry.ibgp == Some(true) }))
    }

    pub fn restart_time(&self) -> anyhow::Result<Duration> {
        let time = self.restart_time.unwrap_or(DEFAULT_RESTART_TIME);
        let is_valid = time.subsec_nanos() == 0 && (1..4096).contains(&time.as_secs());
        ensure!(is_valid, "bgp.restart-time must be whole seconds from 1s to 4095s");
        Ok(time)
    }

    fn local_addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.listen.iter().map(|endpoint| endpoint.0.ip())
    }

    fn router_id(&self) -> anyhow::Result<Ipv4Addr> {
        let derived = self.local_addresses().find_map(|address| match address {
            IpAddr::V4(address) if !address.is_unspecified() => Some(address),
            _ => None,
        });
        let id = self.router_id.or(derived);
        let id = id.context("set bgp.router-id: bgp.listen has no specific IPv4 address to take it from")?;
        ensure!(!id.is_unspecified(), "bgp.router-id may not be 0.0.0.0");
        Ok(id)
    }

    fn hold_time(&self) -> anyhow::Result<u16> {
        let time = self.hold_time.unwrap_or(DEFAULT_HOLD_TIME);
        let seconds = u16::try_from(time.as_secs()).ok().filter(|s| time.subsec_nanos() == 0 && !matches!(s, 1 | 2));
        seconds.context("bgp.hold-time must be 0s, or whole seconds from 3s to 65535s")
    }
}
