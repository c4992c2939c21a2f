//! `ixward surelink status`.

use anyhow::{Result, ensure};
use ixward_directory::Asn;
use ixward_proto::surelink::{self as proto, GetStatusRequest};
use serde::Serialize;

use super::Tunnel;
use super::link::{Link, detail, parse_name};
use crate::output::Report;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only the link with this member or stock peer
    #[arg(value_name = "AS|NAME", value_parser = parse_name)]
    name: Option<String>,
    #[command(flatten)]
    tunnel: Tunnel,
}

pub async fn run(Arguments { name, tunnel }: Arguments) -> Result<()> {
    let (socket, mut client) = tunnel.connect().await?;
    let mut status = socket.answer(client.get_status(GetStatusRequest {}).await)?.status.unwrap_or_default();
    if let Some(name) = name {
        status.links.retain(|link| link.name == name);
        ensure!(!status.links.is_empty(), "there is no link with {name}");
    }
    Ok(tunnel.output.print(&Status::from(status))?)
}

#[derive(Serialize)]
struct Status {
    asn: u32,
    directory_version: u64,
    device: String,
    monitored: bool,
    endpoints: Vec<Endpoint>,
    relays_for: Vec<u32>,
    warnings: Vec<String>,
    askers: Vec<Asker>,
    links: Vec<Link>,
}

#[derive(Serialize)]
struct Endpoint {
    network: String,
    address: String,
    listed: bool,
}

#[derive(Serialize)]
struct Asker {
    asn: u32,
    name: String,
    port: String,
    seconds_ago: f64,
}

impl From<proto::Status> for Status {
    fn from(status: proto::Status) -> Self {
        let proto::Status { asn, directory_version, device, monitored, relays_for, warnings, .. } = status;
        let endpoint = |proto::Endpoint { network, address, listed }| Endpoint { network, address, listed };
        let asker = |proto::Asker { asn, name, port, seconds_ago }| Asker { asn, name, port, seconds_ago };
        let endpoints = status.endpoints.into_iter().map(endpoint).collect();
        let askers = status.askers.into_iter().map(asker).collect();
        let links = status.links.into_iter().map(Link::from).collect();
        Self { asn, directory_version, device, monitored, endpoints, relays_for, warnings, askers, links }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let Self { asn, directory_version, device, .. } = self;
        let mut lines = vec![match asn {
            0 => format!("The tunnel on {device} is in no directory"),
            _ => format!("The tunnel of AS{asn} on {device}, with directory {directory_version}"),
        }];
        lines.extend(self.endpoints.iter().map(|Endpoint { network, address, listed }| {
            detail("Endpoint", format!("{address} on {network}{}", if *listed { "" } else { ", not listed" }))
        }));
        if !self.relays_for.is_empty() {
            let members: Vec<_> = self.relays_for.iter().map(|&asn| Asn(asn).to_string()).collect();
            lines.push(detail("Relays for", members.join(", ")));
        }
        if !self.monitored && self.links.iter().any(Link::is_measured) {
            lines.push(detail("Monitor", "not running, so no path is judged"));
        }
        lines.extend(self.warnings.iter().map(|warning| detail("Warning", warning)));
        lines.extend(self.askers.iter().map(|Asker { asn, port, .. }| {
            detail("Asking", format!("AS{asn} at {port}. To consent: ixward surelink up AS{asn}"))
        }));
        let mut paragraphs = vec![lines];
        paragraphs.extend(self.links.iter().map(Link::lines));
        paragraphs.extend(self.links.is_empty().then(|| vec!["There are no links.".into()]));
        paragraphs.join(&String::new())
    }
}
