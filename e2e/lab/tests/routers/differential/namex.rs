//! The table of Namex's route server on the lab's LAN, with IRR and RPKI data made to fit most of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_bgp::Attributes;
use ixward_directory::{Authorisation, PrefixRange};
use ixward_e2e::Station;
use ixward_mrt::{Event, Peers, Reader};
use ixward_vetting::Roa;

use super::cases;

pub const DUMP: &str = "mrt/namex-bgpd-rib-inet.mrt";
/// For a next hop that is no peer's address.
const NO_PORT: Station = Station(200);
/// Of the dump's routes, one in so many gets each kind of record, or lacks it.
const SAMPLING: usize = 40;

#[derive(Clone, Copy)]
pub struct Port {
    pub asn: u32,
    pub station: Station,
}

pub struct Table {
    /// In the order of their addresses. The last is a transit-free network, which Namex does not have.
    pub ports: Vec<Port>,
    /// Each with the index of its port.
    pub routes: Vec<(usize, IpNet, Attributes)>,
}

impl Table {
    pub fn read(dump: &Path) -> Result<Self> {
        let events = Reader::new(File::open(dump)?)?.collect::<Result<Vec<_>, _>>()?;
        let mut peers = Peers::default();
        events.iter().for_each(|event| peers.observe(event));
        let peers = peers.list();
        let asns = peers.iter().map(|peer| peer.asn).chain([cases::TRANSIT_FREE_MEMBER]);
        let ports: Vec<_> = asns.zip(1..).map(|(asn, number)| Port { asn, station: Station(number) }).collect();
        let port_at = |address| peers.iter().position(|peer| peer.address == address).context("no such peer");

        let mut routes = Vec::new();
        for event in events {
            let Event::Announce { peer, attributes, routes: announced } = event else { continue };
            let next_hop = port_at(attributes.next_hop()).map_or(NO_PORT, |port| ports[port].station).ipv4();
            for nlri in announced {
                routes.push((port_at(peer)?, nlri.prefix, attributes.with_next_hop(next_hop.into())));
            }
        }
        Ok(Self { ports, routes })
    }

    /// Each AS has registered what the churn needs, and most of its own prefixes and origins.
    pub fn authorisations(&self) -> Vec<Authorisation> {
        let mut all: BTreeMap<_, _> =
            self.ports.iter().map(|port| (port.asn, cases::authorisation(port.asn))).collect();
        for (index, (port, prefix, attributes)) in self.routes.iter().enumerate() {
            let Some(own) = all.get_mut(&self.ports[*port].asn) else { continue };
            let length = prefix.prefix_len();
            let range = PrefixRange { prefix: *prefix, min_length: length, max_length: length.max(24) };
            own.prefixes.extend((index % SAMPLING != 0 && !own.prefixes.contains(&range)).then_some(range));
            let origin = attributes.as_path().origin().filter(|origin| !own.origins.contains(origin));
            own.origins.extend(origin.filter(|_| index % SAMPLING != 1));
        }
        all.into_values().collect()
    }

    /// The churn's, and some that make a route of the dump valid or invalid.
    pub fn roas(&self) -> Vec<Roa> {
        let sampled = self.routes.iter().enumerate().filter_map(|(index, (_, prefix, attributes))| {
            let asn = match index % SAMPLING {
                2 => cases::STRANGER,
                3..10 => attributes.as_path().origin()?,
                _ => return None,
            };
            Some(Roa { prefix: *prefix, max_length: prefix.prefix_len(), asn })
        });
        sampled.chain(cases::roas()).collect()
    }
}
