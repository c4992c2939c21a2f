//! The `bgp` section of the configuration, and its checks.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ixward_bgp::{Families, Family};
use serde::{Deserialize, Deserializer};

use super::Password;

const BGP_PORT: u16 = 179;
/// As RFC 4271 10 suggests.
const DEFAULT_HOLD_TIME: Duration = Duration::from_secs(90);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Section {
    #[serde(default)]
    listen: Vec<Endpoint>,
    router_id: Option<Ipv4Addr>,
    #[serde(default, with = "humantime_serde")]
    hold_time: Option<Duration>,
    #[serde(alias = "neighbors")]
    neighbours: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Entry {
    address: IpAddr,
    #[serde(default, deserialize_with = "present")]
    password: Option<String>,
    password_file: Option<PathBuf>,
    families: Option<Vec<FamilyName>>,
    #[serde(default)]
    dial: bool,
    port: Option<NonZeroU16>,
}

/// A key with no value, as a template leaves it or as `password: #1` reads, is not the same as no key.
fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(value).map(|text| Some(text.unwrap_or_default()))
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

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct FamilyName(Family);

impl TryFrom<String> for FamilyName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let family = Families::BOTH.iter().find(|family| family.to_string().eq_ignore_ascii_case(&text));
        family.map(Self).ok_or_else(|| format!("the family {text:?} is neither ipv4 nor ipv6"))
    }
}

/// All that is configured about the session with one router.
pub struct NeighbourConfig {
    pub address: IpAddr,
    pub password: Option<Password>,
    pub families: Families,
    pub router_id: Ipv4Addr,
    pub hold_time: u16,
    /// The port to dial, if the agent does not only listen.
    pub dial: Option<u16>,
    /// The address to dial from, which is the one that the router expects.
    pub source: Option<IpAddr>,
}

impl Section {
    pub fn listen(&self) -> Vec<SocketAddr> {
        self.listen.iter().map(|endpoint| endpoint.0).collect()
    }

    pub fn neighbours(&self, folder: &Path) -> anyhow::Result<Vec<NeighbourConfig>> {
        ensure!(!self.neighbours.is_empty(), "bgp.neighbours is empty: list the member's router");
        let (router_id, hold_time) = (self.router_id()?, self.hold_time()?);
        let mut checked: Vec<NeighbourConfig> = Vec::new();
        for entry in &self.neighbours {
            let neighbour = self.check(entry, folder, router_id, hold_time);
            let neighbour = neighbour.with_context(|| format!("neighbour {}", entry.address))?;
            for other in &checked {
                let (first, second) = (other.address, neighbour.address);
                ensure!(first != second, "neighbour {first} is listed twice");
                let shared = other.families.intersection(neighbour.families);
                ensure!(
                    shared == Families::NONE,
                    "neighbours {first} and {second} both carry {shared}, but a family belongs to one neighbour: \
                     set `families`, or run an agent for each router"
                );
            }
            checked.push(neighbour);
        }
        Ok(checked)
    }

    fn check(&self, entry: &Entry, folder: &Path, id: Ipv4Addr, hold_time: u16) -> anyhow::Result<NeighbourConfig> {
        let address = entry.address.to_canonical();
        let own_family = Family::of_address(address);
        ensure!(!address.is_unspecified() && !address.is_multicast(), "that is not the address of a router");
        let local = self.local_addresses().find(|&local| Family::of_address(local) == own_family);
        ensure!(local.is_some() || entry.dial, "bgp.listen has no {own_family} address: add one, or set `dial: true`");
        ensure!(entry.port.is_none() || entry.dial, "`port` is the port to dial, so it needs `dial: true`");
        let families = match &entry.families {
            Some(names) => names.iter().map(|name| name.0).collect(),
            None if self.neighbours.len() == 1 => Families::BOTH,
            None => own_family.into(),
        };
        ensure!(families != Families::NONE, "`families` is empty: list ipv4, ipv6 or both");
        let password = match (&entry.password, &entry.password_file) {
            (Some(_), Some(_)) => bail!("set `password` or `password-file`, not both"),
            (Some(text), None) => Some(Password::new(text)?),
            (None, Some(file)) => Some(Password::read(&folder.join(file))?),
            (None, None) => None,
        };
        let dial = entry.dial.then(|| entry.port.map_or(BGP_PORT, NonZeroU16::get));
        Ok(NeighbourConfig { address, password, families, router_id: id, hold_time, dial, source: local })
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
