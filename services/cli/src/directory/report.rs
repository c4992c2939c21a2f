//! What the directory commands print.

use std::{net::IpAddr, time::SystemTime};

use ixward_directory::{Directory, Mac, Position, PublicKey, Side};
use serde::Serialize;

use crate::output::{Report, Row, joined, or_dash, table};

/// The facts about a directory that fit a few lines.
#[derive(Serialize)]
pub struct Summary {
    pub version: u64,
    pub expires: String,
    pub expired: bool,
    pub member_count: usize,
    pub signed_by: Vec<PublicKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

impl Summary {
    pub fn new(directory: &Directory, signed_by: Vec<PublicKey>) -> Self {
        Self {
            version: directory.version(),
            expires: humantime::format_rfc3339_seconds(directory.expires()).to_string(),
            expired: directory.is_expired(SystemTime::now()),
            member_count: directory.members().len(),
            signed_by,
            changes: Vec::new(),
        }
    }
}

impl Report for Summary {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![
            format!("Version       {}", self.version),
            format!("{}       {}", if self.expired { "Expired" } else { "Expires" }, self.expires),
            format!("Members       {}", self.member_count),
        ];
        if self.signed_by.is_empty() {
            lines.push("Signed by     nobody yet".into());
        }
        lines.extend(self.signed_by.iter().map(|key| format!("Signed by     {key}")));
        lines.extend(self.changes.iter().map(|change| format!("This version  {change}")));
        lines
    }
}

/// All that a directory holds.
#[derive(Serialize)]
pub struct Listing {
    #[serde(flatten)]
    summary: Summary,
    route_server_asn: u32,
    servers: [Server; 2],
    width: u32,
    members: Vec<Member>,
    authorisations: Vec<Authorisation>,
}

#[derive(Serialize)]
struct Authorisation {
    asn: u32,
    origins: Vec<u32>,
    prefixes: Vec<String>,
}

#[derive(Serialize)]
struct Server {
    side: String,
    endpoint: String,
    key: PublicKey,
}

#[derive(Serialize)]
struct Member {
    position: Position,
    asn: u32,
    name: String,
    key: PublicKey,
    addresses: Vec<IpAddr>,
    macs: Vec<Mac>,
}

impl Listing {
    pub fn new(directory: &Directory, signed_by: Vec<PublicKey>) -> Self {
        let servers = Side::BOTH.map(|side| {
            let server = directory.server(side);
            Server { side: side.to_string(), endpoint: server.endpoint.clone(), key: server.key }
        });
        let members = directory.members().iter().map(|member| Member {
            position: member.position,
            asn: member.asn,
            name: member.name.clone(),
            key: member.key,
            addresses: member.addresses.clone(),
            macs: member.macs.clone(),
        });
        let authorisations = directory.authorisations().iter().map(|entry| Authorisation {
            asn: entry.asn,
            origins: entry.origins.clone(),
            prefixes: entry.prefixes.iter().map(ToString::to_string).collect(),
        });
        Self {
            summary: Summary::new(directory, signed_by),
            route_server_asn: directory.route_server_asn(),
            servers,
            width: directory.width(),
            members: members.collect(),
            authorisations: authorisations.collect(),
        }
    }
}

impl Report for Listing {
    fn lines(&self) -> Vec<String> {
        let mut lines = self.summary.lines();
        lines.push(format!("Route server  AS{}", self.route_server_asn));
        lines.extend(
            self.servers.iter().map(|Server { side, endpoint, key }| format!("Server {side}      {key}  {endpoint}")),
        );
        lines.push(String::new());
        lines.extend(table(&self.members));
        if !self.authorisations.is_empty() {
            lines.push(String::new());
            lines.extend(table(&self.authorisations));
        }
        lines
    }
}

impl Row for Member {
    const HEADINGS: &[&str] = &["POSITION", "MEMBER", "KEY", "ADDRESSES", "MACS", "NAME"];

    fn cells(&self) -> Vec<String> {
        let (position, asn) = (self.position.to_string(), format!("AS{}", self.asn));
        vec![position, asn, self.key.to_string(), joined(&self.addresses), joined(&self.macs), or_dash(&self.name)]
    }
}

impl Row for Authorisation {
    const HEADINGS: &[&str] = &["MEMBER", "ORIGINS", "AUTHORISED PREFIXES"];

    fn cells(&self) -> Vec<String> {
        vec![format!("AS{}", self.asn), joined(&self.origins), joined(&self.prefixes)]
    }
}
