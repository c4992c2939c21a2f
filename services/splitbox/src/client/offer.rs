//! What a directory offers the member.

use std::net::IpAddr;

use ixward_directory::{Directory, Endpoint, PublicKey, Server, SplitboxHost};
use sha2::{Digest, Sha256};

use super::{config::Config, machine::Offer};
use crate::ownership::{check_prefix, has_address, has_family};

/// `last_used` are the endpoints to prefer.
pub fn of(directory: &Directory, key: PublicKey, config: &Config, last_used: &[String]) -> Result<Offer, String> {
    let member =
        directory.member_by_key(&key).ok_or_else(|| format!("the directory lists no port with the key {key}"))?;
    let (mut prefixes, mut shortfall) = (Vec::new(), None);
    for &prefix in &config.prefixes {
        match check_prefix(directory, member, prefix) {
            Ok(()) => prefixes.push(prefix),
            Err(foreign) => shortfall = shortfall.or(Some(foreign.to_string())),
        }
    }
    if let (Some(shortfall), []) = (&shortfall, &prefixes[..]) {
        return Err(shortfall.clone());
    }
    let addresses: Vec<IpAddr> =
        config.outside.own().into_iter().filter(|&address| has_address(directory, member, address)).collect();
    if addresses.is_empty() {
        return Err(format!("no address of `outside` is the port's, or in a prefix authorised for AS{}", member.asn));
    }

    let suits = |host: &&SplitboxHost| prefixes.iter().all(|prefix| has_family(&host.addresses, prefix.addr()));
    let mut entries = ranked(directory.splitbox_entries().iter().filter(suits), key, last_used);
    if !config.entries.is_empty() {
        let listed = |named: &Endpoint| entries.iter().find(|it| it.endpoint.eq_ignore_ascii_case(named.as_str()));
        entries = config.entries.iter().filter_map(listed).cloned().collect();
    }
    if entries.is_empty() && !directory.splitbox_entries().is_empty() {
        return Err("no listed entry is allowed by `entries` and has an address in each family of `prefixes`".into());
    }
    let processors = ranked(directory.splitbox_processors().iter(), key, last_used);
    Ok(Offer { entries, processors, prefixes, addresses, shortfall })
}

/// Each member has an order of its own, which spreads members over the hosts.
fn ranked<'a>(hosts: impl Iterator<Item = &'a SplitboxHost>, key: PublicKey, last_used: &[String]) -> Vec<Server> {
    let mut servers: Vec<_> = hosts.map(|host| host.server.clone()).collect();
    servers.sort_by_cached_key(|it| Sha256::new_with_prefix(key.as_bytes()).chain_update(&it.endpoint).finalize().0);
    servers.sort_by_key(|server| !last_used.contains(&server.endpoint));
    servers
}
