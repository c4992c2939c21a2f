//! The roster file. Beyond the directory's own rules, it refuses values that can only be a slip of the keyboard.

use std::{collections::BTreeSet, net::IpAddr, num::NonZeroU32, path::Path};

use anyhow::{Context, Result, bail};
use ipnet::IpNet;
use ixward_directory::{
    Asn, Authorisation, ClassicPort, Enrolment, FilterFleet, FilterHost, Mac, PairId, PrefixRange, PublicKey, Roster,
    Server, ServerPair, SplitboxHost, SplitboxRole, SurelinkEndpoint,
};
use ixward_service::load_config;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct RosterFile {
    route_server_asn: UsableAsn,
    pairs: Vec<PairEntry>,
    members: Vec<MemberEntry>,
    #[serde(default)]
    classic_ports: Vec<ClassicEntry>,
    #[serde(default)]
    authorisations: Vec<AuthorisationEntry>,
    #[serde(default)]
    peering_lans: Vec<IpNet>,
    #[serde(default)]
    blackhole_next_hops: Vec<PortAddress>,
    filter_fleet: Option<FleetEntry>,
    #[serde(default)]
    splitbox: SplitboxEntry,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SplitboxEntry {
    #[serde(default)]
    entries: Vec<HostEntry>,
    #[serde(default)]
    processors: Vec<HostEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FleetEntry {
    placement: ServerEntry,
    #[serde(default)]
    hosts: Vec<HostEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HostEntry {
    endpoint: String,
    key: PublicKey,
    addresses: Vec<PortAddress>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PairEntry {
    pair: PairId,
    exchange: ServerEntry,
    partner: ServerEntry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ServerEntry {
    endpoint: String,
    key: PublicKey,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct MemberEntry {
    asn: UsableAsn,
    name: Option<String>,
    key: PublicKey,
    addresses: Vec<PortAddress>,
    #[serde(default)]
    macs: Vec<Mac>,
    #[serde(default)]
    gateway: bool,
    #[serde(default)]
    surelink_endpoints: Vec<SurelinkEndpoint>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassicEntry {
    asn: UsableAsn,
    name: Option<String>,
    addresses: Vec<PortAddress>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct AuthorisationEntry {
    asn: UsableAsn,
    #[serde(default)]
    prefixes: Vec<PrefixRange>,
    #[serde(default)]
    origins: Vec<UsableAsn>,
    max_prefixes_ipv4: Option<NonZeroU32>,
    max_prefixes_ipv6: Option<NonZeroU32>,
}

impl From<AuthorisationEntry> for Authorisation {
    /// An AS may always originate its own prefixes.
    fn from(entry: AuthorisationEntry) -> Self {
        let own = (!entry.prefixes.is_empty()).then_some(entry.asn.0);
        Self {
            asn: entry.asn.0,
            origins: BTreeSet::from_iter(entry.origins.iter().map(|asn| asn.0).chain(own)).into_iter().collect(),
            prefixes: BTreeSet::from_iter(entry.prefixes).into_iter().collect(),
            max_prefixes: [entry.max_prefixes_ipv4, entry.max_prefixes_ipv6].map(|limit| limit.map(u32::from)),
            // Both operators sign the same roster.
            one_sided: [false; 2],
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Asn")]
struct UsableAsn(u32);

impl TryFrom<Asn> for UsableAsn {
    type Error = String;

    fn try_from(asn: Asn) -> Result<Self, String> {
        match asn.0 {
            23456 => Err(format!("{asn} only stands in for a 4-byte AS number (RFC 6793): write the real one")),
            65535 | u32::MAX => Err(format!("{asn} is reserved (RFC 7300)")),
            number => Ok(Self(number)),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct PortAddress(IpAddr);

impl TryFrom<String> for PortAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let hint = if text.contains('/') { ": leave out the prefix length" } else { "" };
        let address: IpAddr = text.trim().parse().map_err(|_| format!("{text:?} is not an IP address{hint}"))?;
        let address = address.to_canonical();
        if address.is_unspecified() || address.is_multicast() || address == IpAddr::from([255; 4]) {
            return Err(format!("{address} cannot be the address of a router"));
        }
        Ok(Self(address))
    }
}

fn server(entry: ServerEntry) -> Server {
    Server { key: entry.key, endpoint: entry.endpoint.trim().to_ascii_lowercase() }
}

fn addresses(list: Vec<PortAddress>) -> Vec<IpAddr> {
    list.into_iter().map(|address| address.0).collect()
}

fn fleet(entry: FleetEntry) -> FilterFleet {
    let hosts = entry.hosts.into_iter().map(|host| FilterHost {
        server: server(ServerEntry { endpoint: host.endpoint, key: host.key }),
        addresses: addresses(host.addresses),
    });
    FilterFleet { placement: server(entry.placement), hosts: hosts.collect() }
}

fn splitbox_hosts(list: Vec<HostEntry>) -> Vec<SplitboxHost> {
    let host = |HostEntry { endpoint, key, addresses: list }| SplitboxHost {
        server: server(ServerEntry { endpoint, key }),
        addresses: addresses(list),
    };
    list.into_iter().map(host).collect()
}

/// Reads a file that holds what a roster has under `filter-fleet`.
pub fn read_fleet(path: &Path) -> Result<FilterFleet> {
    let fleet = fleet(load_config(path)?);
    check_endpoints(fleet.servers()).with_context(|| path.display().to_string())?;
    Ok(fleet)
}

/// Reads a file that holds one of the two lists that a roster has under `splitbox`.
pub fn read_splitbox_hosts(path: &Path) -> Result<(SplitboxRole, Vec<SplitboxHost>)> {
    let SplitboxEntry { entries, processors } = load_config(path)?;
    let file = path.display();
    let (role, hosts) = match (entries.is_empty(), processors.is_empty()) {
        (false, true) => (SplitboxRole::Entry, splitbox_hosts(entries)),
        (true, false) => (SplitboxRole::Processor, splitbox_hosts(processors)),
        (true, true) => bail!("{file} lists neither `entries` nor `processors`"),
        (false, false) => {
            bail!("{file} lists entries and processors: an operator with both could learn members' rules")
        }
    };
    check_endpoints(hosts.iter().map(|host| &host.server)).with_context(|| file.to_string())?;
    Ok((role, hosts))
}

pub fn read_roster(path: &Path) -> Result<Roster> {
    let file: RosterFile = load_config(path)?;
    let name = |name: Option<String>| name.unwrap_or_default().trim().to_owned();
    let pairs = file
        .pairs
        .into_iter()
        .map(|entry| ServerPair { id: entry.pair, servers: [entry.exchange, entry.partner].map(server) });
    let members = file.members.into_iter().map(|member| Enrolment {
        asn: member.asn.0,
        name: name(member.name),
        key: member.key,
        addresses: addresses(member.addresses),
        macs: member.macs,
        gateway: member.gateway,
        surelink_endpoints: member.surelink_endpoints,
    });
    let classic_ports = file.classic_ports.into_iter().map(|port| ClassicPort {
        asn: port.asn.0,
        name: name(port.name),
        addresses: addresses(port.addresses),
    });
    let mut roster = Roster {
        route_server_asn: file.route_server_asn.0,
        pairs: pairs.collect(),
        members: members.collect(),
        classic_ports: classic_ports.collect(),
        authorisations: file.authorisations.into_iter().map(Authorisation::from).collect(),
        peering_lans: file.peering_lans,
        blackhole_next_hops: addresses(file.blackhole_next_hops),
        filter_fleet: file.filter_fleet.map(fleet),
        splitbox_entries: splitbox_hosts(file.splitbox.entries),
        splitbox_processors: splitbox_hosts(file.splitbox.processors),
    };
    roster.authorisations.sort_by_key(|entry| entry.asn);
    check(&roster).with_context(|| path.display().to_string())?;
    Ok(roster)
}

fn check(roster: &Roster) -> Result<()> {
    roster.validate()?;
    if let Some(member) = roster.members.iter().find(|member| member.asn == roster.route_server_asn) {
        bail!("the member {member} has the route server's own AS number");
    }
    let asns = roster.members.iter().map(|member| member.asn).chain(roster.classic_ports.iter().map(|port| port.asn));
    let asns = BTreeSet::from_iter(asns);
    if let Some(entry) = roster.authorisations.iter().find(|entry| !asns.contains(&entry.asn)) {
        bail!("AS{} has an authorisation, but is neither a member nor a classic port", entry.asn);
    }
    let fleet = roster.filter_fleet.iter().flat_map(FilterFleet::servers);
    let splitbox = roster.splitbox_entries.iter().chain(&roster.splitbox_processors).map(|host| &host.server);
    check_endpoints(roster.pairs.iter().flat_map(|pair| &pair.servers).chain(fleet).chain(splitbox))
}

fn check_endpoints<'a>(mut servers: impl Iterator<Item = &'a Server>) -> Result<()> {
    if let Some(server) = servers.find(|server| server.host().parse().is_ok_and(|host: IpAddr| host.is_unspecified())) {
        bail!("the endpoint {} is an address to listen on: write the one that members dial", server.endpoint);
    }
    Ok(())
}
