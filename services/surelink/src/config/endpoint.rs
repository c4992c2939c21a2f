//! The tunnel's own endpoints.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use ixward_directory::SurelinkEndpoint;
use ixward_tunnel::{MAX_MTU, MIN_MTU};
use serde::Deserialize;

use super::values::check_interface;

/// ESP in UDP (RFC 3948).
const DEFAULT_PORT: u16 = 4500;
const DEFAULT_MTU: u16 = 1500;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Endpoint {
    /// As the directory lists it.
    pub listing: SurelinkEndpoint,
    pub mtu: u16,
    pub interface: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    network: String,
    address: String,
    port: Option<u16>,
    mtu: Option<u16>,
    interface: Option<String>,
}

impl TryFrom<Entry> for Endpoint {
    type Error = anyhow::Error;

    fn try_from(Entry { network, address, port, mtu, interface }: Entry) -> Result<Self> {
        let mtu = mtu.unwrap_or(DEFAULT_MTU);
        ensure!((MIN_MTU..=MAX_MTU).contains(&mtu), "`mtu` is {mtu}, but must be {MIN_MTU} to {MAX_MTU}");
        interface.as_deref().map(check_interface).transpose()?;
        let (network, address) = (network.trim().to_ascii_lowercase(), socket_address(&address, port)?);
        Ok(Self { listing: SurelinkEndpoint { network, address }, mtu, interface })
    }
}

/// The port may stand in the address, as it does in the directory.
pub fn socket_address(address: &str, port: Option<u16>) -> Result<SocketAddr> {
    let (ip, port) = match (address.trim().parse::<SocketAddr>(), address.trim().parse::<IpAddr>()) {
        (Ok(whole), _) if port.is_some_and(|port| port != whole.port()) => {
            bail!("the address {whole} and `port` name different ports")
        }
        (Ok(whole), _) => (whole.ip(), whole.port()),
        (_, Ok(ip)) => (ip, port.unwrap_or(DEFAULT_PORT)),
        _ => bail!("{address:?} is not an address such as 192.0.2.10 or 2001:db8::10, with no prefix length"),
    };
    ensure!(port != 0, "the port of {ip} cannot be 0");
    Ok(SocketAddr::new(ip.to_canonical(), port))
}

pub fn check_all(endpoints: &[Endpoint]) -> Result<()> {
    ensure!(!endpoints.is_empty(), "`endpoints` is empty: name one for each network that leads to a peer");
    let listings: Vec<_> = endpoints.iter().map(|endpoint| endpoint.listing.clone()).collect();
    SurelinkEndpoint::validate_all(&listings).context("`endpoints`")
}
