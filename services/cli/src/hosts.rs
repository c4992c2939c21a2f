//! What an operator lists on its word alone: the filter fleet, or its SplitBox hosts.

use std::net::IpAddr;

use ixward_directory::{PublicKey, Server};
use serde::Serialize;

use crate::output::{Report, Row, joined, table};

/// The hosts as their operator last stated them.
#[derive(Serialize)]
pub struct Stated {
    /// As in `filter fleet`.
    #[serde(skip)]
    subject: &'static str,
    listed: bool,
    problems: Vec<String>,
    servers: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    role: String,
    endpoint: String,
    key: PublicKey,
    addresses: Vec<IpAddr>,
}

impl Entry {
    pub fn new(role: &str, Server { key, endpoint }: Server, addresses: Vec<IpAddr>) -> Self {
        Self { role: role.into(), endpoint, key, addresses }
    }
}

impl Stated {
    pub fn new(subject: &'static str, servers: impl Iterator<Item = Entry>, listed: bool, problem: &str) -> Self {
        Self { subject, listed, problems: problem.lines().map(Into::into).collect(), servers: servers.collect() }
    }
}

impl Report for Stated {
    fn lines(&self) -> Vec<String> {
        let subject = self.subject;
        let state = match (self.servers.is_empty(), self.listed) {
            (true, true) => format!("The directory lists no {subject}."),
            (true, false) => format!("The directory will drop the {subject} once the other operator has signed."),
            (false, true) => format!("The directory lists the {subject}."),
            (false, false) if self.problems.is_empty() => {
                format!("The directory will list the {subject} once the other operator has signed.")
            }
            (false, false) => "The directory leaves out what clashes:".into(),
        };
        let mut lines = if self.servers.is_empty() { Vec::new() } else { table(&self.servers) };
        lines.push(state);
        lines.extend(self.problems.iter().map(|problem| format!("  {problem}")));
        lines
    }
}

impl Row for Entry {
    const HEADINGS: &[&str] = &["ROLE", "ENDPOINT", "KEY", "ADDRESSES"];

    fn cells(&self) -> Vec<String> {
        vec![self.role.clone(), self.endpoint.clone(), self.key.to_string(), joined(&self.addresses)]
    }
}
