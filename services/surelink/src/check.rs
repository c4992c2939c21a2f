//! `--check`.

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use ixward_directory::Asn;
use ixward_service::Source;

use crate::Role;
use crate::config::Config;
use crate::layout::Standing;
use crate::store::Stored;

pub fn run(path: &Path, role: Role) -> Result<()> {
    let config = Config::load(path)?;
    let details = if role == Role::Monitor { crate::monitor::describe(&config)? } else { tunnel(&config)? };
    println!("{} is valid.", path.display());
    details.iter().for_each(|line| println!("{line}"));
    Ok(())
}

fn tunnel(config: &Config) -> Result<Vec<String>> {
    let key = ixward_service::read_key(&config.key)?.public();
    let stored = Stored::read(&config.state)?.unwrap_or_default();
    let mut listed = None;
    if let Source::File(file) = config.directory.source(&config.folder)? {
        let (name, now) = (|| file.display().to_string(), SystemTime::now());
        let signed = ixward_service::read_directory(&file)?;
        let directory = signed.verify(&config.directory.operators(), now).with_context(name)?;
        listed = Some(Standing::new(&directory, &key, now).with_context(name)?.own.surelink_endpoints.clone());
    }

    let endpoints = config.endpoints.iter().map(|endpoint| {
        let is_missing = listed.as_ref().is_some_and(|listed| !listed.contains(&endpoint.listing));
        let note = if is_missing { ", which the directory file does not list" } else { "" };
        format!("Endpoint {} with an MTU of {}{note}", endpoint.listing, endpoint.mtu)
    });
    let stock = config.stock_peers.iter().map(|peer| format!("Stock peer {} at {}", peer.name, peer.address));
    let links = stored.links.iter().map(|link| format!("Stored link with {}", link.spec.peer));
    let members: Vec<_> = config.relay.members.iter().map(Asn::to_string).collect();
    let relay = (!members.is_empty())
        .then(|| format!("Relays for {}, at {} Mb/s for each", members.join(", "), config.relay.megabits_per_second));
    let sampling = format!("Probes are {} of the packets", config.sampling_rate);
    Ok(endpoints.chain(stock).chain(links).chain(relay).chain([sampling]).collect())
}
