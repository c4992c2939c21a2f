//! What an agent shows its member.

mod announced;
pub mod console;
mod export;
mod received;
pub mod routes;
pub mod shadow;
pub mod status;
pub mod steering;

use std::{fmt, path::PathBuf};

use ixward_proto::agent as proto;
use serde::Serialize;

use crate::{
    output::{Output, or_dash},
    socket::{AGENT_SOCKET, Socket},
};

#[derive(clap::Args)]
pub struct Agent {
    /// The agent's socket
    #[arg(long, value_name = "PATH", env = "IXWARD_SOCKET", default_value = AGENT_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    pub output: Output,
}

impl Agent {
    pub fn socket(&self) -> Socket<'_> {
        Socket { path: &self.socket, service: "agent" }
    }
}

#[derive(Serialize)]
struct Member {
    asn: u32,
    address: String,
    name: String,
}

impl From<Option<proto::Member>> for Member {
    fn from(member: Option<proto::Member>) -> Self {
        let proto::Member { asn, address, name } = member.unwrap_or_default();
        Self { asn, address, name }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AS{} at {}", self.asn, self.address)?;
        if self.name.is_empty() { Ok(()) } else { write!(f, " ({})", self.name) }
    }
}

#[derive(Serialize)]
struct Cause {
    name: String,
    explanation: String,
}

impl From<Option<proto::Cause>> for Cause {
    fn from(cause: Option<proto::Cause>) -> Self {
        let proto::Cause { name, explanation } = cause.unwrap_or_default();
        Self { name, explanation }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.explanation)
    }
}

#[derive(Serialize)]
struct Attributes {
    next_hop: String,
    as_path: String,
    origin: String,
    med: Option<u32>,
    communities: Vec<String>,
}

impl From<Option<proto::Attributes>> for Attributes {
    fn from(attributes: Option<proto::Attributes>) -> Self {
        let proto::Attributes { as_path, next_hop, origin, med, communities, .. } = attributes.unwrap_or_default();
        Self { next_hop, as_path, origin, med, communities }
    }
}

impl Attributes {
    fn cells(&self) -> [String; 5] {
        let communities = or_dash(&self.communities.join(" "));
        [self.next_hop.clone(), number(self.med), self.origin.clone(), or_dash(&self.as_path), communities]
    }

    fn details(&self) -> impl Iterator<Item = String> {
        let labelled = ["Next hop", "MED", "Origin", "AS path", "Communities"].into_iter().zip(self.cells());
        labelled.filter(|(_, value)| value != "-").map(|(label, value)| detail(label, value))
    }
}

fn number(value: Option<u32>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// A line below a route's heading.
fn detail(label: &str, value: impl fmt::Display) -> String {
    format!("  {label:<13}{value}")
}

/// What a heading says of a path identifier. Routers without ADD-PATH have none.
fn path_suffix(path_id: u32) -> String {
    if path_id == 0 { String::new() } else { format!(", path {path_id}") }
}
