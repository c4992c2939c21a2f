//! A next hop as it is sent: 4 bytes, 16, or 32 with a link-local address (RFC 2545 3).

use std::net::{IpAddr, Ipv6Addr};

pub fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// The address, or the global one of two.
pub fn address(field: &[u8]) -> Option<IpAddr> {
    match field.len() {
        4 => field.first_chunk::<4>().copied().map(IpAddr::from),
        16 | 32 => field.first_chunk::<16>().copied().map(IpAddr::from),
        _ => None,
    }
}

pub fn link_local(field: &[u8]) -> Option<Ipv6Addr> {
    let second: [u8; 16] = field.get(16..)?.try_into().ok()?;
    Some(Ipv6Addr::from(second)).filter(Ipv6Addr::is_unicast_link_local)
}

/// The field without a second address that is not link-local, such as the `::` that some routers send.
///
/// An address that no host can have is refused, because RFC 4271 6.3 lets a router reset its session over one.
pub fn canonical(field: &[u8]) -> Result<&[u8], String> {
    let address = address(field).ok_or_else(|| format!("a next hop of {} bytes is no address", field.len()))?;
    let is_host = match address {
        IpAddr::V4(address) => matches!(address.octets()[0], 1..224),
        IpAddr::V6(address) => !address.is_unspecified() && !address.is_multicast(),
    };
    if !is_host {
        return Err(format!("the next hop {address} is not a host's address"));
    }
    Ok(if link_local(field).is_some() { field } else { &field[..field.len().min(16)] })
}
