//! The roster file. Beyond the directory's own rules, it refuses values that can only be a slip of the keyboard.

use std::{net::IpAddr, path::Path};

use anyhow::{Context, Result, bail};
use ixward_directory::{Asn, Enrolment, Mac, PublicKey, Roster, Server};
use ixward_service::load_config;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct RosterFile {
    route_server_asn: UsableAsn,
    servers: Servers,
    members: Vec<MemberEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Servers {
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
#[serde(deny_unknown_fields)]
struct MemberEntry {
    asn: UsableAsn,
    name: Option<String>,
    key: PublicKey,
    addresses: Vec<PortAddress>,
    #[serde(default)]
    macs: Vec<Mac>,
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

pub fn read_roster(path: &Path) -> Result<Roster> {
    let file: RosterFile = load_config(path)?;
    let servers = [file.servers.exchange, file.servers.partner]
        .map(|server| Server { key: server.key, endpoint: server.endpoint.trim().to_ascii_lowercase() });
    let members = file.members.into_iter().map(|member| Enrolment {
        asn: member.asn.0,
        name: member.name.unwrap_or_default().trim().to_owned(),
        key: member.key,
        addresses: member.addresses.into_iter().map(|address| address.0).collect(),
        macs: member.macs,
        gateway: false,
    });
    let roster = Roster {
        route_server_asn: file.route_server_asn.0,
        pairs: vec![ixward_directory::ServerPair { id: 0, servers }],
        members: members.collect(),
        ..Roster::default()
    };
    check(&roster).with_context(|| path.display().to_string())?;
    Ok(roster)
}

fn check(roster: &Roster) -> Result<()> {
    roster.validate()?;
    if let Some(member) = roster.members.iter().find(|member| member.asn == roster.route_server_asn) {
        bail!("the member {member} has the route server's own AS number");
    }
    let is_wildcard = |server: &&Server| server.host().parse().is_ok_and(|host: IpAddr| host.is_unspecified());
    if let Some(server) = roster.pairs[0].servers.iter().find(is_wildcard) {
        bail!("the endpoint {} is an address to listen on: write the one that members dial", server.endpoint);
    }
    Ok(())
}
