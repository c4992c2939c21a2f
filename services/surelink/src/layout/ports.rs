//! Finding the port that an AS number means.

use std::net::IpAddr;

use anyhow::{Result, bail, ensure};
use ixward_directory::{Directory, Member};

use crate::spec::Party;

/// The port, which may not list endpoints yet. Among several, one with an address in `in_use` is taken.
pub fn find<'a>(directory: &'a Directory, party: Party, in_use: &[IpAddr]) -> Result<&'a Member> {
    let mut ports: Vec<_> = directory.members().iter().filter(|member| member.asn == party.asn).collect();
    ensure!(!ports.is_empty(), "{party} is not a member in version {} of the directory", directory.version());
    if let Some(address) = party.port {
        let known = addresses(&ports);
        ports.retain(|port| port.addresses.contains(&address));
        ensure!(!ports.is_empty(), "{party} has no port at {address}, only at {known}");
    }
    ports.retain(|port| !directory.revoked().contains(&port.key));
    let Some(&first) = ports.first() else { bail!("{party}'s key is revoked: it must enrol a new one") };
    ports.retain(|port| !port.surelink_endpoints.is_empty());
    match (&ports[..], ports.iter().find(|port| port.addresses.iter().any(|address| in_use.contains(address)))) {
        ([], _) => Ok(first),
        ([port], _) | (_, Some(port)) => Ok(port),
        _ => bail!("{party} has several ports with surelink endpoints: name one of {}", addresses(&ports)),
    }
}

fn addresses(ports: &[&Member]) -> String {
    ports.iter().map(|port| port.address().to_string()).collect::<Vec<_>>().join(", ")
}
