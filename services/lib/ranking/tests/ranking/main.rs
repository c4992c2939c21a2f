//! The import policy and the decision process.

#![cfg(test)]

mod decision;
mod policy;

use std::net::IpAddr;

use ixward_bgp::{Attributes, Origin};
use ixward_ranking::{ImportPolicy, Route};

fn policy(yaml: &str) -> ImportPolicy {
    serde_saphyr::from_str(yaml).unwrap()
}

/// A route from the port at 192.0.2.`announcer`.
fn route(announcer: u8, path: &[u32]) -> Route {
    let address = IpAddr::from([192, 0, 2, announcer]);
    let attributes = Attributes::new(Origin::Igp, path, address);
    let announcer = announcer.into();
    Route { announcer, path_id: 0, attributes, stale: false, neighbour_asn: path[0], address, relayed: false }
}
