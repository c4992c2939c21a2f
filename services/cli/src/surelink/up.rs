//! `ixward surelink up`.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_directory::Asn;
use ixward_proto::surelink::{self as proto, LinkSpec, Relay, SetLinkRequest, WatchStatusRequest};
use tokio::time::timeout;

use super::Tunnel;
use super::link::Link;
use crate::output::note;
use crate::rule_file::parse_prefix;

#[derive(clap::Args)]
pub struct Arguments {
    /// The other member. Running this again replaces all the options below
    #[arg(value_name = "AS")]
    peer: Asn,
    /// The peering-LAN address of its port, if several have surelink endpoints
    #[arg(long, value_name = "ADDRESS")]
    port: Option<IpAddr>,
    /// A member to relay through. The peer must name it too
    #[arg(long, value_name = "AS[@ADDRESS]", value_delimiter = ',', value_parser = parse_relay)]
    via: Vec<Relay>,
    /// Use the link only for this part of the peer's prefixes
    #[arg(long, value_name = "PREFIX", value_delimiter = ',', value_parser = parse_prefix)]
    prefix: Vec<IpNet>,
    /// Use the link only for this part of our own
    #[arg(long, value_name = "PREFIX", value_delimiter = ',', value_parser = parse_prefix)]
    own_prefix: Vec<IpNet>,
    /// Let the prefixes that the directory has taken from the peer go in clear
    #[arg(long)]
    release: bool,
    /// How long to wait for the paths. The link stays, however this ends
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
    wait: Duration,
    #[command(flatten)]
    tunnel: Tunnel,
}

fn parse_relay(text: &str) -> Result<Relay> {
    let (asn, port) = text.split_once('@').unwrap_or((text, ""));
    Ok(Relay { asn: asn.parse::<Asn>()?.0, port: port.to_owned() })
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { peer, port, via, prefix, own_prefix, release, wait, tunnel } = arguments;
    let texts = |prefixes: Vec<IpNet>| prefixes.iter().map(ToString::to_string).collect();
    let spec = LinkSpec {
        peer_asn: peer.0,
        peer_port: port.map(|port| port.to_string()).unwrap_or_default(),
        via,
        prefixes: texts(prefix),
        own_prefixes: texts(own_prefix),
        owner: String::new(),
    };
    let (socket, mut client) = tunnel.connect().await?;
    let answer = client.set_link(SetLinkRequest { spec: Some(spec), release }).await;
    let mut link = socket.answer(answer)?.link.context("the link was removed at once")?;
    let mut warnings = Vec::new();
    let watching = async {
        let mut statuses = socket.answer(client.watch_status(WatchStatusRequest {}).await)?;
        while let Some(status) = statuses.message().await?.and_then(|message| message.status) {
            let found = status.links.into_iter().find(|found| found.name == link.name);
            (link, warnings) = (found.context("the link was removed meanwhile")?, status.warnings);
            if is_settled(&link) {
                break;
            }
        }
        anyhow::Ok(())
    };
    timeout(wait, watching).await.unwrap_or(Ok(())).context("the link is stored, but its outcome is not known")?;
    warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
    Ok(tunnel.output.print(&Link::from(link))?)
}

/// A path with no reason is still connecting.
fn is_settled(link: &proto::Link) -> bool {
    link.paths.iter().all(|path| path.established || !path.reason.is_empty())
}
