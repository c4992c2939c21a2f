//! The plaintext of a sealed route, from an announcer that declares it truthfully if it can.

use std::net::IpAddr;

use bytes::Bytes;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_proto::routes::SealedRoute;
use ixward_routes::seal::{Declaration, PlainRoute, RouteKey};
use prost::Message;

use crate::{gcm, input, samples};

const KEY: [u8; 16] = [7; 16];

/// More lenient than a receiver.
fn read(plain: &[u8]) -> Option<PlainRoute> {
    let wire = SealedRoute::decode_length_delimited(plain).ok()?;
    let (&length, address) = wire.prefix.split_first()?;
    let v4 = <[u8; 4]>::try_from(address).map(IpAddr::from);
    let address = v4.or_else(|_| <[u8; 16]>::try_from(address).map(IpAddr::from)).ok()?;
    let nlri = Nlri { prefix: IpNet::new(address, length).ok()?, path_id: wire.path_id };
    let attributes = Attributes::from_bytes(&wire.attributes).ok()?;
    Some(PlainRoute { announcer: wire.announcer, nlri, attributes, relayed: wire.relayed, roster: wire.roster })
}

pub fn check(data: &[u8]) -> bool {
    let (key, sealed, meant) =
        (RouteKey::from_shares(&KEY, &[0; 16]), gcm::seal(&KEY, &[0; 12], &[], data), read(data));
    let binding = meant.as_ref().map_or([0; 32], |route| route.declaration().bind(&key.salt(), &sealed));
    assert_eq!(key.open(&binding, &input::changed(&sealed)), None, "a changed route opens");
    let Ok((handle, route)) = key.open(&binding, &sealed).expect("the key is right") else { return false };
    assert_eq!((handle, Some(&route)), (key.salt().handle(route.announcer), meant.as_ref()));
    assert_eq!(route.nlri.prefix, route.nlri.prefix.trunc());

    let declared = route.declaration();
    let lie = Declaration { origin_asn: !declared.origin_asn, ..declared }.bind(&key.salt(), &sealed);
    assert!(matches!(key.open(&lie, &sealed), Some(Err(_))), "a false origin passes");
    let (key, sealed) = RouteKey::seal(&route, &mut samples::rng());
    let again = key.open(&declared.bind(&key.salt(), &sealed), &sealed);
    assert_eq!(again, Some(Ok((key.salt().handle(route.announcer), route))));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let plain = |(prefix, attributes): (IpNet, Attributes)| {
        let address = match prefix.addr() {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let route = SealedRoute {
            announcer: 3,
            prefix: [vec![prefix.prefix_len()], address].concat().into(),
            path_id: 9,
            attributes: Bytes::copy_from_slice(attributes.as_bytes()),
            relayed: true,
            roster: Bytes::from_static(b"unchecked"),
        };
        route.encode_length_delimited_to_vec()
    };
    samples::routes().map(plain).into()
}
